// Package caller makes every request that goes to a URL from the configuration: to a target, a webhook or a source.
package caller

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/crosswalk/crosswalk/internal/trace"
)

// noRedirect is a client's CheckRedirect that follows none, so that no secret goes to another host.
func noRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// PostJSON follows no redirect.
func PostJSON(ctx context.Context, to *url.URL, header http.Header, body []byte, limit int64) (Reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), bytes.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	request.Header = header
	request.Header.Set("Content-Type", "application/json")
	return do(&http.Client{CheckRedirect: noRedirect}, request, limit, SecretsOf(to, header))
}

// do makes a request. secrets is what the reply's Redact takes out.
func do(client *http.Client, request *http.Request, limit int64, secrets []string) (reply Reply, _ error) {
	end := trace.Call(request)
	defer func() { end(reply.Code) }()
	response, err := client.Do(request) //nolint:gosec // The URL is from the configuration.
	if err != nil {
		return Reply{}, withoutURL(err)
	}
	defer func() { _ = response.Body.Close() }()
	raw, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	return Reply{Code: response.StatusCode, Header: response.Header, Body: raw, From: request.URL, limit: limit, secrets: secrets}, err
}

// withoutURL leaves the URL out of a client's error, since it may hold a secret.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

package systemops

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"
)

// checkEndpoint connects as a worker does, and sends no request, since that could have an effect.
func checkEndpoint(ctx context.Context, u *url.URL) error {
	if u.Scheme == "amqp" || u.Scheme == "amqps" {
		// The library reads the login, the virtual host and the CA file from the URL.
		conn, err := amqp.DialConfig(u.String(), amqp.Config{Dial: amqp.DefaultDial(checkTimeout)})
		if err != nil {
			return fmt.Errorf("start the broker, or mend its url: %w", err)
		}
		return conn.Close()
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	// The transport knows the proxy and the roots. It is stopped between connecting and writing.
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		connected.Store(true)
		cancel()
		_ = got.Conn.Close()
	}})
	origin := url.URL{Scheme: u.Scheme, Host: u.Host}
	request, err := http.NewRequestWithContext(ctx, http.MethodOptions, origin.String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		return response.Body.Close()
	}
	if connected.Load() {
		return nil
	}
	return fmt.Errorf("start the endpoint, or mend its url, the proxy (HTTPS_PROXY) or the roots (SSL_CERT_FILE): %w", err)
}

//go:build !race

package e2e

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// This file is how the fault suite's features reach Crosswalk: as senders and operators who try again when a fault gets in their way.

// persist repeats try until it succeeds. If it never does, the error has the last failure.
func persist(ctx context.Context, try func(context.Context) error) error {
	const longestTry = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, 5*process.Patience)
	defer cancel()
	var last error
	err := loop.Poll(ctx, 200*time.Millisecond, func() (bool, error) {
		tryCtx, cancel := context.WithTimeout(ctx, longestTry)
		defer cancel()
		err := try(tryCtx)
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}

// offer gives messages to the way in, and returns what became of each.
func (c *chaos) offer(ctx context.Context, lines ...string) (receipts []intake.Receipt, err error) {
	err = persist(ctx, func(ctx context.Context) (err error) {
		receipts, err = intake.Store(ctx, c.Pool, c.Config, c.Records(lines...))
		return err
	})
	return receipts, err
}

// send is offer for messages that must be accepted.
func (c *chaos) send(ctx context.Context, lines ...string) error {
	receipts, err := c.offer(ctx, lines...)
	for _, r := range receipts {
		err = errors.Join(err, r.Err)
	}
	return err
}

// apply sends messages, and waits for their types.
func (c *chaos) apply(ctx context.Context, lines ...string) error {
	if err := c.send(ctx, lines...); err != nil {
		return err
	}
	var types []string
	for _, line := range lines {
		types = append(types, strings.Fields(line)[1])
	}
	return c.applied(ctx, types...)
}

// applied waits until no message of some types is on its way, and retries those that are terminated.
func (c *chaos) applied(ctx context.Context, types ...string) error {
	type item struct{ Name, Type, Status, Note string }
	return persist(ctx, func(ctx context.Context) error {
		left, err := pg.First[item](ctx, c.Pool, `
			select external_id, type, status, note from crosswalk.items where type = any($1) and status <> 'failed'
			order by status <> 'terminated' limit 1`, types)
		if err != nil || left == nil {
			return err
		}
		if left.Status == "terminated" {
			err = c.post(ctx, "messages/retry?status=terminated&type="+left.Type, http.Header{}, "{}")
		}
		return errors.Join(fmt.Errorf("%s is %s: %s", left.Name, left.Status, left.Note), err)
	})
}

// post makes one request of either worker.
func (c *chaos) post(ctx context.Context, path string, header http.Header, body string) error {
	address := *c.addresses[rand.IntN(len(c.addresses))].Load()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/v1/"+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	header.Set("Authorization", "Bearer "+string(c.Config.HTTP.Tokens["suite"].Token))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s: %s", path, response.Status, answer)
	}
	return err
}

// act has an operator's action carried out. Every try has the same key, so it must happen once.
func (c *chaos) act(ctx context.Context, key, path, body string) error {
	return persist(ctx, func(ctx context.Context) error { return c.post(ctx, path, http.Header{"Idempotency-Key": {key}}, body) })
}

// deliver calls a hook until it answers that the body is stored.
func (c *chaos) deliver(ctx context.Context, hook, id, body string) error {
	mac := hmac.New(sha256.New, []byte("the-hook-secret"))
	mac.Write([]byte(body))
	signature := "sha256=" + hex.EncodeToString(mac.Sum(nil))
	return persist(ctx, func(ctx context.Context) error {
		return c.post(ctx, "hooks/"+hook, http.Header{"X-Github-Delivery": {id}, "X-Hub-Signature-256": {signature}}, body)
	})
}

// command runs the starter behind the proxies until it succeeds. A run that hangs is killed.
func (c *chaos) command(ctx context.Context, stdin string, args ...string) error {
	return persist(ctx, func(ctx context.Context) error {
		cmd := exec.CommandContext(ctx, bin+"starter", args...)
		cmd.Env, cmd.Stdin = append(os.Environ(), c.proxied...), strings.NewReader(stdin)
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("starter %q: %w\n%s", args, err, out)
		}
		return nil
	})
}

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/crosswalk/crosswalk/internal/testkit/crm"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// apiTarget sends contacts to the URL that is filled in.
const apiTarget = `
types:
  contact: {table: {name: contacts, columns: {name: name}}}
feed:
  targets:
    API:
      types: [contact]
      url: %s
      rate: 50/s
      mapping: api
      api:
        contact:
          body: '{name: .Data.name, external_id: .local_id}'
          create: {request: POST /contacts, id: .result.id}
          update: {request: "PATCH /contacts/{id}"}
          find: {request: "GET /contacts?external_id={local_id}", id: ".results[0].id"}
          get: {request: "GET /contacts/{id}"}
mappings:
  api: {format: json, source: API, type: contact, ids: {API: id}, data: {name: name}}
`

const allowedRate = 50

// withTarget lends fn a site that has so many contacts, published for a target.
func (l *lab) withTarget(ctx context.Context, url string, contacts, workers int, fn func(running) error) error {
	file := filepath.Join(l.dir, "target.yaml")
	if err := os.WriteFile(file, fmt.Appendf(nil, apiTarget, url), 0o600); err != nil {
		return err
	}
	return l.onSite(ctx, func(s *site) error {
		s.file = file
		_, err := s.pool.Exec(ctx, fmt.Sprintf(`
			create table public.contacts (id serial primary key, name text);
			insert into public.contacts (name) select 'Contact ' || n from generate_series(1, %d) n`, contacts))
		if err != nil {
			return err
		}
		var worker *process.Process
		for range workers {
			if worker, err = process.Launch("the worker is ready", s.variables(), l.program("worker")); err != nil {
				return err
			}
			defer worker.Stop(os.Interrupt)
		}
		if err := s.starterWith(ctx, l, nil, "feed", "publish", "contact"); err != nil {
			return err
		}
		return fn(running{s, worker})
	})
}

// firstSync sends contacts to an API that takes 100 ms a call, and counts the calls as they arrive there.
func firstSync(ctx context.Context, l *lab) error {
	l.figures.add("allowed rate", "calls/s", allowedRate)
	return errors.Join(syncWith(ctx, l, "first sync", 1), syncWith(ctx, l, "first sync, two workers", 2))
}

func syncWith(ctx context.Context, l *lab, name string, workers int) error {
	target := crm.Start()
	defer target.Close()
	var mu sync.Mutex
	var arrivals []time.Time
	target.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		mu.Lock()
		arrivals = append(arrivals, time.Now())
		mu.Unlock()
		time.Sleep(100 * time.Millisecond)
		serve(w, r)
	})
	return l.withTarget(ctx, target.URL, l.messages, workers, func(r running) error {
		sent := fmt.Sprintf(`count(*) = %d from crosswalk.identifiers`, l.messages)
		if err := r.until(ctx, time.Second, sent); err != nil {
			return err
		}
		if n := len(target.Records("contacts")); n != l.messages {
			return fmt.Errorf("the target has %d records of %d contacts", n, l.messages)
		}
		mu.Lock()
		defer mu.Unlock()
		took := arrivals[len(arrivals)-1].Sub(arrivals[0])
		l.figures.add(name, "calls/s", float64(len(arrivals)-1)/took.Seconds())
		l.figures.add(name+", busiest second", "calls", float64(busiestSecond(arrivals)))
		return nil
	})
}

// echoingTarget changes each contact once, at a target that reports every write back, and counts the calls.
func echoingTarget(ctx context.Context, l *lab) error {
	target := crm.Start()
	defer target.Close()
	contacts, echoes := l.messages/2, make(chan crm.Record, 2*l.messages)
	target.Announce(func(_ string, r crm.Record) { echoes <- r })
	return l.withTarget(ctx, target.URL, contacts, 1, func(r running) error {
		hear := func(round int) error {
			var lines []byte
			for range contacts {
				select {
				case told := <-echoes:
					lines = fmt.Appendf(lines, `{"id": %q, "name": %q}`+"\n", told.ID, told.Name)
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return errors.Join(
				r.starterWith(ctx, l, lines, "send", "--wait", "--mapping", "api", "--export", strconv.Itoa(round), "-"),
				r.until(ctx, time.Second, `count(*) = 0 from crosswalk.unsent`))
		}
		if err := errors.Join(r.starterWith(ctx, l, nil, "feed", "watch", "contacts", "--key", "id", "--type", "contact"), hear(1)); err != nil {
			return err
		}
		target.Calls()
		if _, err := r.pool.Exec(ctx, `update public.contacts set name = name || ' changed'`); err != nil {
			return err
		}
		err := hear(2)
		l.figures.add("a change at an echoing target", "calls", float64(len(target.Calls()))/float64(contacts))
		return err
	})
}

// starterWith runs starter with an input.
func (s *site) starterWith(ctx context.Context, l *lab, input []byte, args ...string) error {
	cmd := exec.CommandContext(ctx, l.program("starter"), args...) //nolint:gosec // Our own program.
	cmd.Env, cmd.Stdin = append(os.Environ(), s.variables()...), bytes.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

func busiestSecond(arrivals []time.Time) (most int) {
	first := 0
	for i, at := range arrivals {
		for at.Sub(arrivals[first]) >= time.Second {
			first++
		}
		most = max(most, i-first+1)
	}
	return most
}

// targetDown measures other traffic beside a target that answers 503, with nothing pending and with five times --bulk.
func targetDown(ctx context.Context, l *lab) error {
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer target.Close()
	beside := func(name string, pending int) error {
		return l.withTarget(ctx, target.URL, pending, 1, func(r running) error {
			if err := r.until(ctx, time.Second, fmt.Sprintf(`count(*) = %d from crosswalk.unsent`, pending)); err != nil {
				return err
			}
			if err := l.quiet(ctx); err != nil {
				return err
			}
			return r.measure(ctx, name, newLoad("", l.messages))
		})
	}
	for range l.rounds {
		if err := errors.Join(beside("no target pending", 0), beside("beside a target that is down", 5*l.bulk)); err != nil {
			return err
		}
	}
	return nil
}

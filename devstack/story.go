package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
)

// story keeps its first error, after which its steps do nothing.
type story struct {
	ops *ops.Ops
	run string
	err error
}

func (s *story) fill(text string) string { return strings.ReplaceAll(text, "#", s.run) }

func (s *story) say(text string) {
	if s.err == nil {
		fmt.Println(s.fill(text))
	}
}

func (s *story) chooseRun(ctx context.Context) {
	for n := 10; s.err == nil; n++ {
		s.run = strconv.Itoa(n)
		_, s.err = s.ops.Message(ctx, s.fill("ERP/order-#01"))
		if errors.Is(s.err, ops.ErrNotFound) {
			s.err = nil
			return
		}
	}
}

func (s *story) send(ctx context.Context, raw string) (name string) {
	if s.err != nil {
		return ""
	}
	var m *message.Parsed
	if m, s.err = s.ops.Config.Rules().Parse([]byte(s.fill(raw))); s.err != nil {
		return ""
	}
	_, s.err = sendops.On(s.ops).Store(ctx, []intake.Record{intake.Single(m, nil)})
	return m.Name()
}

// expect waits for a message to reach a status, and prints what the journal then says.
func (s *story) expect(ctx context.Context, name string, want status.Status) {
	if s.err != nil {
		return
	}
	var e journal.Traced
	err := loop.Poll(ctx, 20*time.Millisecond, func() (_ bool, err error) {
		e, err = s.ops.Message(ctx, name)
		return e.Status == want || !e.Status.Running(), err
	})
	if e.Status != want {
		s.err = errors.Join(fmt.Errorf("%s should be %s and is %s: %s", name, want, e.Status, e.Note), err)
		return
	}
	if e.Status == status.Done {
		e.Note = e.Type + " " + e.ObjectID
	}
	fmt.Printf("   %-18s %-8s %s\n", name, e.Status, strings.ReplaceAll(e.Note, "; ", "\n"+strings.Repeat(" ", 31)))
}

func (s *story) describe(ctx context.Context, system, entity string) {
	if s.err != nil {
		return
	}
	var o *ops.Object
	o, s.err = s.ops.Lookup(ctx, ops.Key{Type: "customer", System: system, Entity: s.fill(entity)})
	if s.err == nil {
		fmt.Printf("   It is now known as %v, and holds %s\n", o.ID, o.Data)
	}
}

// objectOf returns the id of the object that a finished message was about.
func (s *story) objectOf(ctx context.Context, name string) string {
	if s.err != nil {
		return ""
	}
	var e journal.Traced
	e, s.err = s.ops.Message(ctx, name)
	return e.ObjectID
}

func (s *story) merge(ctx context.Context, typ, keep, drop, why string) {
	if s.err != nil {
		return
	}
	by := ops.Author{Actor: "demo", Why: why}
	if _, s.err = objectops.On(s.ops).Merge(ctx, objectops.MergeRequest{Type: typ, Keep: keep, Drop: drop, By: by}); s.err == nil {
		fmt.Printf("   %s %s is now part of %s\n", typ, drop, keep)
	}
}

// deliver hands bytes over as a broker would, and returns the name under which they are kept if they cannot be read.
func (s *story) deliver(ctx context.Context, id, body string) (name string) {
	if s.err != nil {
		return ""
	}
	var outcomes []intake.Outcome
	outcomes, s.err = sendops.On(s.ops).Deliver(ctx, intake.Delivery{Way: "demo", ID: s.fill(id), Body: []byte(s.fill(body))})
	if s.err != nil {
		return ""
	}
	return outcomes[0].Failed
}

// offer sends an object to a target that exists for this moment only, and refuses it.
func (s *story) offer(ctx context.Context, typ, objectID, reply string) {
	if s.err != nil {
		return
	}
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, reply, http.StatusUnprocessableEntity)
	}))
	defer target.Close()
	cfg := *s.ops.Config
	cfg.SystemID = "demo"
	cfg.Feed.Targets = map[string]config.Target{demoTarget: {Types: []string{typ}, URL: config.Secret(target.URL)}}
	number, _ := strconv.ParseInt(s.run, 10, 64) // chooseRun wrote it.
	event := feed.Event{Number: number, Kind: feed.Published, ObjectType: typ, ObjectID: objectID}
	if s.err = sendOnce(ctx, s.ops.Pool, &cfg, event); s.err == nil {
		fmt.Printf("   %s replies: %s\n", demoTarget, reply)
	}
}

// sendOnce does a worker's part for one event, and leaves the feed's own consumers alone.
func sendOnce(ctx context.Context, pool *pgxpool.Pool, cfg *config.Config, event feed.Event) error {
	consumer, consumerErr := outbound.Consumer(cfg, &handler.Registry{Default: docstore.Handler()})
	sender, senderErr := outbound.NewSender(cfg, demoTarget)
	if err := errors.Join(consumerErr, senderErr); err != nil {
		return err
	}
	err := pg.InTx(ctx, pool, func(tx pgx.Tx) error { return consumer.Handle(ctx, tx, []feed.Event{event}) })
	for more := true; more && err == nil; {
		more, err = sender.Deliver(ctx, pool)
	}
	return err
}

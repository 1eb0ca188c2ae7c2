// Package naming gives objects the names that people know them by, behind the engine.
package naming

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/identity/names"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// usual has the fields that make a name where a type has no title, in lower case and without separators. The first that fit count.
var usual = [][]string{
	{"name"}, {"displayname"}, {"fullname"}, {"title"}, {"companyname"}, {"legalname"}, {"company"}, {"firstname", "lastname"},
	{"givenname", "familyname"}, {"givenname", "surname"}, {"lastname"}, {"familyname"}, {"surname"}, {"label"}, {"subject"}, {"number"}, {"email"},
}

func textsAt(root *jsonpath.Node, paths ...string) (all []string) {
	for _, path := range paths {
		for _, n := range jsonpath.Values(root, path) {
			if kind, said := n.Kind(), strings.Join(strings.Fields(strings.ReplaceAll(n.Text(), "\x00", " ")), " "); said != "" && (kind == '"' || kind == '0') {
				all = append(all, said)
			}
		}
	}
	return all
}

// Title returns the name that some Data give an object of a type, or "".
func Title(t config.Type, data []byte) string {
	const longest = 200
	root := jsonpath.New(data)
	parts := textsAt(root, t.Title...)
	keys := map[string]string{}
	for _, key := range root.Keys() {
		keys[strings.Join(text.Words(key), "")] = strings.ReplaceAll(key, ".", `\.`)
	}
	for i := 0; len(parts) == 0 && len(t.Title) == 0 && i < len(usual); i++ {
		if !slices.ContainsFunc(usual[i], func(key string) bool { return keys[key] == "" }) {
			for _, key := range usual[i] {
				parts = append(parts, textsAt(root, keys[key])...)
			}
		}
	}
	return text.Clip(strings.Join(parts, " "), longest)
}

var address = regexp.MustCompile(`^[^@\s]+@[^@\s]+\.[^@\s]+$`)

// addresses returns the email addresses anywhere in a value.
func addresses(n *jsonpath.Node, depth int) (all []string) {
	if n.Kind() == '"' && address.MatchString(strings.TrimSpace(n.Text())) {
		return []string{n.Text()}
	}
	if depth == 0 || !bytes.ContainsRune(n.Value, '@') {
		return nil
	}
	inner := n.Entries()
	for _, key := range n.Keys() {
		inner = append(inner, n.Member(key))
	}
	for _, member := range inner {
		all = append(all, addresses(member, depth-1)...)
	}
	return all
}

// entryOf takes its name from the first Data that have one, and its words from all.
func entryOf(t config.Type, id string, all [][]byte) names.Entry {
	const mostWords, deepest, longestPlace = 60, 4, 100
	e := names.Entry{ID: id}
	for _, data := range all {
		root, name := jsonpath.New(data), Title(t, data)
		e.Name = cmp.Or(e.Name, name)
		for _, word := range names.Words(strings.Join(slices.Concat([]string{name}, textsAt(root, t.FindBy...), addresses(root, deepest)), " ")) {
			if len(e.Words) < mostWords && !slices.Contains(e.Words, word) {
				e.Words = append(e.Words, word)
			}
		}
	}
	// Those without a name come after most.
	place := []rune(cmp.Or(strings.Join(text.Words(e.Name), " "), "~"))
	e.Place = string(place[:min(len(place), longestPlace)])
	return e
}

// Follower keeps the names up to date.
type Follower struct {
	Engine *apply.Engine
	// renewed has when each type was last checked for that, and named is the time of the last page.
	renewed map[string]time.Time
	named   time.Time
}

const page = 1000

// Pass names a page of each type, and reports whether more is left. It gives way to a backfill.
func (f *Follower) Pass(ctx context.Context) (more bool, _ error) {
	const seldom = 10 * time.Second
	pool := f.Engine.Pool
	if busy, err := backfill.Running(ctx, pool); err != nil || busy && time.Since(f.named) < seldom {
		return false, err
	}
	f.named = time.Now()
	err := f.renew(ctx)
	types, failure := due.Names.Types(ctx, pool)
	for _, typ := range types {
		err = errors.Join(err, pg.InTx(ctx, pool, func(tx pgx.Tx) error {
			if got, err := names.Lock(ctx, tx, typ); !got {
				return err
			}
			taken, err := due.Names.Oldest(ctx, tx, typ, page)
			if err == nil {
				err = f.name(ctx, tx, typ, taken.ObjectIDs)
			}
			if more = more || len(taken.ObjectIDs) >= page/2; err != nil {
				return err
			}
			return taken.Done(ctx, tx)
		}))
	}
	return more, errors.Join(err, failure)
}

// renew is for new settings and, once a day, for the rows that have changed in a table which is not watched.
func (f *Follower) renew(ctx context.Context) (err error) {
	cfg := f.Engine.Config
	if f.renewed == nil {
		types, err := identity.Types(ctx, f.Engine.Pool)
		if err != nil {
			return err
		}
		f.renewed = map[string]time.Time{}
		for _, typ := range slices.AppendSeq(types, maps.Keys(cfg.Types)) {
			f.renewed[typ] = time.Time{}
		}
	}
	for typ, last := range f.renewed {
		if time.Since(last) < time.Hour {
			continue
		}
		t, within := cfg.Types[typ], time.Duration(0)
		settings := fmt.Sprintf("%q %q", t.Title, t.FindBy)
		if t.Table != nil {
			settings, within = settings+" "+t.Table.Name, 24*time.Hour
		}
		failure := pg.InTx(ctx, f.Engine.Pool, func(tx pgx.Tx) error {
			return names.Renew(ctx, tx, typ, settings, within, func() (string, error) { return setup.LiveQuery(ctx, tx, cfg, typ) })
		})
		if err = errors.Join(err, failure); failure == nil {
			f.renewed[typ] = time.Now()
		}
	}
	return err
}

func (f *Follower) name(ctx context.Context, tx pgx.Tx, typ string, ids []string) error {
	old, err := names.Read(ctx, tx, typ, ids)
	ages, failure := identity.Ages(ctx, tx, typ, ids)
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	said, err := Said(ctx, tx, f.Engine, typ, ids)
	if err != nil {
		return err
	}
	var now []names.Entry
	for i, id := range ids {
		age, met := ages[id]
		was, had := old[id]
		e := entryOf(f.Engine.Config.Types[typ], id, said[i])
		// One that is gone keeps the name by which the audit and its merge speak of it.
		if e.Gone = age.Gone || !met && said[i] == nil; e.Gone && had {
			e = was
			e.Gone = true
		}
		if age.Merged {
			e.Words = nil
		}
		if met || had || !e.Gone {
			now = append(now, e)
		}
	}
	var b pgx.Batch
	names.Save(&b, typ, old, now)
	return pg.Send(ctx, tx, &b)
}

// Said returns, for each object, the Data that it has, and then those that its sources give it. Of an object whose handler
// can tell nothing, it returns those of the last messages.
func Said(ctx context.Context, tx pgx.Tx, engine *apply.Engine, typ string, ids []string) ([][][]byte, error) {
	all := make([][][]byte, len(ids))
	var held []*handler.Snapshot
	err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) (err error) {
		held, err = engine.ReadAll(ctx, tx, typ, ids)
		return err
	})
	// A handler's fault must not leave all later objects without names.
	if err != nil && (!handler.AtFault(err, false) || tx.Conn().IsClosed()) {
		return nil, err
	}
	reads := err == nil && engine.Handlers.For(typ).Read != nil
	for i := 0; reads && i < len(held); i++ {
		if held[i] != nil {
			all[i] = append(all[i], held[i].Data)
		}
	}
	if !engine.Remembers(typ) {
		if reads {
			return all, nil
		}
		return journal.LastData(ctx, tx, typ, ids)
	}
	states, err := choose.LoadObjects(ctx, tx, engine.Config.SystemID, typ, ids...)
	for i, s := range states {
		if given := s.Given(nil); !reads && given != nil {
			all[i] = append(all[i], given)
		}
		for _, statement := range s.Statements() {
			all[i] = append(all[i], statement.Data)
		}
	}
	return all, err
}

package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/identity/erased"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// Reconciling says what is asked of a comparison of a target with our objects.
type Reconciling struct {
	Repair bool
	// Live returns the ids of a type's objects.
	Live func(ctx context.Context, typ string) ([]string, error)
}

// comparison is that of one type.
type comparison struct {
	*Sender
	Reconciling
	pool   *pgxpool.Pool
	typ    string
	export string
	// listed has a hash of the id of each record in the list.
	listed   map[int64]bool
	numbered int
	findings []Finding
}

// Reconcile compares the target's lists with our objects, and stores what it finds in the place of the last time's.
// A fault of the target is stored too, and is no error.
func (s *Sender) Reconcile(ctx context.Context, pool *pgxpool.Pool, r Reconciling) error {
	result := Reconciled{Target: s.system, Began: time.Now(), Repaired: r.Repair}
	for _, typ := range slices.Sorted(maps.Keys(s.apis)) {
		if s.apis[typ].List == nil {
			continue
		}
		c := &comparison{Sender: s, Reconciling: r, pool: pool, typ: typ, listed: map[int64]bool{}}
		c.export = "reconcile-" + result.Began.UTC().Format("20060102T150405.000Z") + "-" + typ
		err := c.eachPage(ctx, false, c.comparePage)
		if err == nil {
			err = c.findMissing(ctx)
		}
		result.Findings, result.Records = append(result.Findings, c.findings...), result.Records+int64(len(c.listed))
		if failure, ok := errors.AsType[*caller.Failure](err); ok {
			result.Problem = typ + ": " + failure.Error()
		} else if err != nil {
			return err
		}
	}
	return pg.InTx(ctx, pool, func(tx pgx.Tx) error { return result.save(ctx, tx) })
}

// eachPage gives fn the records that are about the type, each with only that message.
func (c *comparison) eachPage(ctx context.Context, doubt bool, fn func(context.Context, []intake.Record) error) error {
	list := c.apis[c.typ].List
	mapper, err := intake.NewMapper(c.config, intake.Format{Mapping: c.config.Feed.TargetFor(c.system).Mapping, Export: c.export})
	if err != nil {
		return err
	}
	pages := &caller.Pages{
		Client: c.client, Paging: list.Paging, JSON: true, Doubt: doubt,
		Method: list.Request.Method, Path: literal(list.Request.Path[0].Text), Fixed: literal(list.Request.Query[0].Text),
	}
	Share(pages, c.pool, c.config, c.system)
	for page, err := range pages.From(ctx, caller.Cursor{}) {
		if err != nil {
			return err
		}
		cut, again, err := CutPage(mapper, page)
		if err != nil {
			return err
		}
		records, err := c.mapped(ctx, mapper, slices.Concat(cut, again))
		if err == nil {
			err = fn(ctx, records)
		}
		if err != nil || page.Counts && len(cut) == 0 {
			return err
		}
	}
	return nil
}

// CutPage returns the records of a page, and those of the page before if that was read again.
func CutPage(mapper *intake.Mapper, page caller.Page) (records, before []format.Record, err error) {
	if records, err = mapper.CutPage(page.Body); err == nil && page.Before != nil {
		before, err = mapper.CutPage(page.Before.Body)
	}
	if err != nil {
		return nil, nil, &caller.Failure{Cause: "a page cannot be read", Detail: page.Redact(err.Error())}
	}
	return records, before, nil
}

func (c *comparison) mapped(ctx context.Context, mapper *intake.Mapper, cut []format.Record) (records []intake.Record, _ error) {
	for _, in := range cut {
		c.numbered++
		in.Number = c.numbered
		r := mapper.Map(ctx, in)
		if r.Err != nil {
			// Its record would seem to be missing.
			return nil, &caller.Failure{Cause: "the mapping refuses a record of the list", Detail: r.Err.Error()}
		}
		r.Messages = slices.DeleteFunc(r.Messages, func(m *message.Parsed) bool {
			return m.Type != c.typ || m.Source != c.system || m.Operation == message.Delete || entityOf(&m.Message) == ""
		})
		if len(r.Messages) > 0 {
			r.Messages, r.Messages[0].Intent = r.Messages[:1], message.Intent{Fetched: true, Restates: true}
			records = append(records, r)
		}
	}
	return records, nil
}

func (c *comparison) comparePage(ctx context.Context, records []intake.Record) error {
	return pg.InTx(ctx, c.pool, func(tx pgx.Tx) error {
		var b pgx.Batch
		var news []intake.Record
		for _, r := range records {
			m := &r.Messages[0].Message
			key := pg.LockKey(entityOf(m))
			if c.listed[key] {
				continue
			}
			c.listed[key] = true
			f, tells, err := c.compare(ctx, tx, m)
			if err != nil {
				return err
			}
			if f.Kind != "" {
				c.findings = append(c.findings, f)
			}
			if tells && c.Repair {
				news = append(news, r)
			} else if f.Kind == Different && c.Repair {
				enqueue(&b, Key{c.typ, f.ObjectID, c.system}, publish)
			}
		}
		for i := range news {
			// The record's own name may be that of a message which has said the same before.
			news[i].Original, news[i].Messages[0].MessageID = nil, "read-"+newID()
		}
		_, err := intake.StoreTx(ctx, tx, c.config, news)
		return cmp.Or(err, pg.Send(ctx, tx, &b))
	})
}

// compare returns what is amiss with a record, and whether that tells of anything which we did not know.
func (c *comparison) compare(ctx context.Context, tx pgx.Tx, m *message.Message) (f Finding, tells bool, err error) {
	f = Finding{Kind: Extra, Type: c.typ, ID: entityOf(m)}
	id := message.Identifier{SystemID: c.system, EntityID: f.ID}
	found, err := identity.Known(c.config.SystemID).Find(ctx, tx, message.Reference{Type: c.typ, ID: []message.Identifier{id}})
	if err != nil {
		return f, false, err
	}
	if f.ObjectID = found[0].Object.ID; f.ObjectID == "" {
		kept, err := erased.Check(ctx, tx, c.config.Forms(), erased.Of(c.typ, id))
		if len(kept) > 0 {
			f.ID = fmt.Sprintf("(erased, record %d of the list)", len(c.listed))
		}
		return f, len(kept) == 0, err
	}
	s, err := c.read(ctx, tx, Key{c.typ, f.ObjectID, c.system})
	r := named(cmp.Or(s, &state{}).records, f.ID)
	if err != nil || s.now == nil || r == nil {
		return f, false, err
	}
	ours := s.values()
	f.Kind, f.Fields = Different, r.Differs(s.shape.Told(*m, held.RefsOf(m), r.Holds().Names()).Values, ours)
	if tells = len(f.Fields) > 0 || r.Deleted; tells || s.first() != r || c.apis[c.typ].Update == nil {
		return f.orNone(tells), tells, nil
	}
	// It holds what it is known to. That may not be what we have.
	d, err := s.draft(ctx, c.apis[c.typ].Update, r)
	holds := r.Holds()
	for _, name := range d.sent.Names() {
		if _, noted := holds[name]; noted && !held.Same(holds[name], d.sent[name]) {
			f.Fields = append(f.Fields, name)
		}
	}
	return f.orNone(err == nil && len(f.Fields) > 0), false, nil
}

func (c *comparison) findMissing(ctx context.Context) error {
	objects, err := c.Live(ctx, c.typ)
	if err != nil {
		return err
	}
	type standing struct {
		ObjectID string
		Records  []string
		Due      bool
	}
	var lacking, never []Finding
	for some := range slices.Chunk(objects, 1000) {
		err := pg.Each(ctx, c.pool, func(o standing) error {
			if len(o.Records) == 0 && !o.Due {
				never = append(never, Finding{Kind: Missing, Type: c.typ, ObjectID: o.ObjectID})
			} else if len(o.Records) > 0 && !c.listed[pg.LockKey(o.Records[0])] {
				lacking = append(lacking, Finding{Kind: Missing, Type: c.typ, ObjectID: o.ObjectID, ID: o.Records[0]})
			}
			return nil
		}, `
			select o.id, array(`+records("$1", "o.id", "$3")+`), exists (
				select from crosswalk.unsent where (type, object_id, target) = ($1, o.id, $3) and status = 'due' and note = '')
			from unnest($2::text[]) o(id)`, c.typ, some, c.system)
		if err != nil {
			return err
		}
	}
	if lacking, err = c.confirm(ctx, lacking); err != nil {
		return err
	}
	if err := c.neverSent(ctx, never); err != nil {
		return err
	}
	return c.deletedThere(ctx, lacking, len(objects))
}

// confirm returns the records that are really gone. Pages can shift, and a list may leave out what is closed or new.
func (c *comparison) confirm(ctx context.Context, lacking []Finding) (gone []Finding, _ error) {
	get := c.apis[c.typ].Get
	if get == nil {
		return c.listAgain(ctx, lacking)
	}
	var turns caller.Pages
	Share(&turns, c.pool, c.config, c.system)
	for _, f := range lacking {
		k := Key{c.typ, f.ObjectID, c.system}
		s, err := pg.FromTx(ctx, c.pool, func(tx pgx.Tx) (*state, error) { return c.read(ctx, tx, k) })
		if err := cmp.Or(err, turns.Turn(ctx)); err != nil {
			return nil, err
		}
		var out call
		if out.request, err = render(ctx, get, s.objectAt(&record{ID: f.ID, Record: &held.Record{}})); err == nil {
			out.token, err = c.client.Login(ctx, "")
		}
		a := answer{err: err}
		if err == nil {
			a = c.do(ctx, out, time.Now().Add(c.client.Timeout), nil).judged(ctx, c.apis[c.typ])
		}
		seen := c.mappers.show(ctx, k, f.ID, a.Reply, nil).message
		if a.notFound() || a.ok() && (seen == nil || seen.Operation == message.Delete) {
			gone = append(gone, f)
		} else if !a.ok() {
			return nil, &caller.Failure{Cause: "get has failed for a record that the list lacks", Detail: a.note()}
		}
	}
	return gone, nil
}

// listAgain returns the records that a second reading lacks too. If that turns up others, the list is in motion,
// and a third is made.
func (c *comparison) listAgain(ctx context.Context, lacking []Finding) (_ []Finding, err error) {
	for readings, had := 1, -1; readings < 3 && len(lacking) > 0 && len(c.listed) > had && err == nil; readings++ {
		had = len(c.listed)
		err = c.eachPage(ctx, true, func(_ context.Context, records []intake.Record) error {
			for _, r := range records {
				c.listed[pg.LockKey(entityOf(&r.Messages[0].Message))] = true
			}
			return nil
		})
		lacking = slices.DeleteFunc(lacking, func(f Finding) bool { return c.listed[pg.LockKey(f.ID)] })
	}
	return lacking, err
}

// neverSent is for objects that have no record there. One that the target is not meant to have is not missing.
func (c *comparison) neverSent(ctx context.Context, never []Finding) error {
	create := c.apis[c.typ].Create
	for i := 0; create != nil && i < len(never); i++ {
		err := pg.InTx(ctx, c.pool, func(tx pgx.Tx) error {
			k := Key{c.typ, never[i].ObjectID, c.system}
			s, err := c.read(ctx, tx, k)
			if err != nil || s.now == nil || len(s.ids) > 0 {
				return err
			}
			if _, err := render(ctx, create, s.object()); errors.Is(err, errNoBody) {
				return nil
			}
			var b pgx.Batch
			if c.findings = append(c.findings, never[i]); c.Repair {
				enqueue(&b, k, publish)
			}
			return pg.Send(ctx, tx, &b)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deletedThere has each delete count as if the target had told of it, unless there are suspiciously many.
func (c *comparison) deletedThere(ctx context.Context, gone []Finding, of int) error {
	const few = 10
	if c.findings = append(c.findings, gone...); !c.Repair || len(gone) == 0 {
		return nil
	}
	if len(gone) > max(few, of/10) || len(c.listed) == 0 {
		return caller.Failf("%d of %d records are gone from the target, which is too many to take for deletes; check list and get", len(gone), of)
	}
	var deletes []intake.Record
	for _, f := range gone {
		deletes = append(deletes, intake.Single(c.config.Rules().Check(&message.Message{
			MessageID: "read-" + newID(), Source: c.system, Type: c.typ, Operation: message.Delete,
			ID: []message.Identifier{{SystemID: c.system, EntityID: f.ID}},
		})))
	}
	_, err := intake.Store(ctx, c.pool, c.config, deletes)
	return err
}

package alike

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Profiles returns the stored ones among some objects'. They are not prepared.
func Profiles(ctx context.Context, db pg.DB, typ string, objectIDs []string) (all []*weigh.Profile, err error) {
	type row struct {
		ID      string
		Profile []byte
	}
	err = pg.Each(ctx, db, func(r row) error {
		all = append(all, &weigh.Profile{ID: r.ID})
		return json.Unmarshal(r.Profile, all[len(all)-1])
	}, `select object_id, profile from crosswalk.alike_profiles where type = $1 and object_id = any($2::text[])`, typ, objectIDs)
	return all, err
}

// ProfiledAfter returns a page of the objects that have a profile.
func ProfiledAfter(ctx context.Context, db pg.DB, typ, after string, most int) ([]string, error) {
	return pg.Column[string](ctx, db, `
		select object_id from crosswalk.alike_profiles where type = $1 and object_id > $2 order by type, object_id limit $3`, typ, after, most)
}

// Sharing is the objects that have a key.
type Sharing struct {
	Key     int64
	Objects int
	// ObjectIDs has the first of them.
	ObjectIDs []string
}

// Sharers returns those of some keys that any object has. Without listed it only counts.
func Sharers(ctx context.Context, db pg.DB, typ string, keys []int64, listed bool) ([]Sharing, error) {
	return pg.All[Sharing](ctx, db, `
		select key, objects, case when $3 then object_ids end from crosswalk.alike_keys where type = $1 and key = any($2::bigint[])`,
		typ, keys, listed)
}

type storedProfile struct {
	ID      string
	Looked  bool
	Profile string
	Keys    []int64
}

// Save stores profiles that have been prepared, and removes those of the gone. It returns the ones that had not been
// looked at as they are now. It needs Lock.
func Save(ctx context.Context, tx pgx.Tx, typ string, profiles []*weigh.Profile, gone []string, looked bool) (news []*weigh.Profile, _ error) {
	ids, old := slices.Clone(gone), map[string]storedProfile{}
	for _, p := range profiles {
		ids = append(ids, p.ID)
	}
	err := pg.Each(ctx, tx, func(r storedProfile) error { old[r.ID] = r; return nil }, `
		select object_id, looked, profile::text, keys from crosswalk.alike_profiles where type = $1 and object_id = any($2::text[])`, typ, ids)
	if err != nil {
		return nil, err
	}
	var written, texts, keyLists []string
	changes, added := keyChanges{}, 0
	for _, p := range profiles {
		raw, err := json.Marshal(p)
		if err != nil {
			return nil, err
		}
		keys := make([]int64, len(p.Keys()))
		for i, k := range p.Keys() {
			keys[i] = k.Hash
		}
		was, had := old[p.ID]
		if was.Looked && was.Profile == string(raw) && slices.Equal(was.Keys, keys) {
			continue
		}
		if !had {
			added++
		}
		changes.move(p.ID, was.Keys, keys)
		news, written = append(news, p), append(written, p.ID)
		texts, keyLists = append(texts, string(raw)), append(keyLists, pg.ArrayOf(keys))
	}
	for _, id := range gone {
		if was, had := old[id]; had {
			changes.move(id, was.Keys, nil)
			delete(old, id)
			added--
		}
	}
	var b pgx.Batch
	if len(gone) > 0 {
		b.Queue(`delete from crosswalk.alike_profiles where type = $1 and object_id = any($2::text[])`, typ, gone)
	}
	if len(written) > 0 {
		b.Queue(`
			insert into crosswalk.alike_profiles select $1, id, $2, profile::json, keys::bigint[]
			from unnest($3::text[], $4::text[], $5::text[]) n(id, profile, keys)
			on conflict (type, object_id) do update set (looked, profile, keys) = ($2, excluded.profile, excluded.keys)`,
			typ, looked, written, texts, keyLists)
	}
	if added != 0 {
		b.Queue(`update crosswalk.alike_types set objects = objects + $2 where type = $1`, typ, added)
	}
	changes.write(&b, typ)
	return news, pg.Send(ctx, tx, &b)
}

// keyChanges has the objects that gain and lose each key.
type keyChanges map[int64]*struct{ gain, lose []string }

// move takes sorted keys.
func (c keyChanges) move(id string, from, to []int64) {
	each := func(keys, but []int64, note func(key int64)) {
		for _, key := range keys {
			if _, stays := slices.BinarySearch(but, key); stays {
				continue
			}
			if c[key] == nil {
				c[key] = &struct{ gain, lose []string }{}
			}
			note(key)
		}
	}
	each(from, to, func(key int64) { c[key].lose = append(c[key].lose, id) })
	each(to, from, func(key int64) { c[key].gain = append(c[key].gain, id) })
}

func (c keyChanges) write(b *pgx.Batch, typ string) {
	type lists struct {
		keys   []int64
		counts []int
		ids    []string
	}
	var gains, losses lists
	add := func(l *lists, key int64, ids []string, most int) {
		if len(ids) > 0 {
			l.keys, l.counts = append(l.keys, key), append(l.counts, len(ids))
			l.ids = append(l.ids, pg.TextArrayOf(ids[:min(len(ids), most)]))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c)) {
		add(&gains, key, c[key].gain, weigh.MostListed)
		add(&losses, key, c[key].lose, math.MaxInt)
	}
	const upsert = `
		insert into crosswalk.alike_keys as k
		select $1, key, objects, ids::text[] from unnest($2::bigint[], $3::integer[], $4::text[]) n(key, objects, ids)
		on conflict (type, key) do update set `
	if len(losses.keys) > 0 {
		b.Queue(upsert+`objects = k.objects - excluded.objects,
			object_ids = array(select id from unnest(k.object_ids) id where id <> all(excluded.object_ids))`,
			typ, losses.keys, losses.counts, losses.ids)
		b.Queue(`delete from crosswalk.alike_keys where type = $1 and key = any($2::bigint[]) and objects <= 0`, typ, losses.keys)
	}
	if len(gains.keys) > 0 {
		b.Queue(upsert+`objects = k.objects + excluded.objects, object_ids = (k.object_ids || excluded.object_ids)[:$5]`,
			typ, gains.keys, gains.counts, gains.ids, weigh.MostListed)
	}
}

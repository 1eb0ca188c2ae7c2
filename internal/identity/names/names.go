// Package names keeps what people know objects by, and finds them by its words.
package names

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

func init() {
	both := owner.Batched(func(b *pgx.Batch, m *owner.Merging) { due.Names.Add(b, m.Type, m.Keep, m.Drop) })
	owner.Register(owner.Tables{
		Names: []string{"names", "name_words", "named_types"}, Holds: "names",
		Erase: owner.Erase{Finish: erase}, Merge: owner.Merge{Do: both, Undo: both}, Respell: owner.NoIdentifiers, Retain: owner.Current,
	})
}

// Lock is for whoever writes a type's names. It keeps one that has read an object from writing after its erasure.
func Lock(ctx context.Context, tx pgx.Tx, typ string) (got bool, _ error) {
	return pg.TryLock(ctx, tx, "names", typ)
}

func erase(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	if err := pg.Lock(ctx, tx, "names", e.Named.Type); err != nil {
		return err
	}
	var b pgx.Batch
	b.Queue(`
		delete from crosswalk.name_words where ctid = any(array(
			select w.ctid from crosswalk.names n, unnest(words) said cross join lateral (
				select ctid from crosswalk.name_words w where (w.type, w.word, w.object_id) = ($1, said, n.object_id) offset 0) w
			where n.type = $1 and n.object_id = any($2::text[])))`, e.Named.Type, e.ObjectIDs)
	e.DeleteByObject(&b, "names", "names")
	return pg.Send(ctx, tx, &b)
}

// Entry is one object's.
type Entry struct {
	ID, Name string
	// Place is where it stands in a list.
	Place string
	Words []string
	Gone  bool
}

const columns = `object_id, name, place, words, gone`

// Read returns those of some objects that have one.
func Read(ctx context.Context, db pg.DB, typ string, objectIDs []string) (map[string]Entry, error) {
	all := map[string]Entry{}
	return all, pg.Each(ctx, db, func(e Entry) error { all[e.ID] = e; return nil }, `
		select n.* from unnest($2::text[]) k(id) cross join lateral (
			select `+columns+` from crosswalk.names where (type, object_id) = ($1, k.id) offset 0) n`, typ, objectIDs)
}

// Save writes what differs from the old entries. It needs Lock.
func Save(b *pgx.Batch, typ string, old map[string]Entry, now []Entry) {
	var ids, names, places, lists, gained, gainers, lost, losers []string
	var gone []bool
	for _, e := range now {
		was, had := old[e.ID]
		if had && was.Name == e.Name && was.Gone == e.Gone && slices.Equal(was.Words, e.Words) {
			continue
		}
		ids, names, places = append(ids, e.ID), append(names, e.Name), append(places, e.Place)
		lists, gone = append(lists, pg.TextArrayOf(e.Words)), append(gone, e.Gone)
		for _, word := range e.Words {
			if !slices.Contains(was.Words, word) {
				gained, gainers = append(gained, word), append(gainers, e.ID)
			}
		}
		for _, word := range was.Words {
			if !slices.Contains(e.Words, word) {
				lost, losers = append(lost, word), append(losers, e.ID)
			}
		}
	}
	if len(ids) == 0 {
		return
	}
	b.Queue(`
		insert into crosswalk.names select $1, id, name, place, words::text[], gone
		from unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::boolean[]) n(id, name, place, words, gone)
		on conflict (type, object_id) do update set (name, place, words, gone) = (excluded.name, excluded.place, excluded.words, excluded.gone)`,
		typ, ids, names, places, lists, gone)
	b.Queue(`
		delete from crosswalk.name_words where ctid = any(array(
			select w.ctid from unnest($2::text[], $3::text[]) k(word, id) cross join lateral (
				select ctid from crosswalk.name_words w where (w.type, w.word, w.object_id) = ($1, k.word, k.id) offset 0) w))`, typ, lost, losers)
	b.Queue(`insert into crosswalk.name_words select $1, * from unnest($2::text[], $3::text[]) on conflict do nothing`, typ, gained, gainers)
}

// Page returns some in the order of their names, from after an entry's Place and ID.
func Page(ctx context.Context, db pg.DB, typ string, gone bool, after Entry, most int) ([]Entry, error) {
	return pg.All[Entry](ctx, db, `
		select `+columns+` from crosswalk.names where (type, gone) = ($1, $2) and (place, object_id) > ($3, $4)
		order by type, gone, place, object_id limit $5`, typ, gone, after.Place, after.ID, most)
}

// begins is the condition that a word begins with $2. In the collation C, its bytes are then below those of $3.
const begins = `type = $1 and word >= $2 and word < $3`

// above returns a text that is above all which begin with a word.
func above(word string) string {
	return word + string(utf8.MaxRune)
}

// Find returns objects that have, for each of some words, one that begins so. Whole words come first. It goes on after an
// entry that it has returned, whose Place is then the word that has found it.
func Find(ctx context.Context, db pg.DB, typ string, words []string, after Entry, most int) ([]Entry, error) {
	lead, err := rarest(ctx, db, typ, words)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(words, func(w string) bool { return strings.HasPrefix(after.Place, w) }); i >= 0 && !strings.HasPrefix(after.Place, lead) {
		lead = words[i]
	}
	// With two lower bounds, PostgreSQL may begin to read at the lesser.
	if after.Place < lead {
		after = Entry{Place: lead}
	}
	return pg.All[Entry](ctx, db, `
		select n.object_id, name, word, words, gone from crosswalk.name_words w cross join lateral (
			select `+columns+` from crosswalk.names n where (n.type, n.object_id) = ($1, w.object_id) offset 0) n
		where type = $1 and word < $3 and (word, w.object_id) > ($4, $5)
		  and not exists (select from unnest(words) other where starts_with(other, $2) and other < word collate "C")
		  and not exists (select from unnest($6::text[]) wanted where not exists (select from unnest(words) had where starts_with(had, wanted)))
		order by type, word, w.object_id limit $7`, typ, lead, above(lead), after.Place, after.ID, words, most)
}

// rarest returns the word to begin with, so that few objects are read in vain. It counts further only if all are common.
func rarest(ctx context.Context, db pg.DB, typ string, words []string) (string, error) {
	counts := make([]int, len(words))
	for _, most := range []int{500, 20_000} {
		var b pgx.Batch
		for i := 0; i < len(words) && len(words) > 1; i++ {
			b.Queue(`select count(*) from (select from crosswalk.name_words where `+begins+` limit $4) w`, typ, words[i], above(words[i]), most).
				QueryRow(func(row pgx.Row) error { return row.Scan(&counts[i]) })
		}
		if err := pg.Send(ctx, db, &b); err != nil {
			return "", err
		}
		if slices.Min(counts) < most {
			break
		}
	}
	return words[slices.Index(counts, slices.Min(counts))], nil
}

// Words returns those of a text as they are indexed and looked for. In a script without blanks, each character is one.
func Words(written string) (all []string) {
	const longest = 60
	for _, word := range text.Words(written) {
		if !strings.ContainsFunc(word, func(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) }) {
			all = append(all, string([]rune(word)[:min(utf8.RuneCountInString(word), longest)]))
			continue
		}
		all = append(all, strings.Split(word, "")...)
	}
	return all
}

// Renew puts all of a type's objects in line, unless that has been done under these settings, and within a time if that is not 0.
func Renew(ctx context.Context, tx pgx.Tx, typ, settings string, within time.Duration, live func() (query string, _ error)) error {
	tag, err := tx.Exec(ctx, `
		insert into crosswalk.named_types as t values ($1, $2) on conflict (type) do update set settings = $2, at = now()
		where t.settings <> $2 or t.at < now() - nullif($3::interval, '0')`, typ, settings, within)
	if err != nil || tag.RowsAffected() == 0 {
		return err
	}
	query, err := live()
	if err != nil {
		return err
	}
	const each = 1000
	var b pgx.Batch
	due.Names.AddAll(&b, typ, `select * from (`+query+`) live union select object_id from crosswalk.names where type = $2 and not gone`, each)
	return pg.Unpinned(ctx, tx, 0, pg.LockKey("names"), func() error { return pg.Send(ctx, tx, &b) })
}

package journal

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// Original is a record as its mapping saw it.
type Original struct {
	Mapping, Export string
	// Number is its place in its file or delivery.
	Number int
	// Headers is a JSON object, or nil. It holds no credential.
	Headers []byte
	JSON    []byte
	// OwnSource means that its sender may send only as the mapping's source.
	OwnSource bool
}

// Kept is a record that is kept for replay.
type Kept struct {
	ID int64
	// Place is where it stands in the order of acceptance. Keep takes 0 for its ID.
	Place int64
	Original
	// Messages has the numbers of those that stand for it now.
	Messages []int64
	// Failure is set for a whole delivery with refused records. It is the number of the failed message that has its
	// bytes. JSON is then set only for a tombstone, or for one record of a delivery whose bytes may not be kept.
	Failure int64
	// Places has, by their numbers, the place of each of that delivery's records, or 0 for one that is stored.
	Places map[int]int64
	// Key is a hash of its name, if its messages' names do not show a repeat.
	Key []byte
	// Name is what its mapping called it. It is not stored, and only serves to recognise a repeat.
	Name string `db:"-"`
}

// digest tells a repeat of a record that has no message.
func (k *Kept) digest() []byte {
	if len(k.Messages) > 0 {
		return nil
	}
	name := k.Name
	if name == "" {
		name = fmt.Sprint(k.Export, "#", k.Number)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %s", k.Mapping, name, k.Failure, k.JSON))
	return sum[:]
}

func (k *Kept) placesJSON() []byte {
	if k.Places == nil {
		return nil
	}
	written, _ := json.Marshal(k.Places) // Numbers can always be written.
	return written
}

// Keep stores records. It passes over a repeat of one that has no message.
func Keep(ctx context.Context, tx pgx.Tx, records []Kept) error {
	type entry struct {
		*Kept
		digest []byte
	}
	entries := make([]entry, len(records))
	for i := range records {
		entries[i] = entry{&records[i], records[i].digest()}
	}
	// They go in by digest, so that two senders of one file cannot deadlock.
	slices.SortStableFunc(entries, func(a, b entry) int { return bytes.Compare(a.digest, b.digest) })
	for len(entries) > 0 {
		var ids, places, failures []int64
		var mappings, exports, messages []string
		var numbers []int
		var headers, bodies, digests, keys, inner [][]byte
		var ownSource []bool
		for size := 0; len(entries) > 0 && size < partBytes; entries = entries[1:] {
			k := entries[0]
			ids, places, failures = append(ids, k.ID), append(places, k.Place), append(failures, k.Failure)
			mappings, exports, numbers = append(mappings, k.Mapping), append(exports, k.Export), append(numbers, k.Number)
			messages, inner = append(messages, pg.ArrayOf(k.Messages)), append(inner, k.placesJSON())
			headers, bodies, digests = append(headers, k.Headers), append(bodies, k.JSON), append(digests, k.digest)
			keys, ownSource = append(keys, k.Key), append(ownSource, k.OwnSource)
			size += len(k.JSON) + len(k.Headers)
		}
		// Only a record with a digest can conflict, and looking for conflicts slows the others down.
		onConflict := ""
		if digests[len(digests)-1] != nil {
			onConflict = ` on conflict (digest) where digest is not null do nothing`
		}
		_, err := tx.Exec(ctx, `
			insert into crosswalk.records (id, place, failure, mapping, export, number, messages, places, headers, body,
				digest, key, own_source)
			select id, nullif(place, 0), nullif(failure, 0), mapping, export, number, messages::bigint[],
				convert_from(places, 'UTF8')::json, headers, body, digest, key, own_source
			from unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::text[], $5::text[], $6::integer[], $7::text[],
				$8::bytea[], $9::bytea[], $10::bytea[], $11::bytea[], $12::bytea[], $13::boolean[])
			r(id, place, failure, mapping, export, number, messages, places, headers, body, digest, key, own_source)`+
			onConflict,
			ids, places, failures, mappings, exports, numbers, messages, inner, headers, bodies, digests, keys, ownSource)
		if err != nil {
			return err
		}
	}
	return nil
}

const keptColumns = `r.id, coalesce(r.place, r.id), r.mapping, r.export, r.number, r.headers, r.body,
	r.own_source, r.messages, coalesce(r.failure, 0), r.places, r.key`

// RecordsByKey returns the id of the record that has each key.
func RecordsByKey(ctx context.Context, db pg.DB, keys [][]byte) (map[string]int64, error) {
	ids := map[string]int64{}
	if len(keys) == 0 {
		return ids, nil
	}
	type row struct {
		Key []byte
		ID  int64
	}
	return ids, pg.Each(ctx, db, func(r row) error { ids[string(r.Key)] = r.ID; return nil },
		`select key, id from crosswalk.records where key = any($1::bytea[])`, keys)
}

// RecordsOf returns the kept record of a message, or what is kept of a failed delivery.
func RecordsOf(ctx context.Context, db pg.DB, number int64) ([]Kept, error) {
	return pg.All[Kept](ctx, db, `
		select `+keptColumns+` from crosswalk.records r where id = (select record from crosswalk.messages where id = $1)
		union all
		select `+keptColumns+` from crosswalk.records r where failure = $1
		order by 1`, number)
}

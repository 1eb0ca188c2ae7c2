package export

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Open returns a mapping whose complete exports have had an object from a source, and whose latest began before the
// given number and has not been taken whole. It returns "" if there is none.
func Open(ctx context.Context, db pg.DB, object message.Reference, source string, number int64) (mapping string, err error) {
	keys := message.KeysOf(object)
	err = db.QueryRow(ctx, `
		select coalesce(min(m.mapping), '') from unnest($1::text[], $2::text[], $3::text[]) k(type, system_id, entity_id)
		cross join lateral (
			select mapping from crosswalk.export_members m
			where (m.type, m.system_id, m.entity_id, m.source) = (k.type, k.system_id, k.entity_id, $4) offset 0) m
		where (select last_member is null and began < $5 from crosswalk.exports where mapping = m.mapping order by mapping desc, run desc limit 1)`,
		keys.Types, keys.Systems, keys.Entities, source, number).Scan(&mapping)
	return mapping, err
}

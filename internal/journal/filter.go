package journal

import (
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

// Filter selects entries. An empty field selects all.
type Filter struct {
	// Queue is the queue type; empty means messages, unless Numbers are given.
	Queue                                                   string
	Numbers                                                 []int64
	Statuses                                                []string
	Name, Reason, Type, Source, Root, Box, RootBox, Channel string
	// Since and Until bound the time of acceptance. Since is included and Until is not.
	Since, Until time.Time
	// Ways, with Source, also keeps the unreadable deliveries that have come by those.
	Ways []string
	// UpTo, unless it is 0, is the highest number.
	UpTo int64
	// Conflicts keeps the failures whose reason is conflict or ambiguous.
	Conflicts bool
	// Object, with Type, keeps the messages about that object and those that were merged into it.
	Object string
	// Missing, an identifier of MissingType written as SYSTEM:ENTITY, keeps the messages that wait for it,
	// and all that wait on those in turn.
	MissingType, Missing string
}

// Select returns the query for the entries that pass the filter, and its arguments.
func (f Filter) Select(columns string) (string, pgx.NamedArgs) {
	where, args := f.where()
	return `select ` + columns + ` from ` + entries + ` where ` + where, args
}

// where returns the conditions on a row of entries.
func (f Filter) where() (string, pgx.NamedArgs) {
	if f.Queue == "" && len(f.Numbers) == 0 {
		f.Queue = queue.Messages
	}
	channel := f.Channel
	if channel == config.DefaultChannel {
		channel = ""
	}
	args := pgx.NamedArgs{
		"queue": f.Queue, "numbers": f.Numbers, "statuses": f.Statuses, "name": f.Name, "reason": f.Reason, "type": f.Type,
		"source": f.Source, "root": f.Root, "box": f.Box, "root_box": f.RootBox, "channel": f.Channel, "since": f.Since,
		"until": f.Until, "up_to": f.UpTo, "ways": f.Ways, "object": f.Object, "missing_type": f.MissingType, "missing": f.Missing,
	}
	conditions := []string{"true"}
	add := func(wanted bool, condition string) {
		if wanted {
			conditions = append(conditions, condition)
		}
	}
	add(f.Source != "" && len(f.Ways) == 0, `source = @source`)
	add(f.Source != "" && len(f.Ways) > 0, `source = any(@source::text || @ways::text[])`)
	for _, column := range []string{"queue", "name", "reason", "type", "box", "root_box"} {
		add(args[column] != "", column+` = @`+column)
	}
	add(channel != "", `channel = @channel`)
	add(channel != f.Channel, `channel in ('', @channel)`)
	add(f.Root != "", `id = any(array(`+inGroup+`))`)
	// An index gives its rows in order only for a single value.
	add(len(f.Statuses) == 1, `status = (@statuses::text[])[1]`)
	add(len(f.Statuses) > 1, `status = any(@statuses::text[])`)
	add(len(f.Numbers) > 0, `id = any(@numbers::bigint[])`)
	add(!f.Since.IsZero(), `accepted_at >= @since`)
	add(!f.Until.IsZero(), `accepted_at < @until`)
	add(f.UpTo != 0, `id <= @up_to`)
	add(f.Conflicts, `reason in ('conflict', 'ambiguous')`)
	add(f.Object != "", `id = any(array(`+aboutObject+`))`)
	add(f.Missing != "", `id = any(array(`+waits.BlockedBy("@missing_type", "@missing")+`))`)
	return strings.Join(conditions, " and "), args
}

// inGroup is a query for the numbers of the message @root, from any source, and of those that name it as their root.
var inGroup = `
	select id from crosswalk.messages where root_message_id = @root and status is not null
	union all
	select m.id from ` + pg.Distinct("source", "crosswalk.messages", "true") + ` s cross join lateral (
		select id from crosswalk.messages where (source, message_id) = (s.source, @root) offset 0) m
	union all
	select i.id from ` + pg.Distinct("source", "crosswalk.messages", "true") + ` s cross join lateral (
		select id from crosswalk.items where (source, group_id) = (s.source, @root) offset 0) i`

// aboutObject is a query for the numbers of the messages that have ended at @object, or carry one of its identifiers.
const aboutObject = `
	select id from crosswalk.messages where object_id = any(@object::text || array(
		select object_id from crosswalk.objects where (type, merged_into) = (@type, @object)))
	union all
	select c.item_id from crosswalk.identifiers i cross join lateral (
		select item_id from crosswalk.claims c
		where (c.type, c.system_id, c.entity_id) = (i.type, i.system_id, i.entity_id) offset 0) c
	where (i.type, i.object_id) = (@type, @object)`

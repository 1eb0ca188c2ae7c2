package testkit

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/index/subscribe"
)

// Load is shuffled messages with duplicates, whose end is the same in any order.
type Load struct {
	Lines []string
	// Messages counts those that differ.
	Messages int
	// Beside names the types of other messages in the database. Violations checks each one's status, retries, effect and index entry,
	// and leaves their number and their objects to the caller.
	Beside []string
	// Retries is how many a message may have used.
	Retries int
}

// NewLoad returns about n. Three sources tell of each customer, which has two orders of two messages
// each. A few orphans refer to a customer that never comes. Each message changes its document.
func NewLoad(random *rand.Rand, n int) Load {
	var lines []string
	add := func(format string, i int) {
		lines = append(lines, fmt.Sprintf(format+` {"m%[2]d": 1}`, i, len(lines)))
	}
	for i := range (n + 7) / 8 {
		add("CRM/a%d customer CRM:%[1]d", i)
		add("CRM/b%d customer CRM:%[1]d", i)
		add("ERP/c%d customer ERP:%[1]d CRM:%[1]d", i)
		add("SHOP/d%d customer SHOP:%[1]d CRM:%[1]d", i)
		add("ERP/e%d order ERP:x%[1]d customer>customer/ERP:%[1]d", i)
		add("ERP/f%d order ERP:x%[1]d", i)
		add("SHOP/g%d order SHOP:y%[1]d customer>customer/SHOP:%[1]d", i)
		add("ERP/h%d order ERP:y%[1]d SHOP:y%[1]d", i)
		if i%25 == 0 {
			add("ERP/orphan%d order ERP:z%[1]d customer>customer/ERP:none%[1]d", i)
		}
	}
	// Shuffled as a whole, a large load would mostly wait for later batches, and so get a workflow for each message.
	const shuffledTogether = 250
	l := Load{Messages: len(lines)}
	end := 0
	for near := range slices.Chunk(lines, shuffledTogether) {
		end += len(near)
		part := slices.Clone(near)
		for range len(near) / 10 {
			part = append(part, near[random.IntN(len(near))], lines[random.IntN(end)])
		}
		random.Shuffle(len(part), func(i, j int) { part[i], part[j] = part[j], part[i] })
		l.Lines = append(l.Lines, part...)
	}
	return l
}

// Prepare has the history of statuses kept, which Violations needs.
func (s *Store) Prepare() {
	s.T.Helper()
	require.NoError(s.T, subscribe.Open(s.T.Context(), s.Pool, "history"))
}

// Guards holds SQL that turns a guard off, to show that Violations notices.
var Guards = map[string]string{
	"order":      `create rule off as on insert to crosswalk.claims do instead nothing`,
	"one object": `create rule off as on insert to crosswalk.identifiers where new.system_id = 'CRM' do instead nothing`,
	"feed":       `alter table crosswalk.documents disable trigger feed_update`,
	"index":      `alter table crosswalk.items disable trigger publish`,
	"wake-ups":   `create rule off as on insert to crosswalk.wakeups do instead nothing`,
	// The item comes back once, as if its removal had not been part of the handler's transaction.
	"once": `
		create function again() returns trigger language plpgsql as $$ begin
			insert into crosswalk.items (id, queue, external_id, type, source, group_id, operation, creates, renewed)
			select old.id, old.queue, old.external_id, old.type, old.source, old.group_id, old.operation, old.creates, true where not old.renewed;
			return null;
		end $$;
		create trigger off after delete on crosswalk.items for each row execute function again()`,
}

// checks read the tables directly, and share no code with the product.
const checks = `
	with m as materialized (
		select m.id, m.source, m.source || '/' || m.message_id as name, m.type, coalesce(i.status, m.status, 'nowhere') as status,
			i.reason, coalesce(i.retries, m.retries) as retries, m.object_id, t.message is not null as was_terminated,
			m.type || ' ' || (b.envelope #>> '{Id,-1,EntityID}') as thing, m.type = any($2) as beside,
			m.place is not null as replayed
		from crosswalk.messages m join crosswalk.bodies b using (id) left join crosswalk.items i using (id)
		left join (select distinct message from crosswalk.notices where status = 'terminated') t on t.message = m.id
	), e as materialized (
		select m.*, n, e.object_id as written from effects e join m using (name)
	), own as materialized (
		select * from e where not beside
	)
	select 'lost: ' || count(*) || ' are stored of ' || $1::bigint from m where not beside having count(*) <> $1
	union all
	select 'stuck: ' || name || ' is ' || status from m
	where not case
		when name like '%/orphan%' then status = 'waiting'
		when reason = 'overtaken' then was_terminated and exists (select from e where (e.thing, e.source) = (m.thing, m.source) and e.id > m.id)
		when replayed then status in ('done', 'superseded')
		else status = 'done' end
	union all
	select 'retries: ' || name || ' has used ' || retries from m where retries > $3::integer and type <> 'hung'
	union all
	select 'once: ' || name || ' is ' || m.status || ' and had ' || count(n) || ' effects' from m left join e using (name)
	-- An echo calls no handler, and that of the dealers' table notes no effect.
	where m.type <> 'dealer' group by name, m.status, m.source having count(n) <> (m.status = 'done')::integer and (count(n) > 0 or m.source <> 'ECHO')
	union all
	select 'one object: ' || thing || ' has ' || count(distinct written) from own group by thing
	having count(distinct written) > 1 or bool_or(written <> object_id)
	union all
	select 'one object: there are ' || count(*) || ' documents' from crosswalk.documents where type <> all($2)
	having count(*) <> (select count(distinct thing) from own)
	union all
	select 'order: ' || early.name || ' came after ' || late.name from own early join own late using (thing)
	where early.id < late.id and early.n > late.n and (early.source = late.source or not early.was_terminated)
	union all
	select 'feed: ' || object_id || ' had ' || coalesce(effects, 0) || ' effects and ' || coalesce(events, 0) || ' events'
	from (select written as object_id, count(*) as effects from own group by 1) e full join (
		select object_id, count(*) as events, count(*) filter (where kind = 'created') as created from crosswalk.events
		where kind <> 'identified' and object_type <> all($2) group by 1) f using (object_id)
	where (effects, 1) is distinct from (events, created)
	union all
	select 'feed: its numbers have gaps' from crosswalk.events having max(number) <> count(*)
	union all
	select 'index: ' || name || ' is ' || status || ', and indexed as ' || coalesce(indexed, 'nothing')
	from m left join (select message, string_agg(value, ' and ') as indexed from crosswalk.index_terms where field = 'status' group by 1) t on message = id
	where indexed is distinct from status`

// Violations returns what is wrong once a load has come to rest. Each line begins with the guarantee that it breaks.
func (s *Store) Violations(l Load) []string {
	s.T.Helper()
	s.Exec(`analyze`)
	return s.Texts(checks, l.Messages, append([]string{}, l.Beside...), l.Retries)
}

package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/journal/signin"
)

// filler writes $1 finished messages, each with its object, as 30 days of traffic would have left them. Every other one
// is an order, and a tenth of those refer to the first customer. The waiting, the failed and the audit grow with them.
var filler = []string{
	`create temporary table made as
	select n::bigint, (array['order', 'customer'])[n % 2 + 1] as type, (array['SHOP', 'CRM', 'ERP', 'CRM'])[n % 4 + 1] as source,
		lpad(n::text, 12, '0') as object_id, now() - interval '30 days' * (1 - n::float / $1) as at,
		lpad((case when n % 20 = 0 then 1 else n - 1 end)::text, 12, '0') as customer
	from generate_series(1, $1::integer) n`,
	`insert into crosswalk.messages (id, source, message_id, digest, type, operation, box, root_box, channel, accepted_at,
		status, note, retries, object_id, finished_at, indexed)
	select n, source, 'm' || n, '', type, 'upsert', '', '', '', at,
		case when n % 100 = 7 then 'superseded' else 'done' end, '', 0, object_id, at, true from made`,
	`insert into crosswalk.bodies (id, envelope, data)
	select n, json_build_object('Type', type, 'Id', json_build_array(json_build_object('SystemID', source, 'EntityID', n::text))),
		json_build_object('name', 'name ' || n) from made`,
	`insert into crosswalk.objects (type, object_id) select type, object_id from made`,
	`insert into crosswalk.identifiers (type, system_id, entity_id, object_id, taught_by) select type, source, n, object_id, n from made`,
	`insert into crosswalk.marks (type, object_id, source, message) select type, object_id, source, n from made`,
	`alter table crosswalk.documents disable trigger user`,
	`insert into crosswalk.documents (type, id, data, refs)
	select type, object_id, json_build_object('name', 'name ' || n), case when type = 'order'
		then jsonb_build_object('customer', jsonb_build_object('type', 'customer', 'id', customer)) else '{}' end from made`,
	`alter table crosswalk.documents enable trigger user`,
	`insert into crosswalk.index_documents (message, place, fields, at)
	select n, 0, jsonb_build_object('type', array[type], 'status', array['done']), at from made`,
	`insert into crosswalk.index_terms select n, 0, 'type', type from made`,
	`insert into crosswalk.audit (actor, action, why, details)
	select 'ana', 'link', '', jsonb_build_object('type', type, 'object_id', object_id) from made where n % 100 = 1`,
	`insert into crosswalk.names select type, object_id, 'name ' || n, 'name ' || n, array['name', n::text], false from made`,
	`insert into crosswalk.name_words select type, word, object_id from made, unnest(array['name', n::text]) word`,
	`insert into crosswalk.named_types select distinct type, '[] []' from made on conflict do nothing`,
	`select setval('crosswalk.numbers', $1::integer)`,
	`with stuck as (
		insert into crosswalk.messages (id, source, message_id, digest, type, operation, box, root_box, channel)
		select nextval('crosswalk.numbers'), 'SHOP', 'stuck' || n, '', 'order', 'upsert', '', '', ''
		from generate_series(1, 200 + $1::integer / 250) n returning id, message_id
	), queued as (
		insert into crosswalk.items (id, queue, external_id, type, source, handler_id, status, reason)
		select id, 'message', 'SHOP/' || message_id, 'order', 'SHOP', 'none',
			case when id % 4 = 0 then 'failed' else 'waiting' end, case when id % 4 = 0 then 'handler' else '' end from stuck
	)
	insert into crosswalk.needs select id, 0, 'reference', 'customer', 'customer', 'CRM', 'absent' || id % 3, false
	from stuck where id % 4 <> 0`,
	`drop table made`,
}

const conflicting = `{"Source":"CRM","MessageID":"both","Type":"customer",` +
	`"Id":[{"SystemID":"CRM","EntityID":"3"},{"SystemID":"CRM","EntityID":"5"}]}`

// session is signed in at each worker of withFilled, so that a page costs what it costs a person.
var session = signin.NewKey()

// withFilled lends fn a worker on a database of n messages and objects, one conflict among them, and its address.
func (l *lab) withFilled(ctx context.Context, n int, fn func(r running, base string) error) error {
	file := filepath.Join(l.dir, "console.yaml")
	if err := os.WriteFile(file, []byte("index: {worklists: {orders: {search: [type=order]}}}"), 0o600); err != nil {
		return err
	}
	return l.withAPI(ctx, func(r running, url string) error {
		err := pgx.BeginFunc(ctx, r.pool, func(tx pgx.Tx) error {
			for _, sql := range filler {
				if _, err := tx.Exec(ctx, strings.ReplaceAll(sql, "$1", strconv.Itoa(n))); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if err := post(ctx, url, strings.NewReader(conflicting)); err != nil {
			return err
		}
		err = r.until(ctx, 100*time.Millisecond,
			`exists (select from crosswalk.items where reason = 'conflict') and not exists (select from crosswalk.arrivals)`)
		if err != nil {
			return err
		}
		if _, err := r.pool.Exec(ctx, `vacuum analyze`); err != nil {
			return err
		}
		if err := signin.Add(ctx, r.pool, session, signin.Session, signin.Holder{Name: "bench"}); err != nil {
			return err
		}
		return fn(r, strings.TrimSuffix(url, "/v1/messages"))
	}, "CROSSWALK_CONFIG="+file)
}

// page is one of the console's, with a text that shows it to be the right one.
type page struct{ name, path, shows string }

func consolePages(n int) []page {
	id := func(n int) string { return fmt.Sprintf("%012d", n) }
	day := func(ago int) string { return time.Now().UTC().AddDate(0, 0, -ago).Format(time.DateOnly) }
	// The stuck messages follow the finished ones, and the conflict comes last.
	waiting, conflict := n+1+n%2, n+200+n/250+1
	return []page{
		{"overview", "/", "absent1"},
		{"messages", "/messages", "both"},
		{"messages, far back", "/messages?after=100", "m99"},
		{"messages by status", "/messages?status=superseded", "07"},
		{"messages by reason", "/messages?status=failed&reason=handler", "stuck"},
		{"messages by source and type", "/messages?source=ERP&type=order", "ERP"},
		{"messages that no source sent", "/messages?source=ERP&type=customer", "ERP"},
		{"messages of a day", "/messages?since=" + day(20) + "&until=" + day(19), "CRM"},
		{"messages that lack an object", "/messages?missing_type=customer&missing=CRM:absent1", "stuck"},
		{"message", "/messages/10", "name 10"},
		{"waiting message", "/messages/" + strconv.Itoa(waiting), "absent"},
		{"before a retry", "/change/retry?status=failed&reason=conflict", "1 message"},
		{"objects", "/objects?type=order", "ERP"},
		{"objects by a word that all have", "/objects?type=order&q=name", "name 10"},
		{"find by identifier", "/find?q=CRM:77", "name 77"},
		{"find by two words", "/find?q=name+77", "name 77"},
		{"find by a word that all have", "/find?q=nam", "All of the type"},
		{"find nothing", "/find?q=nobody", "Nothing is known"},
		{"correction", "/correct?type=order&id=" + id(10), "name 10"},
		{"loads", "/loads", "No file"},
		{"configuration", "/configuration", "Revision 1"},
		{"object", "/object?type=order&id=" + id(10), "name 10"},
		{"object of many references", "/object?type=customer&id=" + id(1), "SHOP"},
		{"conflicts", "/conflicts", "both"},
		{"conflict", "/conflicts/" + strconv.Itoa(conflict), "name 5"},
		{"before a merge", "/change/merge?type=customer&keep=" + id(3) + "&drop=" + id(5), "name 5"},
		{"search", "/search?q=type%3Dorder", "SHOP"},
		{"work list", "/worklist?name=orders", "SHOP"},
		{"targets", "/targets", "arget"},
		{"audit", "/audit", "ana"},
	}
}

// fetch returns an answer of 200, and how long it took.
func fetch(ctx context.Context, method, url, body string) (answer []byte, ms float64, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, 0, err
	}
	request.Header.Set("Authorization", "Bearer "+string(session))
	began := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err = io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s: %.200s", url, response.Status, answer)
	}
	return answer, 1000 * time.Since(began).Seconds(), err
}

// pages takes turns between two databases: 10,000 and 1,000,000 messages and objects at the default --bulk.
// The ratio is that of the page which slows down the most.
func pages(ctx context.Context, l *lab) error {
	sizes := [2]int{max(l.bulk/2, 200), max(l.bulk/2, 200) * 100}
	return l.withFilled(ctx, sizes[0], func(_ running, small string) error {
		return l.withFilled(ctx, sizes[1], func(_ running, large string) error {
			worst := [2]float64{1, 0}
			for i, p := range consolePages(sizes[0]) {
				p95, err := timePage(ctx, 20*l.rounds, p.shows, small+p.path, large+consolePages(sizes[1])[i].path)
				if err != nil {
					return err
				}
				l.figures.add("page "+p.name, "ms at p95", p95[0])
				l.figures.add("page "+p.name+", 100 times the data", "ms at p95", p95[1])
				if p95[1]/p95[0] > worst[1]/worst[0] {
					worst = [2]float64(p95)
				}
			}
			l.figures.add("worst page", "ms at p95", worst[0])
			l.figures.add("worst page, 100 times the data", "ms at p95", worst[1])
			return nil
		})
	})
}

func timePage(ctx context.Context, visits int, shows string, urls ...string) (p95 []float64, err error) {
	times := make([][]float64, len(urls))
	for range visits {
		for i, url := range urls {
			answer, ms, err := fetch(ctx, http.MethodGet, url, "")
			if err != nil {
				return nil, err
			}
			if !bytes.Contains(answer, []byte(shows)) {
				return nil, fmt.Errorf("%s does not show %q", url, shows)
			}
			times[i] = append(times[i], ms)
		}
	}
	for _, some := range times {
		slices.Sort(some)
		p95 = append(p95, some[(95*len(some)+99)/100-1])
	}
	return p95, nil
}

// translate asks for 10,000 customers at the default --bulk: in one request, and one after another on a kept connection.
func translate(ctx context.Context, l *lab) error {
	n := min(l.bulk/2, 10_000)
	return l.withFilled(ctx, max(2*n, 200), func(_ running, base string) error {
		entities := make([]string, n)
		for i := range entities {
			entities[i] = strconv.Itoa(2*i + 1)
		}
		body := `{"type": "customer", "system": "CRM", "to": "CRM", "entities": ["` + strings.Join(entities, `", "`) + `"]}`
		for range l.rounds {
			answer, ms, err := fetch(ctx, http.MethodPost, base+"/v1/identifiers/translate", body)
			if found := bytes.Count(answer, []byte(`"found":true`)); err != nil || found != n {
				return cmp.Or(err, fmt.Errorf("%d of %d were found", found, n))
			}
			l.figures.add("translating in one request", "ms", ms)
			var total float64
			for _, entity := range entities {
				_, ms, err := fetch(ctx, http.MethodGet, base+"/v1/identifiers?type=customer&system=CRM&to=CRM&entity="+entity, "")
				if err != nil {
					return err
				}
				total += ms
			}
			l.figures.add("translating one by one", "ms", total)
		}
		return nil
	})
}

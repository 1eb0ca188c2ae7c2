package search

import (
	"math"
	"strconv"
	"strings"

	"github.com/crosswalk/crosswalk/internal/index/document"
)

// statement collects arguments. Users' text reaches SQL through them alone.
type statement struct{ args []any }

func (s *statement) arg(v any) string {
	s.args = append(s.args, v)
	return "$" + strconv.Itoa(len(s.args))
}

// test is the term's condition on a column named value.
func (s *statement) test(t Term) string {
	switch len(t.Any) {
	case 0:
	case 1:
		return `value = ` + s.arg(t.Any[0])
	default:
		return `value = any(` + s.arg(t.Any) + `::text[])`
	}
	value, cast := `value collate "C"`, `::text`
	if t.Numeric {
		value, cast = `case when value ~ '`+document.NumberSyntax+`' then value::numeric end`, `::text::numeric`
	}
	tests := []string{"true"}
	for _, b := range t.Bounds {
		if b.Moment == "" {
			tests = append(tests, value+" "+b.Op+" "+s.arg(b.Value)+cast)
			continue
		}
		// The wider of the two bounds is there for the index.
		wider := min(b.Value, b.Moment)
		if b.Op[0] == '<' {
			wider = max(b.Value, b.Moment)
		}
		tests = append(tests, value+" "+b.Op+" "+s.arg(wider)+cast, value+" "+b.Op+
			` case when value like '%Z' then `+s.arg(b.Moment)+cast+` else `+s.arg(b.Value)+cast+` end`)
	}
	return strings.Join(tests, " and ")
}

// entries selects the term's entries of the inverted index.
func (s *statement) entries(t Term) string {
	if t.Among != nil {
		return `field = any(` + s.arg(t.Among) + `::text[]) and ` + s.test(t)
	}
	return `field = ` + s.arg(t.Field) + ` and ` + s.test(t)
}

// fits is the terms' condition on a document. lookUp is an expression with # where a field's name goes, and all one for its fields.
func (s *statement) fits(terms []Term, lookUp, all string) string {
	tests := make([]string, len(terms))
	for i, t := range terms {
		values := `jsonb_path_query_array(` + all + `, '$.*[*]')`
		if t.Among == nil {
			values = strings.ReplaceAll(lookUp, "#", s.arg(t.Field)+"::text")
		}
		if len(t.Any) > 0 {
			tests[i] = `coalesce(` + values + ` ?| ` + s.arg(t.Any) + `::text[], false)`
		} else {
			tests[i] = `exists (select from jsonb_array_elements_text(` + values + `) v(value) where ` + s.test(t) + `)`
		}
		if t.Not {
			tests[i] = `not ` + tests[i]
		}
	}
	return strings.Join(tests, " and ")
}

// sql reads the driver's messages in order, and tests their documents until the page is full.
func (q Query) sql(driver Term) (string, []any) {
	var s statement
	first, last, order := int64(0), int64(math.MaxInt64), "desc"
	switch {
	case q.Oldest:
		first, order = q.After.Number, "asc"
	case q.After.Number != 0:
		last = q.After.Number
	}
	if q.Message != 0 {
		first, last = q.Message, q.Message
	}
	var searched, denied []string
	for _, t := range q.Terms {
		searched = append(append(searched, t.Field), t.Among...)
		if t.Not {
			denied = append(denied, t.Field)
		}
	}
	limit, rows := s.arg(q.Limit), s.arg(q.Rows)+"::boolean"
	// A header cannot vouch for the lack of a value in a field that its rows have of their own.
	headerHit := `(` + s.fits(q.Terms, `(fields -> #)`, `fields`) + `)
		and (row_fields is null or not ` + rows + ` and not row_fields && coalesce(` + s.arg(denied) + `::text[], '{}'))`
	rowHit := `message = c.message and place > greatest(c.after, 0) and ` + s.fits(q.Terms, `coalesce(fields -> #, h.fields -> #)`, `h.fields || fields`)
	return `
		select c.message, d.place, m.source, m.message_id, h.at, h.fields, d.fields
		from (
			select message, min(place) = 0 as whole, array_agg(place) as places,
				case when message = ` + s.arg(q.After.Number) + ` then ` + s.arg(q.After.Row) + `::integer else -1 end as after
			from crosswalk.index_terms where ` + s.entries(driver) + ` and message between ` + s.arg(first) + ` and ` + s.arg(last) + `
			group by message order by message ` + order + ` offset 0
		) c
		cross join lateral (
			select fields, at, row_fields, ` + headerHit + ` as hit
			from crosswalk.index_documents where message = c.message and place = 0 offset 0
		) h
		cross join lateral (
			select 0 as place, null::jsonb as fields where h.hit and c.after < 0
			union all (
				select place, fields from crosswalk.index_documents
				where not h.hit and c.whole and (` + rows + ` or h.row_fields && ` + s.arg(searched) + `::text[]) and ` + rowHit + `
				order by place limit ` + limit + `)
			union all (
				select place, fields from crosswalk.index_documents
				where not h.hit and not c.whole and place = any(c.places) and ` + rowHit + `
				order by place limit ` + limit + `)
		) d
		cross join lateral (select source, message_id from crosswalk.messages where id = c.message and d.place >= 0 offset 0) m
		order by c.message ` + order + `, d.place limit ` + limit, s.args
}

package caller

import (
	"context"
	"errors"
	"regexp"
)

// A record that leaves a list pulls those after it forward. One of them may cross into the page that has just been
// read, and would be in no page at all. So where pages can shift, each is read once more after the next.

// placeParameter finds the usual names by which a query or a body asks for a place in a list.
var placeParameter = regexp.MustCompile(`(?i)(^|[?&"]|%24|\$|%5B|\[)(page(_?(number|no))?|offset|skip|start(_?(at|index|position))?)(%5D|\])?("\s*:\s*"?|=)\d+(["&,}]|$)`)

// byPlace reports whether a call asks for a page by its number or offset.
func (p *Pages) byPlace(at Cursor, out *Call) bool {
	return p.CountsPages() || placeParameter.MatchString(at.URL+"&"+out.Query+"&"+out.Body)
}

// lookBack reads a page again. It returns nil if the system will not give it, as where a cursor is good only once.
func (p *Pages) lookBack(ctx context.Context, at Cursor) (*Reply, error) {
	again, err := p.Get(ctx, at)
	if _, theirs := errors.AsType[*Failure](err); theirs {
		return nil, nil //nolint:nilnil // The reader notes that it could not tell.
	}
	return &again.Reply, err
}

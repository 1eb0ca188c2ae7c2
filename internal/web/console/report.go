package console

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
)

// report is what a change has really come to, with the messages that have followed from it.
type report struct {
	*audit.Entry
	// Bulk is set for an action on messages.
	Bulk *messageops.Bulk
	// Trouble has the first of those that have failed or wait, and Failed, Waiting and Moving count them.
	Trouble                 []journal.Entry
	Failed, Waiting, Moving int
	// UnderWay means that it is worth looking again in a moment.
	UnderWay bool
}

// Tone colours it.
func (p *report) Tone() string {
	switch {
	case p.Failed > 0 || p.Bulk != nil && p.Bulk.Refused > 0 && p.Changed == 0:
		return "bad"
	case p.Waiting > 0 || len(p.Details.Left) > 0 || p.Bulk != nil && p.Bulk.Refused > 0:
		return "warn"
	case p.Moving > 0:
		return ""
	}
	return "good"
}

func (c *Console) reportOf(r *request, written string) (*report, error) {
	const listed, patience = 5, 20 * time.Second
	missing := fmt.Errorf("audit entry %s was %w", written, ops.ErrNotFound)
	id, err := strconv.ParseInt(written, 10, 63)
	if err != nil {
		return nil, missing
	}
	list, err := c.Ops.AuditPage(r.Context(), audit.Filter{}, id+1, 1)
	if err != nil || len(list.Entries) == 0 || list.Entries[0].ID != id {
		return nil, cmp.Or(err, missing)
	}
	p := &report{Entry: &list.Entries[0]}
	if !r.caller.Sees().Has(p.Details.Type) && (p.Details.Type != "" || p.Actor != r.caller.Name) {
		return nil, errNotYours
	}
	if p.Bulk, err = messageops.On(c.Ops).Bulk(r.Context(), id); p.Bulk != nil {
		// It was read later.
		p.Changed = p.Bulk.Changed
	} else if !errors.Is(err, ops.ErrNotFound) {
		return nil, err
	}
	followed, err := messageops.On(c.Ops).Followed(r.Context(), id)
	for _, m := range followed {
		switch m.Status {
		case status.Received:
			p.Moving++
			continue
		case status.Waiting:
			p.Waiting++
		default:
			p.Failed++
		}
		if len(p.Trouble) < listed && r.caller.Sees().Has(m.Type) {
			p.Trouble = append(p.Trouble, m)
		}
	}
	p.UnderWay = p.Bulk != nil && !p.Bulk.Finished || p.Moving > 0 && time.Since(p.At) < patience
	return p, err
}

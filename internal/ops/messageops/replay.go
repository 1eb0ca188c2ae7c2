package messageops

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/replay"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/text"
)

// ReplayedRecord is what a replay has made of one record.
type ReplayedRecord = replay.Result

// ReplayRequest selects the kept records that meet all its conditions.
type ReplayRequest struct {
	// Names and Filter select the records of which they select one message.
	Names           []string
	Filter          ops.Filter
	Mapping, Export string
	// All must be set to take every record, so that a name or filter that got lost does no harm.
	All bool
	// Through names a mapping to use from now on, instead of each record's own.
	Through string
	DryRun  bool
	// Backfill has the new messages applied in batches, without a workflow for each.
	Backfill bool
	// Seen is for StartReplay. Replay checks only its Status.
	Seen ops.Seen
	By   ops.Author
	// Each, if set, is told of every record that has changed or is refused.
	Each     func(*ReplayedRecord) error
	Warn     ops.Warn
	Progress ops.Progress
}

// Replayed is the result of Replay.
type Replayed struct {
	// Records is the sum of the three that follow it.
	Records   int `json:"records"`
	Unchanged int `json:"unchanged"`
	Changed   int `json:"changed"`
	Refused   int `json:"refused"`
	// These count the messages of the changed records.
	Replaced int `json:"replaced"`
	Followed int `json:"followed"`
	Added    int `json:"added"`
	Dropped  int `json:"dropped"`
	// Overtaken counts those among them that will not be applied.
	Overtaken int `json:"overtaken"`
	// Left counts the messages that would differ, and stay discarded or suspended.
	Left int `json:"left"`
	// Reports lists the first records that were refused, or have a message that is overtaken or dropped.
	Reports []ReplayedRecord `json:"reports,omitempty"`
	AuditID int64            `json:"audit_id,omitempty"`

	// Sent is for Wait.
	Sent *ops.Stored `json:"-"`
}

// Replay puts kept records through today's mappings, and stores the results that differ.
// If it is interrupted, the same request does the rest.
func (o *Ops) Replay(ctx context.Context, req ReplayRequest) (*Replayed, error) {
	run, terms, err := o.newReplay(ctx, &req)
	if err != nil {
		return nil, err
	}
	result := &Replayed{Sent: &ops.Stored{Backfill: req.Backfill}}
	if !req.DryRun {
		details := audit.Details{Selection: text.Clip(strings.Join(terms, " "), 4096)}
		if result.AuditID, err = audit.Record(ctx, o.Pool, req.By, "replay", details, ""); err != nil {
			return nil, err
		}
	}
	run.AuditID, run.Report = result.AuditID, func(r *ReplayedRecord) error { return result.add(&req, r) }
	if err := run.Run(ctx, req.Progress.Report); err != nil {
		req.Warn.Printf("Stopped after %d records. Run it again to go on.", result.Records)
		return nil, err
	}
	if result.Records == 0 {
		req.Warn.Printf("No kept record is selected. Only mapped records are kept, and only as long as their messages' bodies.")
	}
	if result.Left > 0 {
		req.Warn.Printf("Messages that were left as they are, since a person has discarded or suspended them: %d.", result.Left)
	}
	if req.Backfill && !req.DryRun {
		return result, backfill.Seal(ctx, o.Pool)
	}
	return result, nil
}

// newReplay checks a request. terms describes it for the audit trail.
func (o *Ops) newReplay(ctx context.Context, req *ReplayRequest) (_ *replay.Replay, terms []string, err error) {
	if err := o.checkReplay(req); err != nil {
		return nil, nil, err
	}
	run := &replay.Replay{
		Engine:    o.replayEngine(),
		Selection: journal.Selection{Mapping: req.Mapping, Export: req.Export},
		Through:   req.Through, DryRun: req.DryRun, Backfill: req.Backfill,
	}
	terms = ops.FilterTerms(req.Filter)
	if len(terms) > 0 {
		run.Filter = &req.Filter
	}
	names := slices.Clone(req.Names)
	for _, number := range req.Filter.Numbers {
		names = append(names, "#"+strconv.FormatInt(number, 10))
	}
	for _, name := range names {
		ids, err := o.recordsNamed(ctx, name, req.Mapping, req.Seen)
		if err != nil {
			return nil, nil, err
		}
		run.Selection.IDs = append(run.Selection.IDs, ids...)
	}
	terms = append(slices.Clone(req.Names), terms...)
	for _, flag := range [][2]string{{"mapping", req.Mapping}, {"export", req.Export}} {
		if flag[1] != "" {
			terms = append(terms, "--"+flag[0]+"="+flag[1])
		}
	}
	switch {
	case len(terms) == 0 && !req.All:
		return nil, nil, ops.Invalidf("name the messages, or give a filter, %s, %s or %s", ops.Field("mapping"), ops.Field("export"), ops.Field("all"))
	case len(terms) == 0:
		terms = []string{"--all"}
	}
	if req.Through != "" {
		terms = append(terms, "--through="+req.Through)
	}
	return run, terms, nil
}

func (o *Ops) checkReplay(req *ReplayRequest) error {
	if req.Filter.Queue != "" && req.Filter.Queue != queue.Messages {
		return ops.Invalidf("%s selects an application's items, which have no records", ops.Field("queue"))
	}
	if !ops.Storable(req.Mapping) || !ops.Storable(req.Export) {
		return ops.Invalidf("%s and %s must be text", ops.Field("mapping"), ops.Field("export"))
	}
	if err := o.Config.Agrees(strings.TrimSuffix("mappings."+cmp.Or(req.Through, req.Mapping), ".")); err != nil {
		return err
	}
	// With Through, a record's own mapping may be gone.
	name := cmp.Or(req.Through, req.Mapping)
	if _, ok := o.Config.Mappings[name]; !ok && name != "" {
		return ops.Invalidf("there is no mapping %q in the configuration, which has %v", name, slices.Sorted(maps.Keys(o.Config.Mappings)))
	}
	return ops.CheckFilter(req.Filter)
}

// recordsNamed takes a message's name, or a record's own.
func (o *Ops) recordsNamed(ctx context.Context, name, mapping string, seen ops.Seen) (ids []int64, err error) {
	e, err := o.Message(ctx, name)
	if errors.Is(err, ops.ErrNotFound) && ops.Storable(name) {
		byKey, keyErr := journal.RecordsByKey(ctx, o.Pool, intake.KeysOf(name))
		if keyErr != nil || len(byKey) > 0 {
			return slices.Collect(maps.Values(byKey)), keyErr
		}
	}
	if err != nil {
		return nil, err
	}
	if err := seen.CheckStatus(&e.Entry); err != nil {
		return nil, err
	}
	kept, err := journal.RecordsOf(ctx, o.Pool, e.Number)
	if err != nil {
		return nil, err
	}
	if len(kept) == 0 {
		return nil, ops.NotFoundf("no record is kept for %s: it did not come through a mapping, or retention has removed it", e.Name)
	}
	for i := range kept {
		if mapping != "" && kept[i].Mapping != mapping {
			return nil, ops.Invalidf("%s came through the mapping %s; to put it through another, use %s",
				e.Name, kept[i].Mapping, ops.Field("through"))
		}
		ids = append(ids, kept[i].ID)
	}
	return ids, nil
}

func (s *Replayed) add(req *ReplayRequest, r *ReplayedRecord) error {
	s.Records++
	s.Left += len(r.Left)
	report := ReplayedRecord{Record: r.Record, Mapping: r.Mapping, Error: r.Error}
	switch {
	case r.Error != "":
		s.Refused++
	case len(r.Changes) > 0:
		s.Changed++
	default:
		s.Unchanged++
		return nil
	}
	counts := map[replay.Action]*int{
		replay.Replace: &s.Replaced, replay.Follow: &s.Followed, replay.Add: &s.Added, replay.Drop: &s.Dropped,
	}
	for _, c := range r.Changes {
		*counts[c.Action]++
		if c.Overtaken != "" {
			s.Overtaken++
		}
		if c.Number != 0 && c.Note == "" && !req.DryRun {
			s.Sent.Add(c.Number)
		}
		if c.Overtaken != "" || c.Action == replay.Drop {
			c.Differences = nil
			report.Changes = append(report.Changes, c)
		}
	}
	if (report.Error != "" || len(report.Changes) > 0) && len(s.Reports) < ops.ListedRemarks {
		s.Reports = append(s.Reports, report)
	}
	if req.Each == nil {
		return nil
	}
	return req.Each(r)
}

package source

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/export"
	"github.com/crosswalk/crosswalk/internal/intake/runner"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// position is stored with each batch.
type position struct {
	Watermark watermark `json:"watermark,omitzero"`
	Settling  settling  `json:"settling,omitzero"`
	// Held counts the runs in a row that have left the watermark where it was, since their pages may have shifted.
	Held int `json:"held,omitzero"`
	// Completed is the start of the last complete run. Loaded means that a run has ended.
	Completed time.Time `json:"completed,omitzero"`
	Loaded    bool      `json:"loaded,omitzero"`
	// Columns has those of the last query.
	Columns []string `json:"columns,omitzero"`
	// Open is the run that has not ended.
	Open *progress `json:"open,omitzero"`
}

// progress is how far a run has got.
type progress struct {
	Run
	// Settings stands for those that it has begun under.
	Settings string `json:"settings"`
	Backfill bool   `json:"backfill,omitzero"`
	// Rereads means that it begins where the numbers have settled.
	Rereads bool `json:"rereads,omitzero"`
	// Numbered counts its records, also those that a query has given twice. Pages counts those that are stored.
	Numbered int           `json:"numbered,omitzero"`
	Pages    int           `json:"pages,omitzero"`
	Cursor   caller.Cursor `json:"cursor,omitzero"`
	// Read means that nothing is left to fetch.
	Read bool `json:"read,omitzero"`
	// Shifted means that the pages have shifted, or that the run could not tell.
	Shifted bool `json:"shifted,omitzero"`
	// Unsound says why a complete run may not take anything for missing.
	Unsound string `json:"unsound,omitzero"`
	Stamps  stamps `json:"stamps,omitzero"`
}

// run is one attempt at a run.
type run struct {
	*progress
	source   *Source
	by       *runner.Run
	position position
	resumed  bool
	// since is $since.
	since  jq.Value
	mapper *intake.Mapper
	export *export.Export
	// tx is that of the batch in hand, and stored has what that has taken in.
	tx     pgx.Tx
	stored intake.Counts
}

// Run is one as operators see it.
type Run struct {
	// ID is the export id of its records.
	ID       string     `json:"id"`
	Began    time.Time  `json:"began"`
	Ended    *time.Time `json:"ended"`
	Complete bool       `json:"complete"`
	Counts
	Problem string `json:"problem,omitempty"`
	// Cause is as much of that as holds no value of any record.
	Cause string `json:"-"`
}

// Counts is what a run has done. All but Messages count records.
type Counts struct {
	Records   int `json:"records"`
	Unchanged int `json:"unchanged"`
	Messages  int `json:"messages"`
	Refused   int `json:"refused"`
	Files     int `json:"files,omitempty"`
	// Lacking counts those that a later complete run has yet to confirm as missing.
	Lacking int `json:"lacking,omitempty"`
	Missing int `json:"missing,omitempty"`
	Deleted int `json:"deleted,omitempty"`
}

func (s *Source) settings() string {
	node := s.config.Source().At("sources", s.Name)
	return hex.EncodeToString(node.RulesDigest())
}

func (s *Source) begin(ctx context.Context, by *runner.Run, stored json.RawMessage) (*run, error) {
	r := &run{source: s, by: by}
	if stored != nil {
		if err := json.Unmarshal(stored, &r.position); err != nil {
			return nil, err
		}
	}
	p := &r.position
	r.resumed = p.Open != nil && p.Open.Settings == s.settings() && (p.Open.Complete || !s.Wish.Complete)
	if !r.resumed {
		due := s.Complete != nil && time.Since(p.Completed) >= time.Duration(s.Complete.Every)
		p.Open = &progress{Settings: s.settings(), Backfill: !p.Loaded, Rereads: p.Settling.due(s.Overlap), Run: Run{
			ID: time.Now().UTC().Format("20060102T150405.000Z-") + uuid.NewString()[:4], Began: time.Now(),
			Complete: due || s.Wish.Complete,
		}}
	}
	r.progress = p.Open
	r.Problem, r.Backfill = "", r.Backfill || s.Wish.Backfill
	from := p.Watermark
	if r.Rereads {
		from = p.Settling.Settled
	}
	if !r.Complete {
		r.since = from.since(s.Overlap, s.config.Mappings[s.Mapping].TimeZone.Location())
	}
	// A run that has stored nothing begins afresh, so that it does not go by a start that is long past.
	if r.resumed && r.Numbered == 0 {
		r.Began, r.resumed = time.Now(), false
	}
	return r, r.commit(ctx, func(pgx.Tx) error { return nil })
}

// commit stores the position together with what fn writes.
func (r *run) commit(ctx context.Context, fn func(pgx.Tx) error) error {
	r.stored = intake.Counts{}
	err := pg.InTx(ctx, r.by.Pool, func(tx pgx.Tx) error {
		r.tx = tx
		defer func() { r.tx = nil }()
		return r.by.Storing(ctx, tx, func() (json.RawMessage, error) {
			if err := fn(tx); err != nil {
				return nil, err
			}
			position, err := json.Marshal(r.position)
			return position, cmp.Or(err, r.save(ctx, tx, r.source.Name))
		})
	})
	if err == nil {
		r.by.Stored(r.by.Way, r.stored)
	}
	return err
}

// finish ends the run, or notes why it has stopped. It returns an outage as it is.
func (r *run) finish(ctx context.Context, err error) error {
	if err == nil && r.export != nil {
		err = r.finishExport(ctx)
	}
	if errors.Is(err, export.ErrOvertaken) || errors.Is(err, export.ErrOutdated) {
		err, r.Settings = caller.Failf("another complete export of the mapping %s has begun since this run", r.source.Mapping), ""
	}
	failure := atFault(err)
	if err != nil && failure == nil {
		return err
	}
	return r.commit(ctx, func(tx pgx.Tx) error {
		if r.Backfill && r.Messages > 0 {
			if err := backfill.Seal(ctx, tx); err != nil {
				return err
			}
		}
		if failure != nil {
			r.Problem, r.Cause = text.Clip(failure.Error(), 2000), failure.Cause
			return nil //nolint:nilerr // It is recorded.
		}
		r.Ended, r.Problem, r.Cause = new(time.Now()), r.Unsound, r.Unsound
		r.advance()
		return caughtUp(ctx, tx, r.source.Name, &r.Run, r.position.Watermark.String())
	})
}

// mostHeld bounds how often the same stretch is read again.
const mostHeld = 3

// advance moves the watermark. A record that changes while pages are read can push another past the reader, so that
// stretch is read again.
func (r *run) advance() {
	p := &r.position
	p.Open, p.Loaded = nil, true
	if r.Complete {
		p.Completed = r.Began
	}
	if (r.Shifted || r.Pages > 1 && r.Stamps.Moved) && p.Held < mostHeld {
		p.Held++
		return
	}
	p.Watermark, p.Held = p.Watermark.or(r.Stamps.Highest), 0
	p.Settling.follow(p.Watermark, r.Rereads)
}

// limit returns the most records that a complete run may lack.
func limit(c *config.Complete) export.Limit {
	l, _ := export.ParseLimit(cmp.Or(string(c.MaxMissing), export.DefaultLimit)) // Reading the file has checked it.
	return l
}

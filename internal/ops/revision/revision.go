// Package revision keeps the configuration in force. docs/operate/configuring.md has the rules.
//
// It is the revision with the highest number. A pg.Fence keeps a transaction under any other from committing.
package revision

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/schema"
)

// Entry says who put a revision in force, and when.
type Entry struct {
	Number int       `json:"number"`
	At     time.Time `json:"at"`
	Actor  string    `json:"actor"`
	Why    string    `json:"why"`
	// Applied means that a person has applied it. Otherwise a worker has started with it.
	Applied  bool   `json:"applied"`
	FileName string `json:"file"`
}

// List streams them, newest first.
func List(ctx context.Context, db pg.DB, emit func(Entry) error) error {
	return pg.Each(ctx, db, emit, `select number, at, actor, why, applied, file_name from crosswalk.revisions order by number desc`)
}

// Get returns a revision or, for 0, the one in force. It returns nil if there is none.
func Get(ctx context.Context, db pg.DB, number int) (*config.Revision, error) {
	return pg.First[config.Revision](ctx, db, `
		select number, file_name, system_id, content, pinned from crosswalk.revisions
		where $1::integer in (0, number) order by number desc limit 1`, number)
}

// InForce returns the one in force, or nil.
func InForce(ctx context.Context, db pg.DB) (*config.Revision, error) { return Get(ctx, db, 0) }

// Number returns that of the one in force, or 0.
func Number(ctx context.Context, db pg.DB) (number int, err error) {
	err = db.QueryRow(ctx, `select coalesce(max(number), 0) from crosswalk.revisions`).Scan(&number)
	return number, err
}

// Fence returns that of a program which works by a configuration.
func Fence(cfg *config.Config) *pg.Fence {
	return &pg.Fence{Schema: schema.Version(), Revision: cfg.Revision}
}

// Follow returns the configuration that a program works by which puts none in force. Its Unlike has the rules in which the
// program's own file differs.
func Follow(ctx context.Context, db pg.DB, own *config.Config) (*config.Config, error) {
	r, err := InForce(ctx, db)
	if r == nil {
		return own, err
	}
	own = withSystemID(own, r)
	if !own.HasFile() && own.SystemID != r.SystemID {
		return nil, fmt.Errorf("CROSSWALK_SYSTEM_ID is %s here, and %s in the configuration in force; unset it", own.SystemID, r.SystemID)
	}
	cfg, err := own.Follow(r)
	if err != nil || !own.HasFile() {
		return cfg, err
	}
	for _, change := range own.Changes(r) {
		if !change.Own {
			cfg.Unlike = append(cfg.Unlike, change)
		}
	}
	return cfg, nil
}

// withSystemID gives a program that names none the system id that is in force.
func withSystemID(own *config.Config, inForce *config.Revision) *config.Config {
	if inForce == nil || own.SystemID != config.DefaultSystemID {
		return own
	}
	c := *own
	c.SystemID = inForce.SystemID
	return &c
}

// past is what the revisions say of a file.
type past struct {
	// Newest is the last revision that has it, or 0.
	Newest int
	// Overruled means that a person has applied another since.
	Overruled bool
}

// pastOf goes by the rules alone, unless those are in force. So an address that differs cannot bring old rules back.
func pastOf(ctx context.Context, db pg.DB, own *config.Config, inForce *config.Revision) (past, error) {
	public, _ := own.Source().Public()
	column, digest := "rules_digest", public.RulesDigest()
	if own.HasRulesOf(inForce) && own.SystemID == inForce.SystemID {
		column, digest = "digest", public.Digest()
	}
	p, err := pg.First[past](ctx, db, `
		select n, n > 0 and exists (select from crosswalk.revisions where number > n and applied)
		from (select coalesce(max(number), 0) as n from crosswalk.revisions where `+column+` = $1 and system_id = $2) last`,
		digest, own.SystemID)
	if err != nil {
		return past{}, err
	}
	return *p, nil
}

// WasInForce reports whether a program's own file has the rules of some revision.
func WasInForce(ctx context.Context, db pg.DB, own *config.Config) (bool, error) {
	r, err := InForce(ctx, db)
	if r == nil {
		return false, err
	}
	p, err := pastOf(ctx, db, withSystemID(own, r), r)
	return p.Newest > 0, err
}

// ErrRefused marks the reasons why a file is not put in force.
var ErrRefused = errors.New("the configuration in force stays as it is")

func refuse(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w\n%w", cause, ErrRefused)
}

func same(own *config.Config, r *config.Revision) bool {
	public, _ := own.Source().Public()
	return r != nil && own.SystemID == r.SystemID && bytes.Equal(public.Digest(), r.Content.Digest())
}

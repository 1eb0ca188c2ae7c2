package revision

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/ops/watches"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Proposal is a file that is to be put in force.
type Proposal struct {
	Own *config.Config
	By  audit.Author
	// InGo has the handlers of a program's own, if they are known.
	InGo *handler.Registry
	// Move, if it is set, takes the objects along where a type goes from documents to a table, or back.
	Move func(tx pgx.Tx, own *config.Config, inForce *config.Revision) error
}

// Start puts a starting worker's file in force, unless a person has applied a later one. It then returns the
// number that the file had. check says whether the worker can work by the file.
func Start(ctx context.Context, pool *pgxpool.Pool, p Proposal, check func() error) (earlier int, err error) {
	needed := func(db pg.DB, own *config.Config, inForce *config.Revision) (bool, error) {
		if earlier = 0; inForce == nil || same(own, inForce) {
			return inForce == nil, nil
		}
		was, err := pastOf(ctx, db, own, inForce)
		if was.Overruled {
			earlier = was.Newest
		}
		return !was.Overruled, err
	}
	inForce, err := InForce(ctx, pool)
	if err != nil {
		return 0, err
	}
	if isNew, err := needed(pool, withSystemID(p.Own, inForce), inForce); err != nil || !isNew {
		return earlier, err
	}
	if err := check(); err != nil {
		return 0, err
	}
	_, err = p.put(ctx, pool, false, needed)
	return earlier, err
}

// Apply puts a file in force for a person, and returns its number, or 0 if there was nothing to do.
func Apply(ctx context.Context, pool *pgxpool.Pool, p Proposal) (int, error) {
	_, withheld := p.Own.Source().Public()
	return p.put(ctx, pool, true, func(db pg.DB, own *config.Config, inForce *config.Revision) (needed bool, err error) {
		// A secret that is written out may have changed, and a new revision has the workers read it again.
		if !same(own, inForce) || len(withheld) > 0 {
			return true, nil
		}
		err = db.QueryRow(ctx, `select not applied from crosswalk.revisions where number = $1`, inForce.Number).Scan(&needed)
		return needed, err
	})
}

type need func(db pg.DB, own *config.Config, inForce *config.Revision) (bool, error)

func (p Proposal) put(ctx context.Context, pool *pgxpool.Pool, applied bool, needed need) (number int, err error) {
	for tries := 1; ; tries++ {
		err = pg.InTx(pg.Fenced(ctx, nil), pool, func(tx pgx.Tx) (err error) {
			number, err = p.putIn(ctx, tx, applied, needed)
			return err
		})
		if !errors.Is(err, errBusy) || tries == 15 {
			return number, err
		}
	}
}

var errBusy = errors.New("a commit or a table that the change must wait for stays locked; try again later")

func (p Proposal) putIn(ctx context.Context, tx pgx.Tx, applied bool, needed need) (number int, _ error) {
	if err := pg.Lock(ctx, tx, "propose a revision"); err != nil {
		return 0, err
	}
	inForce, err := InForce(ctx, tx)
	if err != nil {
		return 0, err
	}
	own := withSystemID(p.Own, inForce)
	if needed, err := needed(tx, own, inForce); err != nil || !needed {
		return 0, err
	}
	if err := repair.AdoptFormsIn(ctx, tx, own.Forms()); err != nil {
		return 0, err
	}
	if err := identity.CheckForms(ctx, tx, own.Forms()); err != nil {
		return 0, refuse(err)
	}
	err = p.prepare(ctx, tx, own, inForce)
	if code := pg.Code(err); code == pg.LockNotAvailable || code == pg.Deadlock {
		return 0, errBusy
	}
	if err != nil {
		return 0, err
	}
	r := Next(own, inForce, applied)
	_, err = tx.Exec(ctx, `
		insert into crosswalk.revisions (number, actor, why, applied, file_name, system_id, content, pinned, digest, rules_digest)
		values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`, r.Number, text.Clip(p.By.Actor, 256), text.Clip(p.By.Why, 4096), applied,
		r.FileName, r.SystemID, r.Content, r.Pinned, r.Content.Digest(), r.Content.RulesDigest())
	return r.Number, err
}

// prepare makes the database fit for a new revision, and keeps all else from committing until the transaction ends.
func (p Proposal) prepare(ctx context.Context, tx pgx.Tx, own *config.Config, inForce *config.Revision) error {
	// This waits for the tables' writers, and so comes while they can still commit.
	if err := watches.Add(ctx, tx, own); err != nil {
		return err
	}
	// Commits wait from here on, so no object comes to stand where the check has found none.
	return pg.WithLockTimeout(ctx, tx, time.Second, func() error {
		if err := pg.LockAll(ctx, tx, nil, []int64{pg.RevisionLock}); err != nil {
			return err
		}
		if p.Move != nil {
			if err := p.Move(tx, own, inForce); err != nil {
				return err
			}
		}
		return CheckStranding(ctx, tx, own, inForce, p.InGo, false)
	})
}

// Next returns the revision that a file would become.
func Next(own *config.Config, inForce *config.Revision, applied bool) *config.Revision {
	own = withSystemID(own, inForce)
	public, _ := own.Source().Public()
	r := &config.Revision{Number: 1, FileName: own.Config, SystemID: own.SystemID, Content: public, Pinned: []string{}}
	if inForce == nil {
		return r
	}
	r.Number, r.Pinned = inForce.Number+1, append(r.Pinned, inForce.Pinned...)
	for _, change := range own.Changes(inForce) {
		r.Pinned = slices.DeleteFunc(r.Pinned, func(path string) bool { return len(config.Touching([]config.Change{change}, path)) > 0 })
		if applied && change.Own {
			r.Pinned = append(r.Pinned, change.Path)
		}
	}
	return r
}

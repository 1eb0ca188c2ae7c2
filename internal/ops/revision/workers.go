package revision

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Beat is how often a worker reports.
const Beat = 5 * time.Second

const alive = `seen_at > now() - interval '20 seconds'`

// Worker is one that is running.
type Worker struct {
	Name string `json:"name"`
	// Revision is the one that it works by, or has last worked by.
	Revision int `json:"revision"`
	// Problem says why it cannot follow the one in force. It then takes no work.
	Problem string `json:"problem,omitempty"`
}

// Workers lists those that have reported lately.
func Workers(ctx context.Context, db pg.DB) ([]Worker, error) {
	return pg.All[Worker](ctx, db, `select name, revision, problem from crosswalk.workers where `+alive+` order by name, id`)
}

// Report says that a worker is there, and forgets those that have long been silent.
func Report(ctx context.Context, db pg.DB, id string, w Worker) error {
	_, err := db.Exec(ctx, `
		with gone as (
			delete from crosswalk.workers where id in (
				select id from crosswalk.workers where seen_at < now() - interval '1 hour' and id <> $1 for update skip locked))
		insert into crosswalk.workers (id, name, seen_at, revision, problem) values ($1, $2, now(), $3, $4)
		on conflict (id) do update set seen_at = now(), revision = $3, problem = $4`, id, w.Name, w.Revision, w.Problem)
	return err
}

// Leave says that a worker has stopped.
func Leave(ctx context.Context, db pg.DB, id string) error {
	_, err := db.Exec(ctx, `delete from crosswalk.workers where id = $1`, id)
	return err
}

// News is what a worker has to act on.
type News struct {
	Schema, InForce int
	// Trial, unless it is empty, is a revision that it is asked to try.
	Trial string
}

// Ask returns a worker's.
func Ask(ctx context.Context, db pg.DB, id string) (n News, err error) {
	err = db.QueryRow(ctx, `
		select version, (select coalesce(max(number), 0) from crosswalk.revisions),
			coalesce((select trial from crosswalk.workers where id = $1 and verdict is null), '')
		from crosswalk.schema_version`, id).Scan(&n.Schema, &n.InForce, &n.Trial)
	return n, err
}

// Answer runs a trial, and stores what it finds.
func Answer(ctx context.Context, db pg.DB, id, trial string, try func(*config.Revision) error) error {
	var r config.Revision
	if err := json.Unmarshal([]byte(trial), &r); err != nil { //nolint:musttag // Only programs of one release exchange it.
		return err
	}
	verdict := ""
	if err := try(&r); err != nil {
		verdict = err.Error()
	}
	_, err := db.Exec(ctx, `update crosswalk.workers set verdict = $3 where id = $1 and trial = $2`, id, trial, verdict)
	return err
}

// Try asks the workers whether they could follow a revision, since only each knows its own secrets. It refuses one that
// none of them could, and otherwise returns those that could not.
func Try(ctx context.Context, db pg.DB, r *config.Revision) (unable []Worker, _ error) {
	trial, err := json.Marshal(r) //nolint:musttag // Only programs of one release exchange it.
	if err != nil {
		return nil, err
	}
	if _, err := db.Exec(ctx, `update crosswalk.workers set trial = $1, verdict = null where `+alive, string(trial)); err != nil {
		return nil, err
	}
	type answer struct {
		Worker
		Given bool
	}
	able, until := 0, time.Now().Add(Beat)
	err = loop.Poll(ctx, 50*time.Millisecond, func() (bool, error) {
		answers, err := pg.All[answer](ctx, db, `
			select name, revision, coalesce(verdict, ''), verdict is not null from crosswalk.workers
			where trial = $1 and `+alive+` order by name, id`, string(trial))
		able, unable = 0, nil
		for _, a := range answers {
			if a.Problem != "" {
				unable = append(unable, a.Worker)
			} else if a.Given {
				able++
			}
		}
		return able+len(unable) == len(answers) || time.Now().After(until), err
	})
	if err != nil || able > 0 {
		return unable, err
	}
	for _, w := range unable {
		err = errors.Join(err, fmt.Errorf("the worker %s could not follow: %s", w.Name, w.Problem))
	}
	return nil, refuse(err)
}

package app

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/loop"
)

const (
	// idleEvery is how often a loop runs that nothing has notified. It is a safety net, and little depends on it.
	idleEvery = 30 * time.Second
	// askLimit bounds a question that is asked again and again.
	askLimit = 10 * time.Second
)

// withProbe adds a loop that asks one question for all the others, and notifies those that have work. An idle worker does little else.
func (g *generation) withProbe(loops []loop.Loop) []loop.Loop {
	var questions []string
	var notifiers []loop.Notifier
	for i := range loops {
		l := &loops[i]
		if l.Every = cmp.Or(l.Every, idleEvery); l.Notifier == nil {
			l.Notifier = loop.NewNotifier()
		}
		for _, look := range l.Looks {
			questions, notifiers = append(questions, `coalesce((select true `+look+` limit 1), false)`), append(notifiers, l.Notifier)
		}
	}
	probe := func(ctx context.Context) (more bool, err error) {
		// The statement is planned each time, since a plan for empty tables would scan them once they are full.
		var found []bool
		err = g.pool.QueryRow(ctx, `select array[`+strings.Join(questions, ", ")+`]`, pgx.QueryExecModeExec).Scan(&found)
		for i, has := range found {
			if has {
				notifiers[i].Notify()
			}
		}
		return false, err
	}
	return append(loops, loop.Loop{Name: "look for work", Every: 100 * time.Millisecond, Limit: askLimit, Pass: probe})
}

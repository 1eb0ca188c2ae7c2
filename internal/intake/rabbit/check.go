package rabbit

import (
	"context"
	"errors"
	"fmt"

	"github.com/crosswalk/crosswalk/internal/intake/runner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Check implements runner.Backend.
func (q *queue) Check(ctx context.Context, run *runner.Run) error {
	c, err := q.connect()
	if err != nil {
		return err
	}
	defer c.close()
	consumers, err := c.consumers()
	if err != nil {
		return err
	}
	if err := c.mayRead(); err != nil {
		return err
	}
	if run.Pool == nil {
		return nil
	}
	s, err := run.Standing(ctx, q.broker.Queue)
	switch {
	case pg.Code(err) == pg.UndefinedTable:
		// The database has yet to be migrated, so it cannot say whose the consumer is.
		return nil
	case err != nil:
		return err
	case consumers > 0 && !s.Read:
		return q.foreignConsumer()
	case s.Problem != "":
		return errors.Join(q.sharedWith(consumers), fmt.Errorf("a worker has just failed to read it: %s", s.Problem))
	}
	return q.sharedWith(consumers)
}

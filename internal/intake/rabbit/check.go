package rabbit

import (
	"context"
	"errors"
	"fmt"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// Check says what keeps the queue from being read, and takes no message. It needs no Pool.
func (in *Intake) Check(ctx context.Context) error {
	c, err := in.connect()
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
	pool, err := pg.Open(ctx, in.config.DatabaseURL, 1)
	if err != nil {
		return nil //nolint:nilerr // PostgreSQL has a check of its own.
	}
	defer pool.Close()
	s, err := in.standing(ctx, pool)
	switch {
	case pg.Code(err) == pg.UndefinedTable:
		// The database has yet to be migrated, so it cannot say whose the consumer is.
		return nil
	case err != nil:
		return err
	case consumers > 0 && !s.Read:
		return in.foreignConsumer()
	case s.Problem != "":
		return errors.Join(in.sharedWith(consumers), fmt.Errorf("a worker has just failed to read it: %s", s.Problem))
	}
	return in.sharedWith(consumers)
}

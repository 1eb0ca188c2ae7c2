package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// eraseOne takes turns between two databases whose objects differ a hundredfold in number: 10,000 and 1,000,000 at the
// default --bulk. Each erasure takes a customer with two identifiers, two messages, and two orders that refer to it.
func eraseOne(ctx context.Context, l *lab) error {
	return l.withCrosswalk(ctx, func(small running) error {
		return l.withCrosswalk(ctx, func(large running) error {
			// Three of four messages make an object.
			loads := map[running]load{small: newLoad("", l.bulk*2/3), large: newLoad("", l.bulk*200/3)}
			names := map[running]string{small: "erasure", large: "erasure, 100 times the objects"}
			for r, load := range loads {
				if err := r.fillAndSettle(ctx, load); err != nil {
					return err
				}
			}
			for round := range min(3*l.rounds, loads[small].customers) {
				for _, r := range []running{small, large} {
					took, err := r.erase(ctx, loads[r].id(round))
					if err != nil {
						return err
					}
					l.figures.add(names[r], "ms", 1000*took.Seconds())
				}
			}
			return nil
		})
	})
}

func (r running) fillAndSettle(ctx context.Context, l load) error {
	if _, _, err := r.start(ctx, []string{"backfill", "--wait"}, l.parents(), l.children()); err != nil {
		return err
	}
	err := r.until(ctx, time.Second, `not exists (select from crosswalk.index_sync) and not exists (select from crosswalk.new_events)`)
	if err != nil {
		return err
	}
	_, err = r.pool.Exec(ctx, `vacuum analyze`)
	return err
}

// erase times the command until PostgreSQL is clean. What Temporal then takes does not depend on the database's size.
func (r running) erase(ctx context.Context, customer string) (time.Duration, error) {
	//nolint:gosec // Our own program.
	cmd := exec.CommandContext(ctx, r.program("starter"), "erase", "customer", "CRM", customer, "--no-wait")
	cmd.Env = append(os.Environ(), r.variables()...)
	began := time.Now()
	out, err := cmd.CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte("objects chosen again: 2")) {
		return 0, errors.Join(err, fmt.Errorf("the erasure has not reached both orders:\n%s", out))
	}
	return time.Since(began), nil
}

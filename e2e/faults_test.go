//go:build !race

package e2e

import (
	"context"
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

var (
	faultCount   = flag.Int("faults", 13, "how many faults TestFaults causes; the 15th to the 17th take minutes")
	faultLoad    = flag.Int("messages", 400, "about how many messages TestFaults sends, without their duplicates")
	faultSeed    = flag.Uint64("seed", 1, "the seed of TestFaults' load and faults")
	faultWithout = flag.String("without", "", "a guard for TestFaults to turn off, which must fail it")
)

// settle waits for a count to be at most n, for as long as it keeps changing.
func (c *chaos) settle(n int, from string) {
	c.t.Helper()
	for left := c.Count(from); left > n; {
		before := left
		eventuallyWithin(c.t, 3*process.Patience, "there is a change in "+from, func() bool { left = c.Count(from); return left != before })
	}
}

// rest waits for the load to come to rest, with no operator's help but a retry of what was terminated. It counts those.
func (c *chaos) rest() (retried int) {
	c.t.Helper()
	state := func() string { return c.Texts(`select concat(count(*), max(updated_at)) from crosswalk.items`)[0] }
	terminated := func() int { return c.Count(`crosswalk.items where status = 'terminated'`) }
	rests := func() bool {
		return c.Count(`crosswalk.items where status <> 'failed' and (status <> 'waiting' or external_id not like '%/orphan%')`) == 0 &&
			!slices.ContainsFunc(c.Texts(`select external_id from crosswalk.items where active`), func(name string) bool { return !c.hasOpenRun(name) })
	}
	for !rests() {
		before := state()
		eventuallyWithin(c.t, 3*process.Patience, "the queue moves", func() bool { return state() != before || terminated() > 0 || rests() })
		if n := terminated(); n > 0 {
			c.starter("retry", "--status", "terminated")
			retried += n
		}
	}
	return retried
}

func (c *chaos) hasOpenRun(name string) bool {
	ctx, cancel := context.WithTimeout(c.t.Context(), 5*time.Second)
	defer cancel()
	run, err := c.temporal.CurrentRun(ctx, c.workflowID(name))
	return err == nil && run.Open()
}

func TestFaultsLoseNothingAndDoubleNothing(t *testing.T) {
	t.Parallel()
	c := newChaos(t)
	if *faultWithout != "" {
		require.Contains(t, testkit.Guards, *faultWithout)
		c.Exec(testkit.Guards[*faultWithout])
	}
	load := testkit.NewLoad(c.random, *faultLoad)
	// The kinds that take minutes come once in a run.
	const quickKinds = 14
	faults := c.kinds()
	for len(faults) < *faultCount {
		faults = append(faults, c.kinds()[:quickKinds]...)
	}
	faults = faults[:*faultCount]
	c.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })

	began, caused, features := time.Now(), map[string]int{}, c.startFeatures()
	for i, f := range faults {
		part := load.Lines[i*len(load.Lines)/len(faults) : (i+1)*len(load.Lines)/len(faults)]
		if i%5 == 4 {
			c.Load(part...)
			require.NoError(t, backfill.Seal(t.Context(), c.Pool))
		} else {
			c.Accept(part...)
		}
		// Each fault strikes while messages are on their way.
		c.settle(len(part)/2, `crosswalk.items where status = 'received' and type in ('customer', 'order')`)
		// Every other fault strikes early in a round, which a feature with short ones would otherwise never meet.
		if i%2 == 0 {
			features.askForRound()
			time.Sleep(time.Duration(1+c.random.IntN(60)) * time.Millisecond) // This places the fault, and waits for nothing.
		}
		t.Logf("%s: %s, during %s", time.Since(began).Round(time.Second), f.name, features.strike())
		f.cause()
		caused[f.name]++
	}

	features.finish()
	t.Logf("%s: the last rounds have ended", time.Since(began).Round(time.Second))
	retried := c.rest()
	c.settle(0, `(select from crosswalk.index_sync union all select from crosswalk.new_events) work`)
	load.Messages += c.added
	load.Beside = features.types()
	// A handler whose connection goes silent cannot be told from one that hangs, and loses an attempt.
	load.Retries = min(caused["strand the connections to PostgreSQL"], 1)
	assert.Empty(t, c.Violations(load))
	features.check(t)
	t.Logf("%d messages and %d duplicates in %s, with these faults: %v. %d were retried after a terminate, and %d went in batches.",
		load.Messages, len(load.Lines)+c.added-load.Messages, time.Since(began).Round(time.Second), caused, retried,
		inBatches(&c.Store, "customer", "order"))
	t.Logf("In the end, with the features' messages: %s", c.starter("status"))
}

func TestUnfinishedMessagesStartAgainWhenTemporalLosesItsData(t *testing.T) {
	t.Parallel()
	c := newChaos(t)
	c.Accept("S/order order O:1 customer>customer/C:1")
	c.until("waiting", "S/order")
	c.kinds()[slices.IndexFunc(c.kinds(), func(f fault) bool { return f.name == "lose Temporal's data" })].cause()
	c.Accept("S/other order O:2")
	eventually(t, "the order has a workflow again", func() bool { return c.hasOpenRun("S/order") })
	c.Accept("S/customer customer C:1")
	c.until("done", "S/order", "S/other")
}

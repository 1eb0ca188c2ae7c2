//go:build !race

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crosswalk/crosswalk/internal/testkit"
)

// ledger is an API that lists its entries, whose ids are their places.
type ledger struct {
	*httptest.Server
	mu      sync.Mutex
	amounts []int
}

func newLedger(t *testing.T) *ledger {
	t.Helper()
	l := &ledger{}
	l.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		l.mu.Lock()
		defer l.mu.Unlock()
		var entries []string
		for id, amount := range l.amounts {
			entries = append(entries, fmt.Sprintf(`{"id": "e%d", "amount": %d}`, id, amount))
		}
		_, _ = fmt.Fprintf(w, "[%s]", strings.Join(entries, ","))
	}))
	t.Cleanup(l.Close)
	return l
}

// fetching adds an entry to the ledger and changes an older one. Each change must make one message, however often a run is repeated.
func (c *chaos) fetching() feature {
	l, random := c.ledger, rand.New(rand.NewPCG(*faultSeed, 3))
	round := func(ctx context.Context, n int) error {
		l.mu.Lock()
		if l.amounts = append(l.amounts, n); n > 0 {
			l.amounts[random.IntN(n)] = -n
		}
		l.mu.Unlock()
		// The first may only join a run that was under way.
		for range 2 {
			if err := c.command(ctx, "", "sources", "run", "ledger", "--wait"); err != nil {
				return err
			}
		}
		return c.applied(ctx, "entry")
	}
	check := func(t *testing.T, s *testkit.Store, rounds int) {
		assert.Equal(t, 2*rounds-1, sentOf(s, "entry"))
		assert.Equal(t, rounds, liveOf(s, "entry"))
		for id, amount := range l.amounts {
			assert.JSONEq(t, fmt.Sprintf(`{"amount": %d}`, amount), string(s.Object("entry", fmt.Sprint("LEDGER:e", id)).Data), "entry %d", id)
		}
	}
	return feature{name: "source", types: []string{"entry"}, round: round, check: check}
}

package testkit

import (
	"context"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// Outside is something that a back end of the runner reads.
type Outside struct {
	// Put adds bodies, in order.
	Put func(bodies ...string)
	// Start starts a reader, with no mapping.
	Start func() (stop func())
}

// ReadsInOrder is the suite that every back end passes: it goes on where it stopped, and loses and repeats nothing.
func (s *Store) ReadsInOrder(o Outside) {
	s.T.Helper()
	var want []string
	put := func(n int) {
		var bodies []string
		for range n {
			want = append(want, strconv.Itoa(len(want)))
			bodies = append(bodies, `{"Source":"SUITE","Type":"t","Id":[{"SystemID":"A","EntityID":1}],"Data":{"n":`+want[len(want)-1]+`}}`)
		}
		o.Put(bodies...)
	}
	stored := func() []string {
		return s.Texts(`select data ->> 'n' from crosswalk.bodies join crosswalk.messages using (id) where source = 'SUITE' order by id`)
	}
	until := func(holds func() bool) {
		ctx, cancel := context.WithTimeout(s.T.Context(), process.Patience)
		defer cancel()
		require.NoError(s.T, loop.Poll(ctx, 20*time.Millisecond, func() (bool, error) { return holds(), nil }))
	}
	await := func(n int) { until(func() bool { return len(stored()) >= n }) }
	put(20)
	stop := o.Start()
	await(20)

	// It is stopped with a batch that it has read and could not store.
	unlock := s.LockTable("crosswalk.messages")
	put(300)
	until(func() bool {
		return s.Count(`pg_locks where not granted and relation = 'crosswalk.messages'::regclass`) > 0
	})
	stop()
	unlock()
	put(20)

	first, second := o.Start(), o.Start()
	await(len(want))
	first()
	put(20)
	await(len(want))
	second()
	require.Equal(s.T, want, stored())
}

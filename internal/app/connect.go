package app

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"

	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
)

// pool is for Run's own goroutine. Others use their generation's.
func (s *Service) pool() *pgxpool.Pool { return s.pools[len(s.pools)-1] }

// openDatabase migrates the user's pool, or one of the worker's own.
func (s *Service) openDatabase(ctx context.Context, need int) error {
	if err := s.checkLentPool(need); err != nil {
		return err
	}
	pool, _, err := setup.Database(ctx, s.Config, s.LentPool, need)
	if err != nil {
		return err
	}
	s.pools, s.poolSize = append(s.pools, pool), need
	if err := pg.CheckEncoding(ctx, pool); err != nil {
		s.Log.Warn("the database cannot hold all text", "error", err)
	}
	return nil
}

// checkLentPool refuses one in which steps and loops would run into their time limits, which would look like an outage.
func (s *Service) checkLentPool(need int) error {
	if s.LentPool != nil && int(s.LentPool.Stat().MaxConns()) < need {
		return fmt.Errorf("the pool allows %d connections, and this worker needs %d; "+
			"raise its MaxConns, or lower Concurrency", s.LentPool.Stat().MaxConns(), need)
	}
	return nil
}

// widenPool opens another, since a pool cannot grow.
func (s *Service) widenPool(ctx context.Context, need int) error {
	if s.LentPool != nil || need <= s.poolSize {
		return nil
	}
	wider, err := pg.Open(ctx, s.Config.DatabaseURL, need)
	if err == nil {
		s.pool().Reset()
		s.pools, s.poolSize = append(s.pools, wider), need
	}
	return err
}

// connectTemporal does not wait for Temporal.
func (s *Service) connectTemporal(ctx context.Context) (err error) {
	if s.LentTemporal == nil {
		s.cluster, err = cluster.New(&s.Config.Settings, s.Log, s.metrics.SDK)
		close(s.connected)
		return err
	}
	s.tasks.Go(func() {
		if err := s.shareTemporal(ctx); err != nil {
			s.stop(err)
			return
		}
		close(s.connected)
	})
	return nil
}

// shareTemporal waits for Temporal, and then works on the connection of the user's client.
func (s *Service) shareTemporal(ctx context.Context) error {
	var namespace string
	err := loop.Until(ctx, s.Log, "reach Temporal", func(ctx context.Context) (err error) {
		namespace, err = cluster.NamespaceOf(ctx, s.LentTemporal)
		return err
	})
	if err != nil {
		return err
	}
	// The starter and the other workers go by the setting.
	if want := cmp.Or(s.Config.TemporalNamespace, client.DefaultNamespace); namespace != want {
		return fmt.Errorf("the Temporal client is in the namespace %q, and CROSSWALK_TEMPORAL_NAMESPACE is %q; "+
			"make them the same", namespace, want)
	}
	s.cluster, err = cluster.Share(ctx, s.LentTemporal, &s.Config.Settings, s.Log, s.metrics.SDK)
	return err
}

// disconnect closes only what the worker has opened.
func (s *Service) disconnect(ctx context.Context) {
	if s.cluster != nil {
		s.cluster.Close()
	}
	if s.standing.Load() != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = revision.Leave(ctx, s.pool(), s.id) // It is taken for gone soon anyway.
	}
	for _, pool := range s.pools {
		if pool != s.LentPool {
			pool.Close()
		}
	}
}

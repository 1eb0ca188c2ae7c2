package loop_test

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/loop"
)

func TestAPassThatHangsIsEndedAndMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), 150*time.Second)
		defer stop()
		passes := 0
		loop.Loop{Limit: time.Minute, Pass: func(ctx context.Context) (bool, error) {
			passes++
			<-ctx.Done()
			return false, ctx.Err()
		}}.Run(ctx, slog.New(slog.DiscardHandler))
		require.Equal(t, 3, passes)
	})
}

func TestUntilReportsASuccessThatComesAsItIsStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	require.NoError(t, loop.Until(ctx, slog.New(slog.DiscardHandler), "", func(context.Context) error { stop(); return nil }))
}

package stack

import (
	"context"
	"net"
	"time"

	ui "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	uioptions "github.com/temporalio/ui-server/v2/server/server_options"

	"github.com/crosswalk/crosswalk/internal/loop"
)

func (s *Stack) startUI(ctx context.Context, o Options) error {
	server := ui.NewServer(uioptions.WithConfigProvider(&uiconfig.Config{
		Host: "127.0.0.1", Port: o.UIPort, TemporalGRPCAddress: o.TemporalAddress(), DefaultNamespace: Namespace,
		EnableUI: true, HideLogs: true, DisableNewsFetch: true, CORS: uiconfig.CORS{CookieInsecure: true},
	}))
	ended := make(chan error, 1)
	go func() { ended <- server.Start() }()
	s.stops = append(s.stops, server.Stop)
	return loop.Poll(ctx, 20*time.Millisecond, func() (bool, error) {
		if len(ended) > 0 {
			return true, <-ended
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address(o.UIPort))
		if err != nil {
			return false, nil //nolint:nilerr // Not up yet.
		}
		return true, conn.Close()
	})
}

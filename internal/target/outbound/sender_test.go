package outbound_test

import (
	"flag"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

var server *pgtest.Server

func TestMain(m *testing.M) {
	testkit.Seed()
	// An exchange takes most of a second, in each of three networks.
	if err := flag.Set("rapid.checks", "15"); err != nil {
		log.Fatal(err)
	}
	pgtest.Main(m, &server)
}

func TestAMessageIsResentUnchangedAndKeptIfItIsRefused(t *testing.T) {
	requests := make(chan string, 3)
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- r.Header.Get("Authorization") + " " + string(body)
		switch len(requests) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			_, _ = io.WriteString(w, `{"results": [{"result": "refused", "error": "too deep"}, {"result": "accepted"}]}`)
		}
	}))
	defer target.Close()
	l := testkit.NewLocal(t, server, "feed: {targets: {peer: {types: [t], token: secret, url: "+target.URL+"}}}")
	l.Exec(`insert into crosswalk.outbox (target, message_id, body) values ('peer', 'a', '1'), ('peer', 'b', '2')`)
	sender, err := outbound.NewSender(l.Config, "peer")
	require.NoError(t, err)
	deliver := func() outbound.Standing {
		_, _ = sender.Deliver(t.Context(), l.Pool) // The standing has the error.
		standings, err := outbound.Standings(t.Context(), l.Pool)
		require.NoError(t, err)
		return standings[0]
	}

	require.Equal(t, outbound.Standing{Name: "peer", Due: 2, LastError: "the target answered 503 Service Unavailable"}, deliver())
	require.Equal(t, outbound.Standing{Name: "peer", Refused: 1, LastRefusal: "a: too deep"}, deliver())
	_, err = outbound.Resend(t.Context(), l.Pool, audit.Author{}, "peer", nil)
	require.NoError(t, err)
	require.Equal(t, outbound.Standing{Name: "peer"}, deliver())
	require.Equal(t, []string{"Bearer secret [1,\n2]", "Bearer secret [1,\n2]", "Bearer secret [1]"}, []string{<-requests, <-requests, <-requests})
}

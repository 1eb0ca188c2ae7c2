package console

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

// What a person can do is tested in a browser, in e2e.

func TestAnAddressFromAFormStaysOnThisSite(t *testing.T) {
	for _, foreign := range []string{"", "https://other.example/", "//other.example", `/\other.example`, "/\t/other.example", "javascript:1"} {
		require.Empty(t, localAddress(foreign), foreign)
	}
	require.Equal(t, "/message?name=a%2F%5Cb", localAddress("/message?name=a%2F%5Cb"))
}

func TestTheAuditsSelectionIsReadInWords(t *testing.T) {
	for written, want := range map[string]string{
		"--all":   "all messages",
		"S/a--b=": "S/a--b=",
		"--source=a--b=c --status=[failed,waiting] --type=order": "source a--b=c; status failed or waiting; type order",
	} {
		require.Equal(t, want, selection(written))
	}
}

func TestAnErrorSaysWhatHappenedAndNamesNoServer(t *testing.T) {
	// It is closed before it ever connects.
	pool, err := pgxpool.New(t.Context(), "postgres://crosswalk@database.invalid/crosswalk")
	require.NoError(t, err)
	pool.Close()
	cfg := testkit.Config(t, "http: {tokens: {ana: {token: ana-0123456789abcdef, operate: true}}}")
	guard, err := access.New(cfg, pool, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	console := New(ops.New(pool, cfg), guard, slog.New(slog.DiscardHandler))

	for _, c := range []struct {
		method, address string
		status          int
		says            string
	}{
		{"GET", "127.0.0.1/", http.StatusServiceUnavailable, "did not answer"},
		{"GET", "127.0.0.1/static/console.css", http.StatusOK, "color-scheme"},
		{"GET", "127.0.0.1/nowhere", http.StatusNotFound, "no page at this address"},
		{"GET", "127.0.0.1/messages?status=lost", http.StatusBadRequest, "the statuses are"},
		{"GET", "127.0.0.1/messages?after=x", http.StatusBadRequest, "no page of this list"},
		{"GET", "127.0.0.1/objects?q=%00", http.StatusBadRequest, "not text"},
		{"GET", "127.0.0.1/audit/x", http.StatusNotFound, "not found"},
		{"GET", "127.0.0.1/search?q=colour%3Dred", http.StatusBadRequest, "the fields are"},
		{"GET", "127.0.0.1/change/discard?staus=failed", http.StatusBadRequest, "give a filter"},
		{"POST", "127.0.0.1/change/discard?all=true", http.StatusBadRequest, "Nothing was changed"},
		{"GET", "127.0.0.1/sign-in?link=cws_A", http.StatusServiceUnavailable, "did not answer"},
	} {
		w := httptest.NewRecorder()
		r := httptest.NewRequestWithContext(t.Context(), c.method, "http://"+c.address, nil)
		r.Header.Set("Authorization", "Bearer ana-0123456789abcdef")
		console.ServeHTTP(w, r)
		require.Equal(t, c.status, w.Code, c.address)
		require.Contains(t, w.Body.String(), c.says, c.address)
		require.NotContains(t, w.Body.String(), "database.invalid", c.address)
	}
}

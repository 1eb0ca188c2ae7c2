// Package pgtest gives tests real PostgreSQL databases.
package pgtest

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
	"github.com/crosswalk/crosswalk/schema"
)

// Server is a throwaway PostgreSQL.
type Server struct {
	*pgserver.Server
	databases atomic.Int64
	// template is the database that others with the schema are copied from.
	template sync.Once
}

// Start runs a server that keeps nothing safe, and so is quick.
func Start(ctx context.Context) (*Server, error) {
	dir, err := os.MkdirTemp("", "crosswalk-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{}
	o := pgserver.Options{Dir: dir, Settings: []string{"fsync=off", "full_page_writes=off", "max_connections=400"}}
	if o.Port, err = pgserver.FreePort(ctx); err == nil {
		s.Server, err = pgserver.Start(ctx, o)
	}
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, err
	}
	return s, nil
}

// Close stops the server and removes its data.
func (s *Server) Close() {
	s.Crash()
	_ = os.RemoveAll(s.Dir)
}

// Main runs a package's tests with one server, which it puts in *s.
func Main(m *testing.M, s **Server) {
	var err error
	if *s, err = Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	defer (*s).Close()
	m.Run()
}

// Empty creates a database and returns its URL.
func (s *Server) Empty(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test_%d", s.databases.Add(1))
	if err := s.CreateDatabase(t.Context(), name); err != nil {
		t.Fatal(err)
	}
	return s.URL(name)
}

// Encoded is Empty for a database in another encoding than UTF8.
func (s *Server) Encoded(t testing.TB, encoding string) string {
	t.Helper()
	return s.create(t, "encoding '"+encoding+"' template template0")
}

// Migrated returns a new database with Crosswalk's schema.
func (s *Server) Migrated(t testing.TB) *pgxpool.Pool {
	t.Helper()
	return Connect(t, s.Copy(t))
}

// Copy is Migrated for a caller that wants the URL.
func (s *Server) Copy(t testing.TB) string {
	t.Helper()
	s.template.Do(func() {
		if err := s.CreateDatabase(t.Context(), "migrated"); err != nil {
			t.Fatal(err)
		}
		Migrate(t, s.URL("migrated")).Close()
	})
	return s.create(t, "template migrated")
}

func (s *Server) create(t testing.TB, options string) string {
	t.Helper()
	name := fmt.Sprintf("test_%d", s.databases.Add(1))
	admin := Connect(t, s.URL("postgres"))
	defer admin.Close()
	if _, err := admin.Exec(t.Context(), "create database "+name+" "+options); err != nil {
		t.Fatal(err)
	}
	return s.URL(name)
}

// Migrate connects to a database and brings its schema up to date.
func Migrate(t testing.TB, url string) *pgxpool.Pool {
	t.Helper()
	pool := Connect(t, url)
	if err := schema.Migrate(t.Context(), pool); err != nil {
		t.Fatal(err)
	}
	return pool
}

// Connect returns a pool that closes with the test.
func Connect(t testing.TB, url string) *pgxpool.Pool {
	t.Helper()
	const connections = 20
	pool, err := pg.Open(t.Context(), url, connections)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return pool
}

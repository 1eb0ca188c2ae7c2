// Package pgserver runs a private PostgreSQL on loopback, for devstack and for tests.
package pgserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/loop"
)

// The server's one login. It may create databases, and is no superuser.
const (
	User     = "crosswalk"
	Password = "crosswalk"
)

// Options describes a server.
type Options struct {
	// Dir holds the data and the log. It is created if need be.
	Dir  string
	Port int
	// Settings are passed as -c NAME=VALUE.
	Settings []string
	// Superuser makes the login of a new server one, for tests that must publish all tables or make roles.
	Superuser bool
}

// Server is a running PostgreSQL.
type Server struct {
	Options
	// Bin is the folder of its programs.
	Bin string
	// Exited is closed when the server has ended, for whatever reason.
	Exited chan struct{}

	home    *home
	process *os.Process
}

// URL returns the address of one of the server's databases.
func (o Options) URL(database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s", User, Password, net.JoinHostPort("127.0.0.1", strconv.Itoa(o.Port)), database)
}

// Start returns once the server takes connections. The caller must be the only user of Dir.
func Start(ctx context.Context, o Options) (_ *Server, err error) {
	s := &Server{Options: o, Exited: make(chan struct{})}
	data := filepath.Join(o.Dir, "data")
	major := dataMajor(data)
	if s.Bin, err = findBinaries(ctx, major); err != nil {
		return nil, err
	}
	if s.home, err = openHome(o.Dir); err != nil {
		return nil, err
	}
	defer s.home.close()
	if major == 0 {
		err = s.initialize(ctx)
	} else {
		err = s.stopLeftover(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := CheckFree(ctx, o.Port); err != nil {
		return nil, err
	}
	return s, s.launch(ctx)
}

func (s *Server) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	return s.home.command(ctx, filepath.Join(s.Bin, program), args...)
}

// initialize builds the cluster aside and renames it, so that a crash never leaves half of one.
func (s *Server) initialize(ctx context.Context) error {
	if err := os.RemoveAll(filepath.Join(s.Dir, "new")); err != nil {
		return err
	}
	initdb := s.command(ctx, "initdb", "--pgdata", s.home.path("new"), "--username", "postgres",
		"--encoding", "UTF8", "--locale", "C", "--auth", "reject")
	if slices.Contains(s.Settings, "fsync=off") {
		initdb.Args = append(initdb.Args, "--no-sync")
	}
	roles := s.command(ctx, "postgres", "--single", "-D", s.home.path("new"), "-c", "exit_on_error=on", "postgres")
	// By the default search path, the role's own tables would land in the schema of its name, which is Crosswalk's.
	rights := "login createdb"
	if s.Superuser {
		rights += " superuser"
	}
	roles.Stdin = strings.NewReader(
		"create role " + User + " " + rights + " password '" + Password + "'\nalter role " + User + " set search_path = public\n")
	for _, cmd := range []*exec.Cmd{initdb, roles} {
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd.Path, err, out)
		}
	}
	rules := "host all " + User + " 127.0.0.1/32 scram-sha-256\n"
	if err := os.WriteFile(filepath.Join(s.Dir, "new", "pg_hba.conf"), []byte(rules), 0o600); err != nil {
		return err
	}
	return os.Rename(filepath.Join(s.Dir, "new"), filepath.Join(s.Dir, "data"))
}

// stopLeftover ends a server that outlived the process which started it.
func (s *Server) stopLeftover(ctx context.Context) error {
	pidFile := filepath.Join(s.Dir, "data", "postmaster.pid")
	raw, _ := os.ReadFile(pidFile) //nolint:gosec // No file means no server.
	lines := strings.Split(string(raw), "\n")
	const portLine = 3
	if len(lines) <= portLine {
		return nil
	}
	// After a reboot the file's process id may be anyone's. Its port being taken says that it is still the server's.
	if port, err := strconv.Atoi(lines[portLine]); err != nil || CheckFree(ctx, port) == nil {
		return nil //nolint:nilerr // PostgreSQL deals with a stale file itself.
	}
	// If this fails, the start that follows says why.
	_ = s.command(ctx, "pg_ctl", "stop", "--pgdata", s.home.path("data"), "--mode", "fast").Run()
	return ctx.Err()
}

func (s *Server) launch(ctx context.Context) error {
	logPath := filepath.Join(s.Dir, "postgres.log")
	log, err := os.Create(logPath) //nolint:gosec // Inside Dir.
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	args := []string{"-D", s.home.path("data"), "-p", strconv.Itoa(s.Port), "-h", "127.0.0.1", "-k", ""}
	for _, setting := range s.Settings {
		args = append(args, "-c", setting)
	}
	cmd := s.command(context.WithoutCancel(ctx), "postgres", args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := startTied(cmd, s.Exited); err != nil {
		return err
	}
	s.process = cmd.Process

	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	err = loop.Poll(ctx, 50*time.Millisecond, func() (bool, error) {
		select {
		case <-s.Exited:
			tail, _ := os.ReadFile(logPath) //nolint:gosec // Inside Dir.
			return false, fmt.Errorf("PostgreSQL ended as it started:\n%s", bytes.TrimSpace(tail[max(len(tail)-2000, 0):]))
		default:
		}
		conn, err := pgx.Connect(ctx, s.URL("postgres"))
		if err != nil {
			return false, nil //nolint:nilerr // Not up yet.
		}
		return true, conn.Close(ctx)
	})
	if err != nil {
		s.Stop()
	}
	return err
}

// CreateDatabase makes a database unless it exists.
func (s *Server) CreateDatabase(ctx context.Context, name string) error {
	conn, err := pgx.Connect(ctx, s.URL("postgres"))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	err = conn.QueryRow(ctx, `select from pg_database where datname = $1`, name).Scan()
	if errors.Is(err, pgx.ErrNoRows) {
		_, err = conn.Exec(ctx, `create database `+pgx.Identifier{name}.Sanitize())
	}
	return err
}

// Stop shuts the server down cleanly, and waits for it.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Crash ends the server without a checkpoint, so that the next start has to recover.
func (s *Server) Crash() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal os.Signal) {
	_ = s.process.Signal(signal) // It may have ended already.
	<-s.Exited
}

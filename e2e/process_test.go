package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/pgserver"
)

// patience bounds every wait for a condition. It is generous, since it only matters when a test fails.
const patience = 2 * time.Minute

// output collects what a process or a logger writes.
type output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}

// process is a command that runs in the background.
type process struct {
	cmd    *exec.Cmd
	out    output
	exited chan struct{}
}

// launch returns once the command has printed ready.
func launch(ready string, env []string, program string, args ...string) (*process, error) {
	p := &process{cmd: exec.CommandContext(context.Background(), program, args...), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = append(os.Environ(), env...), &p.out, &p.out, time.Second
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // Tests read the status from ProcessState.
		close(p.exited)
	}()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := loop.Poll(ctx, 20*time.Millisecond, func() (bool, error) {
		select {
		case <-p.exited:
			return false, errors.New("ended")
		default:
			return strings.Contains(p.out.String(), ready), nil
		}
	})
	if err != nil {
		p.stop(os.Kill)
		return nil, fmt.Errorf("%s: %w\n%s", program, err, &p.out)
	}
	return p, nil
}

// stop signals the process, and returns its exit status.
func (p *process) stop(signal os.Signal) int {
	_ = p.cmd.Process.Signal(signal) // It may have ended already.
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// devstack is one on ports of its own.
type devstack struct {
	*process
	dir                    string
	postgres, temporal, ui int
}

func newDevstack(dir string) (d *devstack, err error) {
	d = &devstack{dir: dir}
	for _, port := range []*int{&d.postgres, &d.temporal, &d.ui} {
		if *port, err = pgserver.FreePort(context.Background()); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *devstack) flags(more ...string) []string {
	return append(more, "--dir", d.dir,
		"--postgres-port", strconv.Itoa(d.postgres), "--temporal-port", strconv.Itoa(d.temporal), "--ui-port", strconv.Itoa(d.ui))
}

func (d *devstack) start(flags ...string) (err error) {
	d.process, err = launch("ready: UI", []string{"CROSSWALK_HTTP_ADDRESS=off"}, bin+"devstack", d.flags(flags...)...)
	return err
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func (d *devstack) databaseURL(name string) string {
	return pgserver.Options{Port: d.postgres}.URL(name)
}

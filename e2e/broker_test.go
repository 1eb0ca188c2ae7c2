package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// broker is a RabbitMQ of one test's own, with one durable queue named "in".
type broker struct {
	t         *testing.T
	program   string
	variables []string
	url       string
	cmd       *exec.Cmd
	out       process.Output
}

func newBroker(t *testing.T, settings ...string) *broker {
	t.Helper()
	// Debian's wrapper on PATH insists on the system's own account and folders.
	b := &broker{t: t, program: process.Installed(t, "/usr/lib/rabbitmq/bin/rabbitmq-server", "rabbitmq-server")}
	dir, address := t.TempDir(), freeAddress(t)
	port := func(address string) string { return strings.TrimPrefix(address, "127.0.0.1:") }
	config := "listeners.tcp.1 = " + address + "\ndistribution.listener.interface = 127.0.0.1\n" + strings.Join(settings, "\n") + "\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rabbitmq.conf"), []byte(config), 0o600))
	b.url = "amqp://guest:guest@" + address + "/"
	names := port(freeAddress(t))
	b.variables = []string{
		"HOME=" + dir, "RABBITMQ_NODENAME=test" + port(address) + "@localhost", "RABBITMQ_DIST_PORT=" + port(freeAddress(t)),
		"RABBITMQ_CONFIG_FILE=" + filepath.Join(dir, "rabbitmq.conf"), "RABBITMQ_MNESIA_BASE=" + dir, "RABBITMQ_LOG_BASE=" + dir,
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + filepath.Join(dir, "plugins"), "ERL_EPMD_PORT=" + names, "ERL_EPMD_ADDRESS=127.0.0.1",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none",
	}
	// Erlang would otherwise start its name service as a daemon, which outlives the test.
	epmd, err := process.Launch("", b.variables, process.Installed(t, "epmd"))
	require.NoError(t, err)
	t.Cleanup(func() {
		b.stop(syscall.SIGKILL)
		epmd.Stop(os.Kill)
		if t.Failed() {
			t.Logf("RabbitMQ printed:\n%s", &b.out)
		}
	})
	b.start()
	return b
}

func (b *broker) start() {
	b.t.Helper()
	b.cmd = exec.CommandContext(b.t.Context(), b.program)
	b.cmd.Env, b.cmd.Stdout, b.cmd.Stderr = append(os.Environ(), b.variables...), &b.out, &b.out
	b.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(b.t, b.cmd.Start())
	// Erlang starts in ten seconds on an idle machine, but can take minutes on a busy one.
	eventuallyWithin(b.t, 3*process.Patience, "RabbitMQ is up", func() bool {
		require.NotContains(b.t, b.out.String(), "BOOT FAILED")
		return b.with(func(*amqp.Channel, amqp.Queue) {}) == nil
	})
}

func (b *broker) stop(signal syscall.Signal) {
	if b.cmd != nil && b.cmd.Process != nil && b.cmd.ProcessState == nil {
		_ = syscall.Kill(-b.cmd.Process.Pid, signal)
		_ = b.cmd.Wait() // It ends by the signal.
	}
}

func (b *broker) with(fn func(*amqp.Channel, amqp.Queue)) error {
	conn, err := amqp.Dial(b.url)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	queue, err := channel.QueueDeclare("in", true, false, false, false, nil)
	if err == nil {
		fn(channel, queue)
	}
	return err
}

// publish returns once the broker has the bodies on disk. Their message ids are id and their place.
func (b *broker) publish(id string, bodies ...string) {
	b.t.Helper()
	require.NoError(b.t, b.with(func(channel *amqp.Channel, _ amqp.Queue) {
		require.NoError(b.t, channel.Tx())
		for i, body := range bodies {
			require.NoError(b.t, channel.PublishWithContext(b.t.Context(), "", "in", false, false,
				amqp.Publishing{Body: []byte(body), MessageId: fmt.Sprint(id, i), DeliveryMode: amqp.Persistent}))
		}
		require.NoError(b.t, channel.TxCommit())
	}))
}

func (b *broker) yaml() string { return "rabbitmq: {erp: {url: '" + b.url + "', queue: in}}\n" }

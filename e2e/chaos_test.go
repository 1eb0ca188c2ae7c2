//go:build !race

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
	"github.com/crosswalk/crosswalk/internal/testkit/crm"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// chaos is a Crosswalk whose parts can each be broken: two workers, behind a proxy for each of their servers.
type chaos struct {
	*env
	random            *rand.Rand
	postgres          *pgserver.Server
	stack             *process.Devstack
	toPostgres, toAPI *proxy
	workers           [2]*process.Process
	target            *picky
	sales, echoing    *crm.Server
	ledger            *ledger
	// addresses has where each worker serves HTTP.
	addresses [2]atomic.Pointer[string]
	// proxied has the variables that point a command at the proxies.
	proxied []string
	// added counts the messages that faults have sent besides the load.
	added int
}

func newChaos(t *testing.T) *chaos {
	t.Helper()
	c := &chaos{random: rand.New(rand.NewPCG(*faultSeed, 0)), stack: ownDevstack(t)}
	require.NoError(t, c.stack.Start("--no-worker"))
	port, err := pgserver.FreePort(t.Context())
	require.NoError(t, err)
	c.postgres, err = pgserver.Start(t.Context(), pgserver.Options{Dir: t.TempDir(), Port: port, Superuser: true, Settings: []string{"max_connections=300"}})
	require.NoError(t, err)
	t.Cleanup(func() { c.postgres.Stop() })

	// Crosswalk's database is apart from Temporal's, so that each can go down alone.
	apart := *c.stack
	apart.Postgres = port
	c.target = newPicky(t)
	c.sales, c.echoing, c.ledger = crm.Start(), crm.Start(), newLedger(t)
	t.Cleanup(c.sales.Close)
	t.Cleanup(c.echoing.Close)
	c.env = envOn(t, &apart, fmt.Sprintf(readFile(t, "testdata/faults.yaml"), c.target.URL, c.sales.URL, c.echoing.URL, c.ledger.URL))
	c.Config.SystemID = "NEAR"
	c.Exec(stuckTables)
	c.Exec(dealersTable)
	c.toPostgres, c.toAPI = newProxy(t, process.Loopback(port)), newProxy(t, c.stack.TemporalAddress())
	c.proxied = append(c.variables(),
		"CROSSWALK_DATABASE_URL="+strings.Replace(c.Config.DatabaseURL, process.Loopback(port), c.toPostgres.address, 1),
		"CROSSWALK_TEMPORAL_ADDRESS="+c.toAPI.address)
	c.Prepare()
	for i := range c.workers {
		c.startWorker(i)
		t.Cleanup(func() { c.killWorker(i) })
	}
	return c
}

func (c *chaos) startWorker(i int) {
	var err error
	address := freeAddress(c.t)
	c.workers[i], err = process.Launch("the worker is ready",
		slices.Concat(c.proxied, []string{workerVariable + "=1", "CROSSWALK_HTTP_ADDRESS=" + address}), os.Args[0])
	require.NoError(c.t, err)
	c.addresses[i].Store(&address)
}

func (c *chaos) killWorker(i int) {
	select {
	case <-c.workers[i].Exited:
		c.t.Error("a worker has ended by itself")
	default:
	}
	c.workers[i].Stop(os.Kill)
	_, _ = c.log.Write([]byte(c.workers[i].Output.String()))
}

// linger is the length of a fault, and no wait for anything.
func (c *chaos) linger() { time.Sleep(time.Duration(500+c.random.IntN(3000)) * time.Millisecond) }

// victims returns the names of some messages that have been started, finished or not.
// It spares those about a person, which an erasure may take away at any moment.
func (c *chaos) victims() []string {
	names := c.Texts(`
		(select external_id from crosswalk.items where handler_id is not null and not bulk and type <> 'person'
			order by updated_at desc limit 40)
		union all (select name from effects where type <> 'person' order by n desc limit 10)`)
	c.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names[:min(len(names), 12)]
}

type fault struct {
	name  string
	cause func()
}

func (c *chaos) kinds() []fault {
	ctx := c.t.Context()
	return []fault{
		{"kill a worker", func() {
			i := c.random.IntN(len(c.workers))
			c.killWorker(i)
			c.startWorker(i)
		}},
		{"crash PostgreSQL", func() {
			c.postgres.Crash()
			c.linger()
			restarted, err := pgserver.Start(ctx, c.postgres.Options)
			require.NoError(c.t, err)
			c.postgres = restarted
			c.Pool.Reset()
		}},
		{"kill Temporal", func() {
			c.stack.Stop(os.Kill)
			require.NoError(c.t, c.stack.Start("--no-worker"))
		}},
		{"cut the connections to PostgreSQL", c.toPostgres.cut},
		{"cut the connections to Temporal", c.toAPI.cut},
		{"stall PostgreSQL", func() { c.toPostgres.stall(c.linger) }},
		{"stall Temporal", func() { c.toAPI.stall(c.linger) }},
		{"freeze a worker", func() {
			w := c.workers[c.random.IntN(len(c.workers))]
			w.Signal(syscall.SIGSTOP)
			c.linger()
			w.Signal(syscall.SIGCONT)
		}},
		// A victim may have no workflow, or none that can be reset. That is the operator's error, and harms nothing.
		{"terminate workflows", func() {
			for _, name := range c.victims() {
				_ = c.temporal.TerminateWorkflow(ctx, c.workflowID(name), "", "a fault")
			}
		}},
		{"reset workflows", func() {
			for _, name := range c.victims() {
				_ = c.tryReset(name, "", []resetPoint{firstTask, lastTask}[c.random.IntN(2)])
			}
		}},
		{"lock a table", c.lockTable},
		{"hang a handler", c.hangHandler},
		{"have a target refuse", c.refuseAtTarget},
		{"fail over to a standby", c.failOver},
		{"strand the connections to PostgreSQL", c.toPostgres.strand},
		{"strand the connections to Temporal", c.toAPI.strand},
		{"lose Temporal's data", func() {
			c.stack.Stop(os.Interrupt)
			require.NoError(c.t, os.RemoveAll(c.stack.Dir))
			require.NoError(c.t, c.stack.Start("--no-worker"))
		}},
	}
}

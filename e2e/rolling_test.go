//go:build !race

package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// countWrites has the stock workers leave a row in effects for each message that they write to a document.
// Each message of the load adds a key of its own, so a write that adds none is a repeat.
const countWrites = testkit.EffectsTable + `;
	create table sent (key text primary key, name text);
	create function count_write() returns trigger language plpgsql as $$ begin
		insert into effects (name, type, object_id)
		select name, new.type, new.id from json_object_keys(new.data) k(key) join sent using (key)
		where not exists (select from crosswalk.documents d where (d.type, d.id) = (new.type, new.id) and d.data::jsonb ? key);
		if not found then
			insert into effects (name, type, object_id) values ('a repeat', new.type, new.id);
		end if;
		return new;
	end $$;
	create trigger count_write before insert on crosswalk.documents for each row execute function count_write()`

var loadLine = regexp.MustCompile(`^(\S+) .*{"(m\d+)"`)

func TestANewWorkerWaitsForTheReleasesAndThenMigratesUnderLoad(t *testing.T) {
	if *release == "" {
		t.Skip("name a checkout of the last release with -release")
	}
	oldWorker, oldStarter := goBuild(t, *release, "./worker"), goBuild(t, *release, "./starter")
	e := envNamed(t, shared, createDatabase(t, shared), "")
	old := func(lines []string, args ...string) ran {
		return execute(t, e.variables(), jsonLines(t, lines...), oldStarter, append(args, "-")...)
	}
	address := freeAddress(t)
	e.Config.HTTPAddress = address
	oldProcess := e.launch(oldWorker)
	e.Config.HTTPAddress = "off"
	e.Exec(countWrites)
	e.Prepare()
	load := testkit.NewLoad(rand.New(rand.NewPCG(1, 0)), 4000)
	for _, line := range load.Lines {
		parts := loadLine.FindStringSubmatch(line)
		e.Exec(`insert into sent values ($1, $2) on conflict do nothing`, parts[2], parts[1])
	}
	parts := slices.Collect(slices.Chunk(load.Lines, len(load.Lines)/6+1))

	require.Zero(t, old(parts[0], "send").status)
	eventually(t, "many are parked", func() bool { return e.Count(`crosswalk.items where status = 'waiting'`) >= 100 })
	old(parts[1], "backfill", "--timeout", "1ms") // It stores them, and does not wait for the end.
	next, err := process.Launch("the migration waits", e.variables(), bin+"worker")
	require.NoError(t, err)
	t.Cleanup(func() { next.Stop(syscall.SIGTERM) })
	require.NoError(t, e.trickle(address, parts[2]))
	require.Zero(t, old(parts[3], "send").status)
	parked := map[string]string{}
	for _, name := range e.Texts(`select external_id from crosswalk.items where status = 'waiting' and run_id is not null`) {
		id := step.WorkflowID(e.Config.TaskQueue, step.MessageQueue, 0, name)
		run, err := e.temporal.CurrentRun(t.Context(), id)
		require.NoError(t, err)
		parked[id] = run.RunID
	}
	require.NotContains(t, next.Output.String(), "the worker is ready")
	require.Zero(t, oldProcess.Stop(syscall.SIGTERM))
	eventually(t, "the new worker is ready", func() bool { return strings.Contains(next.Output.String(), "the worker is ready") })
	const refusal = "the database schema is newer than this program"
	require.Contains(t, old(parts[4], "send").stderr, refusal)
	require.Contains(t, execute(t, e.variables(), "", oldWorker).stderr, refusal)
	e.starter("send", e.messages(slices.Concat(parts[4:]...)...))

	eventuallyWithin(t, 3*process.Patience, "only the orphans are left", func() bool {
		return e.Count(`crosswalk.items where status <> 'waiting' or external_id not like '%/orphan%'`)+
			e.Count(`crosswalk.index_sync`)+e.Count(`crosswalk.new_events`) == 0
	})
	require.Empty(t, e.Violations(load))
	require.Zero(t, e.Count(`effects where name = 'a repeat'`))
	e.replays(parked)
	for id, runID := range parked {
		run, err := e.temporal.CurrentRun(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, runID, run.RunID, id)
	}
	require.NotRegexp(t, `SQLSTATE|(?i:nondetermin|panic)`, oldProcess.Output.String())
}

// trickle posts messages to a worker, a few at a time, and fails at the first request that is not accepted.
func (e *env) trickle(address string, lines []string) error {
	for few := range slices.Chunk(lines, 2) {
		request, err := http.NewRequestWithContext(e.t.Context(), http.MethodPost, "http://"+address+"/v1/messages",
			strings.NewReader(jsonLines(e.t, few...)))
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		if err := response.Body.Close(); err != nil || response.StatusCode != http.StatusAccepted {
			return errors.Join(err, fmt.Errorf("the worker answered %s", response.Status))
		}
	}
	return nil
}

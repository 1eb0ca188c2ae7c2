package e2e

import (
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// guideStep is what a reader types, and what the guide says that it prints.
type guideStep struct{ command, output string }

var guideBlock = regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```")

// guideSteps takes an sh block as one step. In a console block, each line that begins with "$ " starts one.
func guideSteps(page string) (steps []guideStep) {
	for _, block := range guideBlock.FindAllStringSubmatch(page, -1) {
		if block[1] == "sh" {
			steps = append(steps, guideStep{command: block[2]})
			continue
		}
		for _, typed := range strings.Split("\n"+block[2], "\n$ ")[1:] {
			command, output, _ := strings.Cut(typed, "\n")
			steps = append(steps, guideStep{command: command, output: output})
		}
	}
	return steps
}

// fits compares output with the guide's, in which "…" stands for any text. The width of blanks does not count.
func (s guideStep) fits(output string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	pattern := regexp.MustCompile(` ?… ?`).ReplaceAllString(regexp.QuoteMeta(squeeze(s.output)), ".*")
	return s.output == "" || regexp.MustCompile("^"+pattern+"$").MatchString(squeeze(output))
}

// onlyAsks matches the commands that change nothing. Those are repeated until the worker has caught up with the reader.
var onlyAsks = regexp.MustCompile(`^(starter (lookup|explain|why|alike list|sources run) .*|psql .* 'select .*|curl -s \S+)$`)

// terminal is one shell, which keeps its variables and jobs from step to step.
type terminal struct {
	t      *testing.T
	input  io.Writer
	screen process.Output
	typed  int
}

func openTerminal(t *testing.T, variables ...string) *terminal {
	t.Helper()
	term := &terminal{t: t}
	shell := exec.CommandContext(t.Context(), "bash")
	shell.Dir, shell.Env, shell.Stdout, shell.Stderr = "..", append(shell.Environ(), variables...), &term.screen, &term.screen
	// The shell's jobs are in its process group, and so end with the test.
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	var err error
	term.input, err = shell.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, shell.Start())
	t.Cleanup(func() {
		assert.ErrorContains(t, shell.Wait(), "killed")
		if t.Failed() {
			t.Log("the terminal:\n" + term.screen.String())
		}
	})
	return term
}

// run returns what the lines print, and whether each of their commands has succeeded.
func (term *terminal) run(lines string) (output string, ok bool) {
	term.t.Helper()
	term.typed++
	before, end := len(term.screen.String()), fmt.Sprintf("[end of step %d]", term.typed)
	_, err := fmt.Fprintf(term.input, "result=ok; trap result=failed ERR\n{\n%s\n} </dev/null\necho \"%s$result.\"\n", lines, end)
	require.NoError(term.t, err)
	var result string
	eventually(term.t, "this has ended: "+lines, func() bool {
		output, result, _ = strings.Cut(term.screen.String()[before:], end)
		return strings.HasSuffix(result, ".\n")
	})
	return output, result == "ok.\n"
}

func TestTheGuidesCommandsPrintWhatItSays(t *testing.T) {
	process.Installed(t, "bash")
	process.Installed(t, "curl")
	process.Installed(t, "psql")
	e := newEnv(t, "")
	dir, worker, crm := t.TempDir(), freeAddress(t), freeAddress(t)
	steps := guideSteps(strings.NewReplacer(
		// The tests have built the three commands, and share one devstack.
		"./devstack ./starter ./worker ", "",
		"/tmp/crosswalk-guide/bin/devstack --no-worker --dir /tmp/crosswalk-guide/data\n", "",
		"/tmp/crosswalk-guide", dir,
		"postgres://crosswalk:crosswalk@127.0.0.1:54329/crosswalk", e.Config.DatabaseURL,
		"127.0.0.1:8490", crm,
	).Replace(readFile(t, "../docs/start/guide.md")))
	require.Greater(t, len(steps), 20)

	term := openTerminal(t, "CROSSWALK_TEMPORAL_ADDRESS="+e.Config.TemporalAddress, "CROSSWALK_TASK_QUEUE="+e.Config.TaskQueue,
		"CROSSWALK_HTTP_ADDRESS="+worker, "CRM_URL=http://"+crm, "PSQLRC=/dev/null")
	_, ok := term.run(`PATH="` + bin + `:$PATH"`)
	require.True(t, ok)
	for _, step := range steps {
		var output string
		try := func() bool {
			output, ok = term.run(step.command)
			return ok && step.fits(output)
		}
		if onlyAsks.MatchString(step.command) {
			eventually(t, step.command+" prints\n"+step.output, try)
		} else {
			require.True(t, try(), "%s\nshould succeed and print\n%s\nIt printed\n%s%s", step.command, step.output, output,
				e.Texts(`select note from crosswalk.items`))
		}
	}
	require.Equal(t, 4, e.Count(`customers`))
	require.Zero(t, e.Count(`crosswalk.items`))
}

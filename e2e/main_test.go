package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

var (
	// bin holds the built commands.
	bin string
	// shared is the devstack of every test that does not stop one.
	shared *process.Devstack
)

func TestMain(m *testing.M) {
	if os.Getenv(workerVariable) != "" {
		if err := beAWorker(); err != nil {
			log.Fatal(err)
		}
		return
	}
	testkit.Seed()
	if flag.Parse(); testing.Short() {
		return
	}
	// The tests mostly wait, so more of them fit than there are cores.
	if err := errors.Join(flag.Set("test.parallel", "4"), run(m)); err != nil {
		log.Fatal(err)
	}
}

func run(m *testing.M) error {
	process.ForgetSettings()
	dir, err := os.MkdirTemp("", "crosswalk-e2e-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	bin = filepath.Join(dir, "bin") + "/"
	build := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", bin, "../devstack", "../starter", "../worker")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	if shared, err = process.NewDevstack(bin+"devstack", filepath.Join(dir, "data")); err != nil {
		return err
	}
	if err := shared.Start("--no-worker"); err != nil {
		return err
	}
	defer shared.Stop(os.Interrupt)
	m.Run()
	return nil
}

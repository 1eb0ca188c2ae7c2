package inbox_test

import (
	"testing"

	"github.com/crosswalk/crosswalk/internal/pgtest"
	"github.com/crosswalk/crosswalk/internal/rig"
)

var server *pgtest.Server

func TestMain(m *testing.M) {
	rig.Seed()
	pgtest.Main(m, &server)
}

func local(t *testing.T) *rig.Local { t.Helper(); return configured(t, "") }

func configured(t *testing.T, yaml string) *rig.Local {
	t.Helper()
	t.Parallel()
	return rig.NewLocal(t, server, yaml)
}

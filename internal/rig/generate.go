package rig

import (
	"flag"
	"fmt"
	"strings"

	"pgregory.net/rapid"

	"github.com/crosswalk/crosswalk/internal/message"
)

// Seed makes property tests repeatable, unless -rapid.seed names another seed. Call it from TestMain.
func Seed() {
	for name, value := range map[string]string{"rapid.seed": "20261225", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// Scenario is random messages about a few objects, with the messages that their references need.
type Scenario struct {
	Type     string
	Lines    []string
	Messages []message.Message
}

// DrawScenario draws one. Its types and names are made unique by n, so that many can share a database.
func DrawScenario(t *rapid.T, n int) Scenario {
	s := Scenario{Type: fmt.Sprintf("t%d", n)}
	identifiers := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"A:1", "A:2", "B:1", "B:2", "C:1", "C:2"}), 1, 2, rapid.ID)
	words := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) [2]string {
		return [2]string{rapid.SampledFrom([]string{"S", "T"}).Draw(t, "source"), strings.Join(append(
			identifiers.Draw(t, "ids"),
			rapid.SampledFrom([]string{"upsert", "upsert", "upsert", "update", "update", "delete", "identify"}).Draw(t, "operation"),
			rapid.SampledFrom([]string{"", "", "v1", "v2", "v3"}).Draw(t, "version"),
			rapid.SampledFrom([]string{"", "", "", "r>" + s.Type + "p/P:1", "r>" + s.Type + "p/P:2"}).Draw(t, "reference"),
		), " ")}
	}), 1, 14).Draw(t, "messages")
	for i, w := range words {
		s.Lines = append(s.Lines, fmt.Sprintf("%s/%d-%d %s %s", w[0], n, i, s.Type, w[1]))
		s.Messages = append(s.Messages, Message(s.Lines[i]))
	}
	for p := 1; p <= 2; p++ {
		s.Lines = append(s.Lines, fmt.Sprintf("P/%d-%d %sp P:%d", n, p, s.Type, p))
	}
	return s
}

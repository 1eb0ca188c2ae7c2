package e2e

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

var congress = flag.String("congress", "", "the folder with the congress data's messages.jsonl and expected.json; each test takes minutes")

type counts struct {
	Messages, Objects map[string]int
	Identifiers       int
}

const congressTables = `
	create table legislators (id bigint generated always as identity primary key, twitter text, twitter_id bigint);
	create table committees (id uuid primary key, name text, parent_id uuid references committees);
	create table seats (
		id text primary key, committee_id uuid not null references committees, member_id bigint not null references legislators,
		rank integer not null, unique (committee_id, member_id))`

const congressMapping = `
types:
  legislator:
    table: {name: legislators, columns: {twitter: twitter, twitter_id: twitter_id}}
  committee:
    table: {name: committees, columns: {name: name, parent_id: {ref: parent, type: committee}}}
  seat:
    table: {name: seats, columns: {committee_id: {ref: committee}, member_id: {ref: member, type: legislator}, rank: rank}}
`

func TestTheCongressDataGoesThroughARestartedBrokerIntoThreeTables(t *testing.T) {
	if _, err := os.Stat(*congress + "/messages.jsonl"); *congress == "" || err != nil {
		t.Skip("the congress data is not part of the project; name its folder with -congress")
	}
	var expected map[string]counts
	require.NoError(t, json.Unmarshal([]byte(readFile(t, *congress+"/expected.json")), &expected))
	want, file := expected["messages.jsonl"], *congress+"/messages.jsonl"

	b := newBroker(t)
	e := envOn(t, shared, b.yaml()+congressMapping)
	e.Exec(congressTables)
	b.publish("m", slices.Collect(strings.Lines(readFile(t, file)))...)
	e.worker()
	eventually(t, "some are stored", func() bool { return e.Count(`crosswalk.messages`) > 2000 })
	b.stop(syscall.SIGKILL)
	require.Less(t, e.Count(`crosswalk.messages`), want.Messages["done"], "the broker must die midway")
	b.start()
	eventually(t, "all are stored", func() bool { return e.Count(`crosswalk.messages`) == want.Messages["done"] })
	require.Contains(t, e.starter("send", "--wait", file), "0 accepted")

	got := ask[counts](e, "status")
	require.Subset(t, got.Messages, want.Messages)
	require.Equal(t, want.Objects, got.Objects)
	require.Equal(t, want.Identifiers, got.Identifiers)
	require.Equal(t, want.Objects, map[string]int{"legislator": e.Count("legislators"), "committee": e.Count("committees"), "seat": e.Count("seats")})
	require.Equal(t, 181, e.Count("committees where parent_id is not null"))
	require.Equal(t, 1, e.Count("legislators where twitter_id = 1079770852302958592"))
}

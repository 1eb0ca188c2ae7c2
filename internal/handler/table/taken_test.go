package table_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
)

func TestACreateWaitsForTheMessageThatFreesItsUniqueValue(t *testing.T) {
	l := shop(t)
	l.Send(`S/1 customer A:1 {"email":"Ada@x"}`, `S/2 customer A:2 {"email":"bob@x"}`, `S/3 customer A:3 {"email":"cy@x"}`)
	l.Send(`S/moves customer A:1 parent>customer/A:9 {"email":"new@x"}`, `S/takes customer A:4 {"email":"ada@x"}`,
		`S/clash customer A:5 {"email":"bob@x"}`)
	l.Is(status.Waiting, "S/moves", "S/takes")
	require.Contains(t, l.Entry("S/takes").Note, "S/moves (about the row that holds its unique value)")
	require.Contains(t, l.Failed("S/clash", status.Handler), "the column email")
	l.Send(`S/9 customer A:9`)
	l.Is(status.Done, "S/moves", "S/takes")

	// Two rows that swap their values cannot wait for each other.
	l.Send(`S/swap1 customer A:2 {"email":"cy@x"}`, `S/swap2 customer A:3 {"email":"bob@x"}`)
	l.Is(status.Failed, "S/swap1", "S/swap2")
}

func TestNewKeysKeepTheirUniqueValuesInAnyOrder(t *testing.T) {
	l := shop(t)
	for round, send := range []func(...string){l.Send, l.Send, l.Backfill, l.Send, l.Backfill} {
		var lines []string
		for i := range 10 {
			pair := []string{
				fmt.Sprintf(`S/gone%d.%d customer A:%d.%[2]d delete`, round, i, round-1),
				fmt.Sprintf(`S/new%d.%d customer A:%[1]d.%[2]d {"email":"%[2]d@x"}`, round, i),
			}
			lines = append(lines, pair[round/3], pair[1-round/3])
		}
		send(lines...)
		l.Settle()
		require.Empty(t, l.Texts("select external_id || status || note from crosswalk.items"), round)
		require.Equal(t, 10, l.Count("customers"))
	}
}

func TestATextThatCouldBeTwoNumbersIsRefusedUntilSomeoneSaysWhich(t *testing.T) {
	const columns = `columns: {n: n}`
	l := with(t, `create table sums (id serial primary key, n numeric)`, `
types:
  unsure: {table: {name: sums, `+columns+`}}
  told: {table: {name: sums, decimal: ".", `+columns+`}}
  mapped: {table: {name: sums, `+columns+`}}
mappings: {m: {format: csv, source: S, type: mapped, decimal: ".", ids: {A: id}}}`)
	inTurn(l, `S/1 unsure A:1 {"n":"7.000"}`, `S/2 unsure A:2 {"n":1.000}`, `S/3 unsure A:3 {"n":"0.250"}`,
		`S/4 told A:4 {"n":"4.000"}`, `S/5 mapped A:5 {"n":"5.000"}`)
	require.Contains(t, l.Failed("S/1", status.Handler), "could be read in two ways")
	require.Equal(t, "0.250 1.000 4.000 5.000", rows(l, "n", "sums"))
}

func TestMistypedFieldsMakeNoRowOfNulls(t *testing.T) {
	l := shop(t)
	inTurn(l, `S/1 customer A:1 {"nmae":"Ada","emial":"a@x"}`, `S/2 customer A:2`, `S/3 customer A:2 {"other":1}`)
	require.Contains(t, l.Failed("S/1", status.Handler), "it has emial, nmae")
	l.Is(status.Done, "S/2", "S/3")
}

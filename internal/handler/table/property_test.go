package table_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

// A drawing returns a value as PostgreSQL reads it by default, and one of the ways in which a sender may write it in JSON.
type drawing func(*rand.Rand) (plain, sent string)

// family is types that hold some of the values of one wide type.
type family struct {
	// wide is SQL that makes a value of the wide type from a column's value, or from plain text.
	wide  string
	draw  drawing
	types []string
}

var families = []family{
	{"%s::numeric", drawNumber, []string{"int2", "int4", "int8", "numeric", "numeric(6,2)", "numeric(4)", "money"}},
	{"%s::text::numeric", drawNumber, []string{"real", "float8"}},
	{"%s::text", drawText, []string{"text", "varchar(3)", "name"}},
	{"rtrim(%s::text)", drawText, []string{"char(3)"}},
	{"%s::timestamptz", drawInstant, []string{"timestamptz", "timestamptz(0)", "timestamp", "timestamp(3)"}},
	{"%s::timestamp", drawDay, []string{"date"}},
	{"%s::time", drawClock, []string{"time", "time(2)"}},
	{"%s::interval::text", drawInterval, []string{"interval", "interval(1)", "interval day", "interval year",
		"interval day to minute"}},
	{"%s::varbit", drawBits, []string{"bit(3)", "varbit(3)"}},
}

// wrappers puts a type, %[1]s, in arrays and domains. %[2]s is a name that is free.
var wrappers = []struct{ create, typ, json, entry string }{
	{"", "%[1]s%.0[2]s", "%s", "%s"},
	{"create domain %[2]s_0 as %[1]s; create domain %[2]s as %[2]s_0;", "%[2]s", "%s", "%s"},
	{"", "%[1]s[]%.0[2]s", "[[null,%s],[null,null]]", "%s[1][2]"},
	{"create domain %[2]s as %[1]s[];", "%[2]s", "[%s]", "%s[1]"},
	{"create domain %[2]s_0 as %[1]s; create domain %[2]s as %[2]s_0[];", "%[2]s[]", "[[%s]]", "(%s[1])[1]"},
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func repeat(r *rand.Rand, n int, from ...string) (s string) {
	for range n {
		s += pick(r, from...)
	}
	return s
}

func quote(s string) string {
	raw, _ := json.Marshal(s)
	return string(raw)
}

var digits = strings.Split("0123456789", "")

func drawNumber(r *rand.Rand) (plain, sent string) {
	sign, whole := pick(r, "", "-"), pick(r, digits[1:]...)+repeat(r, pick(r, 0, 1, 3, 4, 9, 18), digits...)
	fraction := repeat(r, pick(r, 0, 0, 0, 1, 2, 3, 12), digits...)
	plain = sign + whole + "." + fraction + "0"
	return plain, pick(r, plain, quote(" "+plain), fmt.Sprintf("%s%s%se-%d", sign, whole, fraction, len(fraction)))
}

func drawText(r *rand.Rand) (plain, sent string) {
	plain = repeat(r, pick(r, 0, 1, 3, 4, 40), "a", "ü", "😀", " ", `"`, `\`, "{", ",", "'", "\n", "NULL")
	return plain, quote(plain)
}

func drawTime(r *rand.Rand) time.Time {
	at := time.UnixMicro(r.Int64N(4e15)).UTC()
	return at.Truncate(pick(r, time.Microsecond, time.Millisecond, 10*time.Millisecond, time.Second))
}

func drawInstant(r *rand.Rand) (plain, sent string) {
	at := drawTime(r)
	there := at.In(time.FixedZone("", (r.IntN(105)-48)*900))
	return at.Format(time.RFC3339Nano), quote(pick(r, at.Format("2006-01-02 15:04:05.000000000"),
		there.Format(time.RFC3339Nano),
		there.Format("20060102T150405,999999-0700"), there.Format("2006/1/2 3:04:05.999999 PM -07:00")))
}

func drawDay(r *rand.Rand) (plain, sent string) {
	at := drawTime(r).Truncate(pick(r, 24*time.Hour, 24*time.Hour, time.Hour))
	return at.Format(time.DateTime), quote(at.Format(pick(r, time.DateTime, time.RFC3339, "20060102 1504")))
}

func drawClock(r *rand.Rand) (plain, sent string) {
	at := drawTime(r)
	plain = at.Format("15:04:05.999999")
	return plain, quote(pick(r, plain, at.In(time.FixedZone("", 9*3600)).Format("15:04:05.999999Z07:00")))
}

func drawInterval(r *rand.Rand) (plain, sent string) {
	months, days, minutes, seconds := pick(r, 0, -12, 14), pick(r, 0, 0, -1, 40), pick(r, 0, 0, 59),
		pick(r, "00", "00", "07.5", "01.25")
	plain = fmt.Sprintf("%d months %d days 00:%02d:%s", months, days, minutes, seconds)
	return plain, quote(pick(r, plain, fmt.Sprintf("P%dM%dDT%dM%sS", months, days, minutes, seconds)))
}

func drawBits(r *rand.Rand) (plain, sent string) {
	plain = repeat(r, 2+r.IntN(3), "0", "1")
	return plain, quote(plain)
}

// oddSession has every setting that could bend a value.
const oddSession = `set local datestyle = 'SQL, DMY'; set local intervalstyle = sql_standard; set local timezone = 'Pacific/Chatham';
	set local extra_float_digits = -3; set local bytea_output = escape`

const plainSession = `set local datestyle = 'ISO'; set local intervalstyle = postgres; set local timezone = 'UTC';
	set local extra_float_digits = 1; set local bytea_output = hex`

var errRollBack = errors.New("roll back")

// store has the handler write one row in an odd session. It returns the refusal, or a query's text in a plain session.
func store(t *testing.T, l *testkit.Local, typ, data, query string, args ...any) (text, refusal string) {
	t.Helper()
	err := pg.InTx(t.Context(), l.Pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), oddSession)
		require.NoError(t, err)
		d := testkit.AllNew(&handler.Delivery{Message: testkit.Message("S/1 " + typ + " A:1 upsert " + data)})
		if _, err := l.Runner.Handlers.For(typ).Apply(t.Context(), tx, d); err != nil {
			return err
		}
		_, err = tx.Exec(t.Context(), plainSession)
		require.NoError(t, err)
		require.NoError(t, tx.QueryRow(t.Context(), query, args...).Scan(&text), data)
		return errRollBack
	})
	if refused, ok := errors.AsType[*handler.FailError](err); ok {
		return "", refused.Error()
	}
	require.ErrorIs(t, err, errRollBack, data)
	return text, ""
}

// fits asks PostgreSQL whether a value comes back from a type as it was.
func fits(t *testing.T, l *testkit.Local, f family, typ, plain string) (same bool) {
	t.Helper()
	err := pg.InTx(t.Context(), l.Pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), plainSession)
		require.NoError(t, err)
		wide := fmt.Sprintf(f.wide, "$1::text")
		return tx.QueryRow(t.Context(), `select `+wide+` = `+fmt.Sprintf(f.wide, wide+"::"+typ), plain).Scan(&same)
	})
	if err != nil {
		require.Equal(t, "22003", pg.Code(err), err)
	}
	return same
}

func TestAValueIsStoredExactlyOrRefusedByName(t *testing.T) {
	var tables, mapping strings.Builder
	for i, f := range families {
		for j, typ := range f.types {
			var columns, fields string
			for k, w := range wrappers {
				name := fmt.Sprintf("d%d_%d_%d", i, j, k)
				if w.create != "" {
					fmt.Fprintf(&tables, w.create, typ, name)
				}
				columns, fields = columns+fmt.Sprintf(", c%d ", k)+fmt.Sprintf(w.typ, typ, name),
					fields+fmt.Sprintf("c%d: c%[1]d, ", k)
			}
			fmt.Fprintf(&tables, "create table t%d_%d (id serial primary key%s);", i, j, columns)
			fmt.Fprintf(&mapping, "  t%d_%d: {table: {name: t%[1]d_%[2]d, decimal: \".\", columns: {%s}}}\n", i, j, fields)
		}
	}
	l := with(t, tables.String(), "types:\n"+mapping.String())
	r := rand.New(rand.NewPCG(13, 1))
	outcomes := map[bool]int{}
	for i, f := range families {
		for j, typ := range f.types {
			for n := range 25 {
				k, name := n%len(wrappers), fmt.Sprintf("t%d_%d", i, j)
				w, column := wrappers[k], fmt.Sprint("c", k)
				plain, sent := f.draw(r)
				stored := fmt.Sprintf(f.wide, fmt.Sprintf(w.entry, column)+"::"+typ)
				same, refusal := store(t, l, name, fmt.Sprintf(`{%q:`+w.json+`}`, column, sent),
					`select (`+stored+` = `+fmt.Sprintf(f.wide, "$1::text")+`)::text from `+name, plain)
				outcomes[refusal == ""]++
				if refusal == "" {
					require.Equal(t, "true", same, "%s in %s, wrapper %d", sent, typ, k)
					continue
				}
				require.False(t, fits(t, l, f, typ, plain), "%s in %s: %s", sent, typ, refusal)
				require.Contains(t, refusal, "column "+column+" of")
				require.False(t, len(plain) > 5 && strings.Contains(refusal, plain), refusal)
			}
		}
	}
	require.Greater(t, outcomes[true], 200)
	require.Greater(t, outcomes[false], 200)
}

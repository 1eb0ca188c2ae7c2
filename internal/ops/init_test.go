package ops_test

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/intake/mapping"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/draft"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

func initFrom(t *testing.T, settings config.Settings, g draft.Given, sample string) (*sendops.Drafted, error) {
	t.Helper()
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(sample)), nil }
	return sendops.Init(t.Context(), settings, sendops.InitRequest{Sample: ops.File{Name: "in/erp-orders-2024.dat", Open: open}, Given: g})
}

// firstMessage loads a draft as a worker would, maps the whole sample, and describes the first message.
func firstMessage(t *testing.T, d *sendops.Drafted, sample string) string {
	t.Helper()
	m, err := mapping.New(testkit.Config(t, d.YAML), d.Mapping, "e")
	require.NoError(t, err)
	var all []string
	for record := range format.Read(strings.NewReader(sample), m.Options()) {
		_, messages, err := m.Messages(t.Context(), record, nil)
		require.NoError(t, err, d.YAML)
		all = append(all, messages[0].Subject().String()+" "+string(messages[0].Data))
	}
	require.Len(t, all, d.Mapped)
	return all[0]
}

func TestADraftLoadsAndMapsItsSample(t *testing.T) {
	book := excelize.NewFile()
	require.NoError(t, book.SetSheetRow("Sheet1", "A1", &[]any{"Orders"}))
	require.NoError(t, book.SetSheetRow("Sheet1", "A3", &[]any{"Total", "Order No", "Day"}))
	require.NoError(t, book.SetSheetRow("Sheet1", "A4", &[]any{9.9, 7, time.Date(2024, 5, 1, 8, 0, 0, 0, time.UTC)}))
	xlsx, err := book.WriteToBuffer()
	require.NoError(t, err)
	for sample, want := range map[string]string{
		"May\n\nZip;Order No;Total;Day\n01067;007;1.234,50;31/12/2024\n01067;8;2,00;01/02/2024\n": `007 {"day":"2024-12-31","order_no":"007","total":1234.50,"zip":"01067"}`,

		"no,day,sum\n1,01/02/2024,1.234\n":                     `1 {"day":"01/02/2024","no":"1","sum":"1.234"}`,
		"null,\"a: #b\n\"\"c\",*x,%s,a.b,d,D\n1,2,3,4,5,6,7\n": `1 {"a_b":"5","a_b_c":"2","null":"1","s":"4","x":"3"}`,

		`{"n":1,"links":[{}],"d":{"results":[{"id":7,"to":{"a.b":1}},{"id":8,"to":null}]}}`: `7 {"id":7,"to_a_b":1}`,
		`{"id":7,"lines":[{"id":1},{"id":2}]}`:                                              `7 {"id":7,"lines":[{"id":1},{"id":2}]}`,
		`<all><o id="7"><sum c="EUR">9.90</sum></o><o id="8"/></all>`:                       `7 {"id":"7","sum":9.90,"sum_c":"EUR"}`,
		`<all><o id="7"><l><n>1</n></l><l><n>2</n></l></o></all>`:                           `7 {"id":"7","l":[{"n":"1"},{"n":"2"}]}`,
		`<order><id>7</id></order>`:                                                         `7 {"id":"7"}`,

		xlsx.String(): `7 {"day":"2024-05-01T08:00:00Z","order_no":7,"total":9.9}`,
	} {
		d, err := initFrom(t, testkit.Config(t, "").Settings, draft.Given{}, sample)
		require.NoError(t, err, "%.200q", sample)
		require.Empty(t, d.Problems)
		require.Equal(t, "order SENDER:"+want, firstMessage(t, d, sample))
	}
}

func TestADraftSaysWhatItCannotSettle(t *testing.T) {
	settings := testkit.Config(t, "").Settings
	d, err := initFrom(t, settings, draft.Given{}, "no,day\n1,01/02/2024\n1,02/02/2024\n2,K\xf6ln\n")
	require.NoError(t, err)
	require.Equal(t, []int{3, 2}, []int{d.Records, d.Mapped})
	require.Contains(t, d.Problems[0], "line 4: the row is not UTF-8")
	require.Contains(t, d.YAML, "day stays text, since its dates could be read in two ways")
	require.Contains(t, d.YAML, "use group_by")
	for sample, want := range map[string]string{"": "empty", "id\n": "no record", "UNB+UNOC:3+": "EDIFACT", `{"a":true}`: "--id"} {
		_, err := initFrom(t, settings, draft.Given{}, sample)
		require.ErrorIs(t, err, ops.ErrRefused)
		require.ErrorContains(t, err, want)
	}
}

func TestADraftFitsItsTable(t *testing.T) {
	l := testkit.NewLocal(t, server, "")
	settings := l.Config.Settings
	settings.DatabaseURL = l.Pool.Config().ConnString()
	const sample = "ID,Customer ID,Qty,Placed On,Order,Paid\n7,3,2,31.12.2024,a,yes\n"

	d, err := initFrom(t, settings, draft.Given{Table: "public.sales"}, sample)
	require.NoError(t, err)
	require.Contains(t, d.Problems[0], "there is no table public.sales")
	l.Exec(strings.ReplaceAll(regexp.MustCompile(`(?s)create table.*\);`).FindString(d.YAML), "#", ""))
	cfg := testkit.Config(t, d.YAML)
	_, err = table.Handler(t.Context(), l.Pool, "sale", cfg.Types["sale"].Table)
	require.NoError(t, err, "the statement in the comment creates a table that fits")

	l.Exec(`create table orders (id serial primary key, customer_id bigint references sales, qty int, "placedOn" date,
		paid boolean, owner text not null)`)
	d, err = initFrom(t, settings, draft.Given{Table: "orders", Source: "ERP"}, sample)
	require.NoError(t, err)
	require.Equal(t, map[string]config.Field{"qty": {Path: "qty"}, "placedOn": {Path: "placed_on"}, "paid": {Path: "paid"}},
		testkit.Config(t, d.YAML).Types["order"].Table.Columns)
	require.Equal(t, `order ERP:7 {"customer_id":"3","id":"7","order":"a","paid":true,"placed_on":"2024-12-31","qty":2}`,
		firstMessage(t, d, sample))
	require.Len(t, d.Problems, 1)
	require.Contains(t, d.Problems[0], "owner")
}

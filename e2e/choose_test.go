package e2e

import (
	"encoding/csv"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/testkit"
)

const countriesMapping = `
types:
  country:
    choose: {fields: {name: [UN, OA]}}
    table: {name: countries, columns: {code: code, name: name}}
mappings:
  OA: {format: csv, source: OA, type: country, ids: {OA: id, ISO: code}, data: {code: code, name: name}}
  UN:
    format: csv
    source: UN
    type: country
    ids: {ISO: ISO3166-1-Alpha-2}
    data: {code: ISO3166-1-Alpha-2, name: UNTERM English Short}
`

func TestTwoPublishersOfThePlacesGiveTheSameNamesInEitherOrder(t *testing.T) {
	if _, err := os.Stat(*places + "/expected-names.csv"); *places == "" || err != nil {
		t.Skip("the places data is not part of the project; name its folder with -places")
	}
	files := map[string]string{"OA": "/countries.csv", "UN": "/country-codes.csv"}
	rows, err := csv.NewReader(strings.NewReader(readFile(t, *places+"/expected-names.csv"))).ReadAll()
	require.NoError(t, err)
	var want []string
	for _, row := range rows[1:] {
		want = append(want, row[0]+" "+row[1])
	}
	for _, order := range [][]string{{"OA", "UN"}, {"UN", "OA"}} {
		e := envOn(t, shared, countriesMapping)
		e.Exec(`create table countries (id bigint generated always as identity primary key, code text, name text)`)
		e.worker()
		for _, source := range order {
			e.starter("backfill", "--wait", "--mapping", source, "--export", "1", *places+files[source])
		}
		require.ElementsMatch(t, want, e.Texts(`select concat(code, ' ', name) from countries`), order)
	}
}

func TestAnOperatorExplainsRecomputesAndUndoesAMerge(t *testing.T) {
	const rules = "types: {customer: {choose: {fields: {name: [%s]}}}, order: {choose: {}}}"
	e := newEnv(t, fmt.Sprintf(rules, "ERP, CRM"))
	stop := e.worker()
	e.starter("send", "--wait", e.messages(`ERP/1 customer ERP:1 {"name":"Erp"}`, `CRM/1 customer CRM:1 ERP:1 {"name":"Crm"}`,
		`CRM/2 customer CRM:2 {"name":"Other"}`, "CRM/o order CRM:9 to>customer/CRM:2"))
	require.Regexp(t, `name +\[ERP, CRM\] +"Erp" +ERP .* ERP/1\n +not +"Crm" +CRM`, e.starter("explain", "customer", "CRM", "1"))
	e.try(1, "explain", "other", "CRM", "1")

	e.Config.Config = e.file("new.yaml", fmt.Sprintf(rules, "CRM, ERP"))
	require.Contains(t, e.starter("recompute", "customer", "--dry-run"), `name from "Erp" to "Crm"`)
	require.Contains(t, e.try(1, "recompute", "customer").stderr, "differs from the configuration in force")
	stop()
	e.Config.File = testkit.Config(t, fmt.Sprintf(rules, "CRM, ERP")).File
	e.worker()
	require.Contains(t, e.starter("recompute", "customer"), "1 of 2 objects differed; 0 still do")

	keep, drop := e.Entry("CRM/1").ObjectID, e.Entry("CRM/2").ObjectID
	e.starter("ids", "merge", "customer", keep, drop)
	require.JSONEq(t, `{"name":"Other"}`, string(e.Object("customer", "ERP:1").Data))
	require.Contains(t, e.starter("ids", "unmerge", "customer", drop), "is back, with 1 identifiers")
	require.JSONEq(t, `{"name":"Crm"}`, string(e.Object("customer", "ERP:1").Data))
	require.Contains(t, string(e.Object("order", "CRM:9").Refs), drop)

	e.starter("ids", "unlink", "customer", "CRM", "1")
	eventually(t, "the ERP's name shows", func() bool { return string(e.Object("customer", "ERP:1").Data) == `{"name":"Erp"}` })
}

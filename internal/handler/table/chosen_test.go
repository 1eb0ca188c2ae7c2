package table_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/step"
)

const chosenTables = `
	create table parties (id bigint generated always as identity primary key, name text not null, email text unique,
		phone text, vat text, street text, city text, extra jsonb, unmapped text);
	create table products (id bigint generated always as identity primary key);
	create table sales (id bigint generated always as identity primary key, party bigint not null references parties);
	create table sale_lines (sale bigint references sales, n integer, product bigint references products, qty integer)`

const chosenMapping = `
defaults: {choose: {}}
types:
  party:
    choose: {fields: {name: [ERP, CRM], email: [ERP], vat: [ERP], address: newest}}
    table:
      name: parties
      match: [email]
      columns:
        name: {path: name, sources: {ERP: firma}}
        email: email
        phone: phone
        vat: vat
        street: address.street
        city: address.city
        extra: extra
  product: {table: {name: products}}
  sale:
    table:
      name: sales
      columns: {party: {ref: party}}
      children:
        - {name: sale_lines, parent: sale, rows: lines, position: n, columns: {product: {ref: products, type: product}, qty: qty}}
`

func TestOnlyChangedChosenValuesAreWrittenAndARowIsFoundByWhatWasSent(t *testing.T) {
	l := with(t, chosenTables, chosenMapping)
	inTurn(l, `ERP/1 party ERP:1 {"firma":"Erp","name":"unread","email":"a@example.com","vat":"DE1","extra":{"a":1,"b":1},
			"address":{"street":"Quay 1","city":"Kiel"}}`,
		`CRM/1 party CRM:1 {"Name":"Crm","email":"a@example.com","phone":"1","vat":"no","extra":{"c":1},"address":{"city":"Ulm"}}`)
	require.Equal(t, `Erp|a@example.com|1|DE1|Ulm|{"a": 1, "b": 1, "c": 1}`, rows(l, "name, email, phone, vat, street, city, extra", "parties"))

	l.Exec(`update parties set phone = 'edited'`)
	inTurn(l, `SHOP/1 party CRM:1 {"NAME":"Shop","phone":"1"}`, `ERP/2 party ERP:1 {"firma":null,"extra":{"a":null}}`)
	require.Equal(t, `Crm|edited|{"b": 1, "c": 1}`, rows(l, "name, phone, extra", "parties"))

	l.Exec(`delete from parties`)
	l.Send(`CRM/2 party CRM:1`)
	require.Equal(t, `1|Crm|1|DE1`, rows(l, "id, name, phone, vat", "parties"), "a row that is made again has every value")
}

func TestListsThatStandSideBySideComeFromOneSource(t *testing.T) {
	l := with(t, chosenTables, chosenMapping)
	inTurn(l, "P/1 product P:1", "P/2 product P:2", `ERP/1 party ERP:1 {"firma":"Erp"}`,
		`A/1 sale K:1 party>party/ERP:1 products>>product/P:1 {"lines":[{"qty":1}]}`,
		`B/1 sale K:1 products>>product/P:2 {"lines":[{"qty":2}]}`,
		`A/2 sale K:1 products>>product/P:1 {"lines":[{"qty":3}]}`)
	require.Equal(t, "1|3", rows(l, "product, qty", "sale_lines"))
	l.Send(`B/2 sale K:1 products>>product/P:1 {"lines":[{"qty":2}]}`)
	require.Equal(t, "1|2", rows(l, "product, qty", "sale_lines"))
	inTurn(l, `C/1 sale K:1 party>party/ERP:1`, "A/3 sale K:1 delete", "B/3 sale K:1 delete")
	l.Is(status.Done, "B/3")
	require.Empty(t, rows(l, "product, qty", "sale_lines"))
}

func TestAnUnmergeBringsARowBackUnderItsIdOrChangesNothing(t *testing.T) {
	l := with(t, chosenTables, chosenMapping)
	inTurn(l, `ERP/1 party ERP:1 @1 {"firma":"One","email":"one@example.com"}`,
		`ERP/2 party ERP:2 @2 {"firma":"Two","email":"two@example.com"}`, "S/1 sale S:1 party>party/ERP:2")
	l.Exec(`update parties set phone = 'by hand' where id = 2`)
	_, err := repair.Run(t.Context(), l.Runner.Engine, step.Repair{Type: "party", To: "1", From: "2"})
	require.NoError(t, err)
	inTurn(l, `ERP/3 party ERP:1 @3 {"vat":"DE1"}`, "S/2 sale S:2 party>party/ERP:2", "S/3 sale S:3 party>party/ERP:1")
	const merged = "1|Two|two@example.com|by hand|DE1"
	require.Equal(t, merged, rows(l, "id, name, email, phone, vat", "parties"))

	l.Exec(`insert into parties (name, email) values ('in the way', 'one@example.com')`)
	_, err = repair.Run(t.Context(), l.Runner.Engine, step.Repair{Type: "party", From: "2", Unmerge: true})
	require.ErrorContains(t, err, "parties_email_key")
	l.Exec(`delete from parties where id = 3`)
	require.Equal(t, merged, rows(l, "id, name, email, phone, vat", "parties"))
	require.Equal(t, "1", l.Object("party", "ERP:2").ObjectID)

	r, err := repair.Run(t.Context(), l.Runner.Engine, step.Repair{Type: "party", From: "2", Unmerge: true})
	require.NoError(t, err)
	require.Equal(t, "1|One|one@example.com|DE1 2|Two|two@example.com|by hand", rows(l, "id, name, email, phone, vat", "parties"))
	require.Equal(t, "1|2 2|2 3|1", rows(l, "id, party", "sales"))
	require.Empty(t, r.Left)
}

#!/usr/bin/env bash
# Runs the whole exchange until Ctrl-C, on servers of its own that leave nothing behind. Run it from the project's root.
set -euo pipefail
export CROSSWALK_CONFIG=examples/exchange/crosswalk.yaml SHOP_SECRET=shop-example PAYMENTS_SECRET=whsec_example
export CROSSWALK_DATABASE_URL=postgres://crosswalk:crosswalk@127.0.0.1:54329/crosswalk
export CRM_URL=http://127.0.0.1:8490 CRM_LOGIN=crm:example
x=examples/exchange
work=$(mktemp -d)
chmod 755 "$work"
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -r "$work"' EXIT
go build -o "$work/" ./devstack ./starter ./worker ./$x/crm

"$work/devstack" --no-worker --dir "$work/data" &
"$work/crm" &
until psql "$CROSSWALK_DATABASE_URL" -c '' 2>/dev/null; do sleep 1; done
psql -q "$CROSSWALK_DATABASE_URL" -f $x/tables.sql
psql -q "$CROSSWALK_DATABASE_URL" -c "insert into erp.debtors values ('0010040', 'Dock Deli', 'hello@dock-deli.example.com', 900)"
"$work/worker" &
until curl -sf http://127.0.0.1:8480/readyz >/dev/null; do sleep 1; done
"$work/starter" feed watch customers --key id --type customer
"$work/starter" feed publish customer

$x/post shop orders/updated $x/order-1001-updated.json
$x/post payments $x/payment-succeeded.json
"$work/starter" send --wait --mapping debezium $x/support-changes.jsonl
"$work/starter" send --wait --mapping erp --export 2026-05-04 $x/erp-customers.xlsx
"$work/starter" console
wait

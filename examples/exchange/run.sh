#!/usr/bin/env bash
# Runs the whole exchange until Ctrl-C, on servers of its own that leave nothing behind. Run it from the folder that has examples.
# It builds the programs, unless it is told what stands before their names, such as ./crosswalk- or ~/go/bin/.
set -euo pipefail
export CROSSWALK_CONFIG=examples/exchange/crosswalk.yaml SHOP_SECRET=shop-example PAYMENTS_SECRET=whsec_example
export CROSSWALK_DATABASE_URL=postgres://crosswalk:crosswalk@127.0.0.1:54329/crosswalk
export CRM_URL=http://127.0.0.1:8490 CRM_LOGIN=crm:example
x=examples/exchange
work=$(mktemp -d)
chmod 755 "$work"
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -r "$work"' EXIT
bin=${1:-$work/}
(($#)) || go build -o "$bin" ./devstack ./starter ./worker ./$x/crm

"${bin}devstack" --no-worker --dir "$work/data" &
"${bin}crm" &
until psql "$CROSSWALK_DATABASE_URL" -c '' 2>/dev/null; do sleep 1; done
psql -q "$CROSSWALK_DATABASE_URL" -f $x/tables.sql
psql -q "$CROSSWALK_DATABASE_URL" -c "insert into erp.debtors values ('0010040', 'Dock Deli', 'hello@dock-deli.example.com', 900)"
"${bin}worker" &
until curl -sf http://127.0.0.1:8480/readyz >/dev/null; do sleep 1; done
"${bin}starter" feed publish customer

$x/post shop orders/updated $x/order-1001-updated.json
$x/post payments $x/payment-succeeded.json
"${bin}starter" send --wait --mapping debezium $x/support-changes.jsonl
"${bin}starter" send --wait --mapping erp --export 2026-05-04 $x/erp-customers.xlsx
"${bin}starter" console
wait

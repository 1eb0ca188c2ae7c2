#!/usr/bin/env bash
# Runs two Crosswalks, north and south, on a running "devstack --no-worker", until Ctrl-C. Run it from the project's root.
set -euo pipefail
server=postgres://crosswalk:crosswalk@127.0.0.1:54329
bin=$(mktemp -d)
go build -o "$bin/" ./starter ./worker
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -r "$bin"' EXIT

port=8481
for system in north south; do
  export CROSSWALK_SYSTEM_ID=$system CROSSWALK_TASK_QUEUE=$system CROSSWALK_DATABASE_URL=$server/$system
  export CROSSWALK_CONFIG=examples/sync/$system.yaml CROSSWALK_HTTP_ADDRESS=127.0.0.1:$((port++))
  if ! psql "$CROSSWALK_DATABASE_URL" -c '' 2>/dev/null; then
    psql -q "$server/crosswalk" -c "create database $system"
    psql -q "$CROSSWALK_DATABASE_URL" -f examples/sync/tables.sql
  fi
  "$bin/worker" &
done
wait

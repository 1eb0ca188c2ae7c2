-- The objects that parked items wait for. Any one row meets its need; an item wakes when it has no need left.
create table crosswalk.needs (
    item_id   bigint not null references crosswalk.items on delete cascade,
    need      integer not null,
    kind      text not null check (kind in ('object', 'reference', 'handler')),
    name      text not null,
    type      text collate "C" not null,
    system_id text collate "C" not null,
    entity_id text collate "C" not null,
    -- One of our own ids that Crosswalk knows and the handler denies.
    vanished  boolean not null,
    primary key (item_id, need, system_id, entity_id)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0);

create index needs_by_identifier on crosswalk.needs (type, system_id, entity_id);

-- The one item that a parked item waits behind, and its revision at the time.
create table crosswalk.holds (
    item_id  bigint primary key references crosswalk.items on delete cascade,
    kind     text not null check (kind in ('predecessor', 'root', 'turn')),
    behind   bigint not null,
    revision integer not null
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0);

create index holds_by_holder on crosswalk.holds (behind);

-- Changes that may end a wait, committed with the change itself.
create table crosswalk.wakeups (
    id        bigint generated always as identity primary key,
    item_id   bigint,
    parked    boolean not null default false,
    type      text collate "C",
    object_id text collate "C"
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0);

-- Signals that Temporal has yet to take. They can outlive their item.
create table crosswalk.signals (
    id          bigint generated always as identity primary key,
    item_id     bigint not null,
    queue       text not null,
    external_id text not null,
    due_at      timestamptz not null default now()
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0);

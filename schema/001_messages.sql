-- Names and identifiers use the "C" collation: they are opaque, and an upgrade
-- of the operating system's locales must never corrupt a unique index on them.

-- Messages and items share their numbers, which give the order of acceptance.
create sequence crosswalk.numbers;

-- The journal. A row outlives its body, so that a duplicate is always recognised.
create table crosswalk.messages (
    id              bigint primary key,
    source          text collate "C" not null,
    message_id      text collate "C" not null,
    digest          bytea not null,
    type            text collate "C" not null,
    operation       text not null,
    root_message_id text collate "C",
    box             text collate "C" not null,
    root_box        text collate "C" not null,
    channel         text collate "C" not null,
    accepted_at     timestamptz not null default now(),
    -- The rest is set when the message's item leaves the queue.
    status          text check (status in ('done', 'superseded', 'discarded')),
    note            text,
    retries         integer,
    handler_id      text,
    object_id       text collate "C",
    finished_at     timestamptz,
    unique (source, message_id)
) with (fillfactor = 70);

create table crosswalk.bodies (
    id       bigint primary key references crosswalk.messages,
    envelope json not null,
    data     json
);

-- The queue: one item for each unfinished unit of work.
create table crosswalk.items (
    id            bigint primary key default nextval('crosswalk.numbers'),
    queue         text collate "C" not null,
    external_id   text collate "C" not null,
    type          text collate "C" not null default '',
    box           text collate "C" not null default '',
    root_box      text collate "C" not null default '',
    status        text not null default 'received'
                  check (status in ('received', 'waiting', 'retrying', 'suspended', 'failed', 'terminated')),
    active        boolean not null generated always as (status not in ('failed', 'terminated')) stored,
    reason        text not null default '',
    note          text not null default '',
    retries       integer not null default 0,
    -- The objects that an ambiguity or conflict names, so that a merge finds what it mends.
    suspects      text[],
    created_at    timestamptz not null default now(),
    updated_at    timestamptz not null default now(),
    waiting_since timestamptz,

    -- The fence, and when to ask Temporal whether a run is still behind it.
    handler_id    text,
    run_id        text,
    check_at      timestamptz,
    renewed       boolean not null default false,

    -- What other items must know to decide whether this one holds them back.
    source        text collate "C",
    group_id      text collate "C",
    operation     text,
    version       bigint,
    creates       boolean not null default false,
    deferred      boolean not null default false,
    yielded       boolean not null default false,
    revision      integer not null generated always as (deferred::integer + yielded::integer) stored,

    -- Lost its place in line by failing; forced lets it apply all the same.
    late          boolean not null default false,
    forced        boolean not null default false
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0);

create index items_untaken on crosswalk.items (queue, type, id) where status = 'received' and handler_id is null;
create index items_in_flight on crosswalk.items (id) where status = 'received' and handler_id is not null;
create index items_to_check on crosswalk.items (check_at) where check_at is not null;
create index items_by_group on crosswalk.items (source, group_id, id);

-- The identifiers that each queued message carries.
create table crosswalk.claims (
    type      text collate "C" not null,
    system_id text collate "C" not null,
    entity_id text collate "C" not null,
    item_id   bigint not null references crosswalk.items on delete cascade,
    primary key (type, system_id, entity_id, item_id)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0);

create index claims_by_item on crosswalk.claims (item_id);

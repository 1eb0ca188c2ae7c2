-- A source's position is in crosswalk.readers. This has what operators see and set.
create table crosswalk.sources (
    name      text collate "C" primary key,
    paused    boolean not null default false,
    -- Its lag counts from here: all that the source had at that moment is stored.
    caught_up timestamptz,
    watermark text not null default ''
);

create table crosswalk.source_runs (
    source   text collate "C" not null,
    id       text collate "C" not null,
    began    timestamptz not null,
    ended    timestamptz,
    complete boolean not null,
    counts   json not null,
    -- Why it has stopped. The next run goes on from there.
    problem  text not null default '',
    primary key (source, id)
);

-- Hashes of the files that have been read: of their content, and of their name, size and time.
create table crosswalk.source_files (
    source  text collate "C" not null,
    content bytea not null,
    stamp   bytea not null,
    read_at timestamptz not null default clock_timestamp(),
    primary key (source, stamp)
);
create index source_files_by_content on crosswalk.source_files (source, content);
create index source_files_by_time on crosswalk.source_files (source, read_at);

-- The members that a complete run has had, so that it can go on after it was cut off.
create table crosswalk.export_seen (
    mapping text collate "C" not null,
    began   bigint not null,
    id      bigint generated always as identity,
    members bigint[] not null,
    primary key (mapping, id)
);

-- The began of the first of the complete runs in a row that have lacked it.
alter table crosswalk.export_members add column lacked bigint;
create index export_members_lacked on crosswalk.export_members (mapping) where lacked is not null;

-- The last comparison of each target with our objects, and what it has found.
create table crosswalk.reconciliations (
    target   text collate "C" primary key,
    began    timestamptz not null,
    ended    timestamptz not null default now(),
    records  bigint not null,
    repaired boolean not null,
    problem  text not null
);

create table crosswalk.findings (
    type      text collate "C" not null,
    system_id text collate "C" not null,
    -- Empty for an object that has no record there, and object_id for a record that has no object here.
    entity_id text collate "C" not null,
    object_id text collate "C" not null,
    kind      text not null check (kind in ('missing', 'extra', 'different')),
    fields    text[] not null,
    primary key (type, system_id, entity_id, object_id)
);
create index findings_by_object on crosswalk.findings (type, object_id);
create index findings_by_target on crosswalk.findings (system_id, kind);

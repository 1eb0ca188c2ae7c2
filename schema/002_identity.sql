create table crosswalk.objects (
    type        text collate "C" not null,
    object_id   text collate "C" not null,
    deleted     boolean not null default false,
    merged_into text collate "C",
    created_at  timestamptz not null default now(),
    primary key (type, object_id)
);

create index objects_by_redirect on crosswalk.objects (type, merged_into) where merged_into is not null;

-- The id map. One identifier may lead to several objects, since imported maps hold such rows.
create table crosswalk.identifiers (
    type        text collate "C" not null,
    system_id   text collate "C" not null,
    entity_id   text collate "C" not null,
    object_id   text collate "C" not null,
    system_name text not null default '',
    -- The message that taught the identifier, or the audit entry of the repair that placed it.
    taught_by   bigint,
    audit_id    bigint,
    created_at  timestamptz not null default now(),
    primary key (type, system_id, entity_id, object_id)
);

create index identifiers_by_object on crosswalk.identifiers (type, object_id);

-- How far each source has got with each object.
create table crosswalk.marks (
    type      text collate "C" not null,
    object_id text collate "C" not null,
    source    text collate "C" not null,
    version   bigint,
    message   bigint not null,
    primary key (type, object_id, source)
);

-- A tombstone remembers identifiers and marks for an object that was never created.
create table crosswalk.tombstones (
    type      text collate "C" not null,
    system_id text collate "C" not null,
    entity_id text collate "C" not null,
    tombstone bigint not null,
    primary key (type, system_id, entity_id)
);

create index tombstones_by_number on crosswalk.tombstones (tombstone);

create table crosswalk.tombstone_marks (
    tombstone bigint not null,
    source    text collate "C" not null,
    version   bigint,
    message   bigint not null,
    primary key (tombstone, source)
);

-- What Crosswalk knows of a message beside its content, such as who has made a correction.
alter table crosswalk.bodies add column intent json;

-- The audit entry of the undo that has taken a message back.
alter table crosswalk.messages add column undone_by bigint;
create index messages_by_undo on crosswalk.messages (undone_by) where undone_by is not null;

alter table crosswalk.contributions
    -- The number of the record's last message that counts.
    add column last bigint,
    -- What its sayings have come to, beside the values. Without it, nothing is known of how they came about.
    add column standing json;

-- Each message's part in a contribution, which is their sum. A contribution of one message has no row here.
create table crosswalk.sayings (
    type      text collate "C" not null,
    system_id text collate "C" not null,
    entity_id text collate "C" not null,
    source    text collate "C" not null,
    -- 0 for the sum of those that can no longer be told apart, and negative for local edits.
    message   bigint not null,
    undone    boolean not null default false,
    at        timestamptz not null default now(),
    saying    json not null,
    -- Hashes of the identifiers that its references name.
    refers    bigint[],
    primary key (type, system_id, entity_id, source, message)
);
create index sayings_by_reference on crosswalk.sayings using gin (refers) where refers is not null;
create index sayings_by_time on crosswalk.sayings (at) where message <> 0;

-- The changes that one message has made to an object's values.
create table crosswalk.history (
    type      text collate "C" not null,
    object_id text collate "C" not null,
    id        bigint generated always as identity,
    at        timestamptz not null,
    message   bigint not null,
    source    text not null,
    actor     text not null,
    changes   json not null,
    creates   boolean not null,
    -- Hashes of the objects that the changes refer to, and of records that have left the object since.
    refers    bigint[],
    primary key (type, object_id, id)
);
create index history_by_reference on crosswalk.history using gin (refers) where refers is not null;
create index history_by_time on crosswalk.history (at);

-- The rows of users' tables that a delete or a merge has removed or changed.
create table crosswalk.kept_rows (
    type      text collate "C" not null,
    object_id text collate "C" not null,
    id        bigint generated always as identity,
    at        timestamptz not null default now(),
    merged    boolean not null,
    relation  text not null,
    -- The row as it was. Of one that is still there, its key and the columns that were changed.
    was       json not null,
    -- The same columns afterwards, or null if the row was removed.
    became    json,
    primary key (type, object_id, id)
);
create index kept_rows_by_time on crosswalk.kept_rows (merged, at);

-- The identifiers that an undo has taken off an object, for when it is itself undone.
create table crosswalk.unlearned (
    type        text collate "C" not null,
    object_id   text collate "C" not null,
    system_id   text collate "C" not null,
    entity_id   text collate "C" not null,
    system_name text not null,
    taught_by   bigint not null,
    primary key (type, object_id, system_id, entity_id)
);
create index unlearned_by_identifier on crosswalk.unlearned (type, system_id, entity_id);

-- What an undo could not take back, and why.
create table crosswalk.left_by_undo (
    audit_id bigint not null references crosswalk.bulk_actions on delete cascade,
    message  bigint not null,
    why      text not null,
    primary key (audit_id, message)
);

-- While a type had no choose, its objects were written past what is remembered of them. A Version or a Time shows that.
update crosswalk.chosen g set given = '{"stale":true}'
where exists (
    select from crosswalk.marks m cross join lateral (
        select max(c.version) as version, max(c.time) as time
        from crosswalk.identifiers i join crosswalk.contributions c using (type, system_id, entity_id)
        where (i.type, i.object_id, c.source) = (m.type, m.object_id, m.source)) said
    where (m.type, m.object_id) = (g.type, g.object_id) and (m.version > said.version or m.time > said.time));

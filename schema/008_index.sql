-- indexed records that the message was handed to the index, and index_fault why that came to nothing.
alter table crosswalk.messages add column indexed boolean not null default false, add column index_fault text;

-- An EDIFACT interchange keeps its bytes in raw. charset is set for those alone: to the sender's override, or to ''.
alter table crosswalk.bodies add column charset text;

-- The sync table. An entry stands for all the documents of its message; its index name is the message's channel.
create table crosswalk.index_sync (
    id         bigint generated always as identity primary key,
    message    bigint not null,
    index_name text not null,
    operation  text not null,
    at         timestamptz not null default now()
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0);

-- Locking its one row is what lets one batch run at a time.
create table crosswalk.index_service (
    only_row boolean primary key default true check (only_row),
    paused   boolean not null default false
);

insert into crosswalk.index_service default values;

-- Place 0 is a message's header. A row holds only the fields in which it differs from that.
create table crosswalk.index_documents (
    message    bigint not null,
    place      integer not null,
    -- Each field leads to a list of texts.
    fields     jsonb not null,
    -- For each field that an answer has set, that answer's rank, so that the newest wins in any order.
    ranks      jsonb,
    -- The header alone has these: the fields that any row holds, or null if there is no row; and the timestamp.
    row_fields text[],
    at         timestamptz,
    primary key (message, place)
);

-- The inverted index.
create table crosswalk.index_terms (
    message bigint not null,
    place   integer not null,
    field   text collate "C" not null,
    value   text collate "C" not null,
    primary key (field, value, message, place)
);

-- What answers say of other messages. They are kept, since a target may come late or be indexed again.
create table crosswalk.index_updates (
    origin    bigint not null,
    place     integer not null,
    -- UPD once it has found a target, and UDD until then.
    operation text not null,
    -- The one of its terms by which a new document finds it.
    field     text collate "C" not null,
    value     text collate "C" not null,
    terms     jsonb not null,
    changes   jsonb not null,
    at        timestamptz not null,
    primary key (origin, place)
);

create index index_updates_by_term on crosswalk.index_updates (field, value);
create index index_updates_deferred on crosswalk.index_updates (at) where operation = 'UDD';

-- How far each unfinished reindex has got.
create table crosswalk.reindexes (
    selection text primary key,
    reached   bigint not null default 0,
    handed    bigint not null default 0
);

create table crosswalk.subscribers (
    name       text collate "C" primary key,
    last_error text not null default ''
);

-- What each subscriber has yet to hear.
create table crosswalk.notices (
    id         bigint generated always as identity,
    subscriber text collate "C" not null,
    message    bigint not null,
    status     text not null,
    reason     text not null,
    at         timestamptz not null default now(),
    primary key (subscriber, id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0);

-- Tells the index and every other subscriber that messages are new (ADD) or have a new status (UPD).
create function crosswalk.publish(operation text, numbers bigint[], statuses text[], reason text)
returns void language plpgsql set enable_seqscan = off set jit = off as $$
begin
    insert into crosswalk.index_sync (message, index_name, operation)
    select id, channel, publish.operation from crosswalk.messages where id = any(numbers) and indexed;

    if exists (select from crosswalk.subscribers) then
        insert into crosswalk.notices (subscriber, message, status, reason)
        select s.name, m.number, m.status, publish.reason
        from unnest(numbers, statuses) m(number, status), crosswalk.subscribers s order by m.number;
    end if;
end
$$;

create function crosswalk.item_moved() returns trigger language plpgsql as $$
begin
    perform crosswalk.publish('UPD', array[new.id], array[new.status], new.reason);
    return null;
end
$$;

-- The journal publishes a message's arrival and its end. This covers every move between them.
create trigger publish after update of status on crosswalk.items
for each row when (new.queue = 'message' and (old.status, old.reason) <> (new.status, new.reason))
execute function crosswalk.item_moved();

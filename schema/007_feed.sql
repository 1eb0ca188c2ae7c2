-- Events wait here, unnumbered, until they have committed. Writers share no lock.
create table crosswalk.new_events (
    id          bigint generated always as identity primary key,
    kind        text not null,
    object_type text not null,
    object_id   text not null,
    group_name  text not null default '',
    flags       text[] not null default '{}',
    -- The systems that the change came through, if a message caused it.
    via         text[],
    at          timestamptz not null default now()
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0);

-- The feed. One sequencer at a time moves events here, so the numbers have no gaps and appear in order.
create table crosswalk.events (
    number      bigint primary key,
    kind        text not null,
    object_type text not null,
    object_id   text not null,
    group_name  text not null,
    flags       text[] not null,
    via         text[],
    at          timestamptz not null
);

create table crosswalk.feed (
    only_row  boolean primary key default true check (only_row),
    newest    bigint not null default 0,
    pruned_to bigint not null default 0
);

insert into crosswalk.feed default values;

create table crosswalk.consumers (
    -- NAME, or NAME/INSTANCE.
    name          text collate "C" primary key,
    watermark     bigint not null,
    -- Set for one that workers run, whose events no command may take.
    driven        boolean not null,
    skipped       bigint[] not null default '{}',
    -- After a failure, events up to this number are handed over singly, so that the error names one.
    careful_until bigint not null default 0,
    last_error    text not null default '',
    updated_at    timestamptz not null default now()
);

-- Outbound messages, stored with the watermark and kept until their target has taken them.
create table crosswalk.outbox (
    id         bigint generated always as identity primary key,
    target     text collate "C" not null,
    message_id text not null,
    body       text not null,
    -- Why the target refused it. Such a message is kept aside.
    refusal    text
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0);

create index outbox_due on crosswalk.outbox (target, id) where refusal is null;

create table crosswalk.targets (
    name       text collate "C" primary key,
    last_error text not null
);

-- While a handler runs, crosswalk.cause holds its message's type and then the systems that the message came through.
create function crosswalk.via(object_type text) returns text[] language sql stable as $$
    select case when (nullif(current_setting('crosswalk.cause', true), '')::text[])[1] = object_type
        then (nullif(current_setting('crosswalk.cause', true), '')::text[])[2:] end
$$;

-- Adds an event to the feed, in the caller's transaction.
create function crosswalk.emit(kind text, object_type text, object_id text, group_name text default '', flags text[] default '{}')
returns void language plpgsql as $$
begin
    if kind is null or kind not in ('created', 'modified') or coalesce(object_type, '') = '' or coalesce(object_id, '') = '' then
        raise invalid_parameter_value using message = 'an event needs the kind created or modified, an object type and an object id';
    end if;
    insert into crosswalk.new_events (kind, object_type, object_id, group_name, flags, via)
    values (kind, object_type, object_id, coalesce(group_name, ''), coalesce(flags, '{}'), crosswalk.via(object_type));
end
$$;

create function crosswalk.document_changed() returns trigger language plpgsql as $$
begin
    insert into crosswalk.new_events (kind, object_type, object_id, via)
    values (case tg_op when 'INSERT' then 'created' else 'modified' end,
        coalesce(new.type, old.type), coalesce(new.id, old.id), crosswalk.via(coalesce(new.type, old.type)));
    return null;
end
$$;

create trigger feed after insert or delete on crosswalk.documents
for each row execute function crosswalk.document_changed();

create trigger feed_update after update on crosswalk.documents
for each row when ((old.data::text, old.refs, old.deleted) <> (new.data::text, new.refs, new.deleted))
execute function crosswalk.document_changed();

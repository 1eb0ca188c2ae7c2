-- The configuration in force is the revision with the highest number.
create table crosswalk.revisions (
    number       integer primary key,
    at           timestamptz not null default now(),
    actor        text not null,
    why          text not null,
    -- A person has applied it. Otherwise a worker has started with it.
    applied      boolean not null,
    file_name    text not null,
    system_id    text not null,
    -- The file, without comments and secrets.
    content      json not null,
    -- The addresses and variables that a person has changed, and that so take the place of each program's own.
    pinned       text[] not null,
    digest       bytea not null,
    rules_digest bytea not null
);

create table crosswalk.workers (
    id       uuid primary key,
    name     text not null,
    seen_at  timestamptz not null,
    -- The revision that it works by. If it cannot follow the one in force, problem says why.
    revision integer not null,
    problem  text not null,
    -- A revision that it is asked to try before that is put in force, and what it has found.
    trial    text,
    verdict  text
);

-- It runs with its owner's rights, so that a role that only sends needs no new grant.
create function crosswalk.in_force(schema_version integer, revision integer) returns boolean
language plpgsql security definer set search_path = pg_catalog as $$
begin
    if (select version from crosswalk.schema_version) > schema_version then
        raise exception 'Crosswalk has been upgraded; stop this program, and start the new release' using errcode = 'cannot_connect_now';
    end if;
    return revision >= (select coalesce(max(number), 0) from crosswalk.revisions);
end
$$;

-- A transaction calls this as it begins, and again as it commits. The lock is then held until the commit is over,
-- and a new revision waits for it.
create function crosswalk.require_in_force(schema_version integer, revision integer, lock_key bigint)
returns void language plpgsql as $$
begin
    if lock_key is not null then
        perform pg_advisory_xact_lock_shared(lock_key);
    end if;
    if not crosswalk.in_force(schema_version, revision) then
        raise exception 'another configuration has been put in force' using errcode = 'CW001';
    end if;
end
$$;

-- Programs of the releases before this one know of no revision. Each calls publish to accept or to finish a message,
-- and takes this error for an outage.
alter function crosswalk.publish(text, bigint[], text[], text) rename to tell_subscribers;

create or replace function crosswalk.tell_subscribers(operation text, numbers bigint[], statuses text[], reason text)
returns void language plpgsql set enable_seqscan = off set jit = off as $$
begin
    insert into crosswalk.index_sync (message, index_name, operation)
    select id, channel, tell_subscribers.operation from crosswalk.messages where id = any(numbers) and indexed;

    if exists (select from crosswalk.subscribers) then
        insert into crosswalk.notices (subscriber, message, status, reason)
        select s.name, m.number, m.status, tell_subscribers.reason
        from unnest(numbers, statuses) m(number, status), crosswalk.subscribers s order by m.number;
    end if;
end
$$;

create or replace function crosswalk.item_moved() returns trigger language plpgsql as $$
begin
    perform crosswalk.tell_subscribers('UPD', array[new.id], array[new.status], new.reason);
    return null;
end
$$;

create function crosswalk.publish(text, bigint[], text[], text) returns void language plpgsql as $$
begin
    raise exception 'Crosswalk has been upgraded; stop this program, and start the new release' using errcode = 'cannot_connect_now';
end
$$;

-- So no body is stored without its mentions any more.
insert into crosswalk.mentions
select id, crosswalk.mentions_of(envelope::jsonb) from crosswalk.bodies where not has_mentions and fault = ''
on conflict do nothing;

alter table crosswalk.bodies drop column has_mentions;

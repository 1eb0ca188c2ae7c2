-- Tells the index and every other subscriber that messages are new (ADD) or have a new status (UPD).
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

-- The journal publishes a message's arrival and its end. This covers every move between them.
create or replace trigger publish after update of status on crosswalk.items
for each row when (new.queue = 'message' and (old.status, old.reason) <> (new.status, new.reason))
execute function crosswalk.item_moved();

create or replace function crosswalk.count_arrivals() returns trigger language plpgsql as $$
begin
    insert into crosswalk.arrivals (hour, source, type, messages, first_id, last_id, last_at)
    select date_trunc('hour', accepted_at, 'UTC'), source, type, count(*), min(id), max(id), max(accepted_at)
    from accepted group by 1, 2, 3;
    return null;
end
$$;

create or replace trigger count_arrivals after insert on crosswalk.messages referencing new table as accepted
for each statement execute function crosswalk.count_arrivals();

-- The same hashes from a stored envelope, for the messages that are older than the table.
create or replace function crosswalk.mention(type text, system_id text, entity_id text, refers boolean) returns bigint
language sql stable as $$
    select ('x' || encode(substr(sha256(convert_to(type, 'UTF8') || '\x00'::bytea || convert_to(system_id, 'UTF8')
        || '\x00'::bytea || convert_to(entity_id, 'UTF8')), 1, 8), 'hex'))::bit(64)::bigint & ~1::bigint | refers::integer
$$;

-- The planner expects a thousand rows of each path, and would compile the query anew for every message.
create or replace function crosswalk.mentions_of(envelope jsonb) returns bigint[] language sql stable set jit = off as $$
    select array(
        select crosswalk.mention(envelope ->> 'Type', id ->> 'SystemID', id ->> 'EntityID', false)
        from jsonb_path_query(envelope, '$.Id[*]') id
        union
        select crosswalk.mention(ref ->> 'Type', id ->> 'SystemID', id ->> 'EntityID', true)
        from jsonb_path_query(envelope, '$.Refs.*[*]') ref, jsonb_path_query(ref, '$.Id[*]') id
        union
        select crosswalk.mention('', envelope ->> 'Source', envelope ->> 'RootMessageID', true) where envelope ? 'RootMessageID')
$$;

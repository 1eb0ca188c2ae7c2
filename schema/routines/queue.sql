-- Adds an item to an application queue, in the caller's transaction, and returns its number.
create or replace function crosswalk.enqueue(queue text, external_id text, payload json default null, box text default '', root_box text default '')
returns bigint language plpgsql as $$
declare
    number bigint;
begin
    if queue is null or queue = 'message' or queue !~ '^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$' then
        raise invalid_parameter_value using message =
            'a queue''s name is 1 to 64 letters, digits, dots, hyphens or underscores, and is not "message"';
    end if;
    if coalesce(external_id, '') = '' or greatest(octet_length(external_id), octet_length(box), octet_length(root_box)) > 512 then
        raise invalid_parameter_value using message = 'an item needs an external id; that and its boxes have a limit of 512 bytes';
    end if;
    if octet_length(payload::text) > 4194304 then
        raise invalid_parameter_value using message = 'an item''s payload has a limit of 4194304 bytes';
    end if;
    insert into crosswalk.items (queue, external_id, payload, box, root_box)
    values (queue, external_id, payload, coalesce(box, ''), coalesce(nullif(root_box, ''), box, ''))
    returning id into number;
    return number;
end
$$;

-- The rows that belong to an item go with it. One trigger for a whole statement is much cheaper than foreign keys.
-- Whoever adds such a row must hold a lock on its item.
create or replace function crosswalk.items_removed() returns trigger language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    ids bigint[] := array(select id from removed);
begin
    delete from crosswalk.claims where item_id = any(ids);
    delete from crosswalk.needs where item_id = any(ids);
    delete from crosswalk.holds where item_id = any(ids);
    delete from crosswalk.ring_tries where item_id = any(ids);
    delete from crosswalk.later_waits where item_id = any(ids);
    delete from crosswalk.create_waits where item_id = any(ids);
    return null;
end
$$;

create or replace trigger removed after delete on crosswalk.items referencing old table as removed
for each statement execute function crosswalk.items_removed();

-- A delivery that could not be read is kept as it came, with the reason.
alter table crosswalk.bodies add column raw bytea, add column fault text not null default '';

alter table crosswalk.items add column payload json;

-- Adds an item to an application queue, in the caller's transaction, and returns its number.
create function crosswalk.enqueue(queue text, external_id text, payload json default null, box text default '', root_box text default '')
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

-- How far each periodic job has got.
create table crosswalk.periodic_jobs (
    name       text primary key,
    covered_to timestamptz
);

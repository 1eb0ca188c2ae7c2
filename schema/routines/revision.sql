-- It runs with its owner's rights, so that a role that only sends needs no new grant.
create or replace function crosswalk.in_force(schema_version integer, revision integer) returns boolean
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
create or replace function crosswalk.require_in_force(schema_version integer, revision integer, lock_key bigint)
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

-- Programs of the releases without revisions call this to accept or to finish a message, and take the error for an outage.
create or replace function crosswalk.publish(operation text, numbers bigint[], statuses text[], reason text)
returns void language plpgsql as $$
begin
    raise exception 'Crosswalk has been upgraded; stop this program, and start the new release' using errcode = 'cannot_connect_now';
end
$$;

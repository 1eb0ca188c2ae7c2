-- A stable name for users' own SQL. Later releases may add columns at its end, and change none.
create or replace view crosswalk.id_map as
select type, system_id, entity_id, object_id, system_name, deleted, i.created_at
from crosswalk.identifiers i join crosswalk.objects using (type, object_id);

-- Fails with a serialization error if an erasure is newer than the caller's snapshot. The caller needs no right to lock the row.
create or replace function crosswalk.see_erasures() returns void language sql security definer set search_path = pg_catalog, pg_temp as $$
    select from crosswalk.erasure_key for share
$$;

-- crosswalk.writing is set while Crosswalk itself writes chosen values or repairs objects.
create or replace function crosswalk.notes_edits(object_type text) returns boolean language plpgsql stable as $$
begin
    return current_setting('crosswalk.writing', true) is distinct from 'on'
        and exists (select from crosswalk.choosing where type = object_type);
end
$$;

create or replace function crosswalk.note_edit(object_type text, old_key text, new_key text, relid oid, old_row jsonb, new_row jsonb)
returns void language plpgsql as $$
declare
    relation text := coalesce(pg_partition_root(relid), relid::regclass)::text;
begin
    if old_key is distinct from new_key then
        old_row := null;
        insert into crosswalk.edits (type, object_id, relation, inserted, changed)
        select object_type, old_key, relation, false, '{}' where old_key is not null;
    end if;
    insert into crosswalk.edits (type, object_id, relation, inserted, changed)
    select object_type, new_key, relation, old_row is null, coalesce((
        select jsonb_object_agg(key, value) from jsonb_each(new_row)
        where lower(key) = any(c.columns) and value <> coalesce(old_row -> key, 'null')), '{}')
    from crosswalk.choosing c where c.type = object_type and new_key is not null;
end
$$;

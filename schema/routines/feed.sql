-- While a handler runs, crosswalk.cause holds its message's type and then the systems that the message came through.
create or replace function crosswalk.via(object_type text) returns text[] language sql stable as $$
    select case when (nullif(current_setting('crosswalk.cause', true), '')::text[])[1] = object_type
        then (nullif(current_setting('crosswalk.cause', true), '')::text[])[2:] end
$$;

-- Adds an event to the feed, in the caller's transaction.
create or replace function crosswalk.emit(kind text, object_type text, object_id text, group_name text default '', flags text[] default '{}')
returns void language plpgsql as $$
begin
    if kind is null or kind not in ('created', 'modified') or coalesce(object_type, '') = '' or coalesce(object_id, '') = '' then
        raise invalid_parameter_value using message = 'an event needs the kind created or modified, an object type and an object id';
    end if;
    insert into crosswalk.new_events (kind, object_type, object_id, group_name, flags, via)
    values (kind, object_type, object_id, coalesce(group_name, ''), coalesce(flags, '{}'), crosswalk.via(object_type));
end
$$;

-- Most writes make documents, and one statement for all of those is much cheaper than one for each.
create or replace function crosswalk.documents_made() returns trigger language plpgsql as $$
begin
    insert into crosswalk.new_events (kind, object_type, object_id, via) select 'created', type, id, crosswalk.via(type) from made;
    return null;
end
$$;

create or replace trigger feed_insert after insert on crosswalk.documents referencing new table as made
for each statement execute function crosswalk.documents_made();

create or replace function crosswalk.document_changed() returns trigger language plpgsql as $$
begin
    insert into crosswalk.new_events (kind, object_type, object_id, via) values ('modified', old.type, old.id, crosswalk.via(old.type));
    return null;
end
$$;

create or replace trigger feed after delete on crosswalk.documents
for each row execute function crosswalk.document_changed();

create or replace trigger feed_update after update on crosswalk.documents
for each row when ((old.data::text, old.refs, old.deleted) <> (new.data::text, new.refs, new.deleted))
execute function crosswalk.document_changed();

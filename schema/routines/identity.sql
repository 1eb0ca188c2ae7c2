-- A stable name for users' own SQL. Later releases may add columns at its end, and change none.
create or replace view crosswalk.id_map as
select type, system_id, entity_id, object_id, system_name, deleted, i.created_at
from crosswalk.identifiers i join crosswalk.objects using (type, object_id);

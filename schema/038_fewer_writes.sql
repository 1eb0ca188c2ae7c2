-- A transaction commits one wake-up for each type, however many items and objects it has changed.
alter table crosswalk.wakeups
    alter item_id type bigint[] using array_remove(array[nullif(item_id, 0)], null),
    alter object_id type text[] collate "C" using case when object_id is not null then array[object_id] end;
alter table crosswalk.wakeups rename item_id to item_ids;
alter table crosswalk.wakeups rename object_id to object_ids;

-- The journal writes both rows in one transaction, and removes the body first. The check cost a lock on every message.
alter table crosswalk.bodies drop constraint bodies_id_fkey;

-- A workflow's id begins with its task queue, so an erasure must know each one that has been in use.
create table crosswalk.task_queues (name text primary key);

-- The empty name stands for those that were in use until now, which Temporal can still be asked for.
insert into crosswalk.task_queues select '' where exists (select from crosswalk.messages);

-- A merge's retry had a copy of the merge's reason, which outlived the erasure of the object.
update crosswalk.audit set why = '' where action = 'retry' and details ->> 'selection' ~ '^mended by audit entry \d+$';

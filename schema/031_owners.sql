-- A replay's records are pending in the same table as the messages of a retry, a suspend or a discard.
insert into crosswalk.pending_actions select audit_id, record, '' from crosswalk.pending_replays;
drop table crosswalk.pending_replays;

-- Whatever is read from outside has its lease and its position here.
create table crosswalk.readers (
    -- The entry, as "rabbitmq:erp", and what it reads, such as a queue.
    way      text collate "C" not null,
    part     text collate "C" not null,
    reader   text,
    seen_at  timestamptz not null,
    -- Why the last reader had to stop.
    problem  text not null default '',
    position json,
    primary key (way, part)
);

insert into crosswalk.readers (way, part, seen_at, position)
select 'rabbitmq:' || name, queue, seen_at,
    case when last_digest is not null then json_build_object('offset', last_offset, 'digest', encode(last_digest, 'base64')) end
from crosswalk.broker_queues;

drop table crosswalk.broker_queues;

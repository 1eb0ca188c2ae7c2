-- What a target holds of each record, and how each value got there.
create table crosswalk.held (
    type      text collate "C" not null,
    system_id text collate "C" not null,
    entity_id text collate "C" not null,
    -- Null while nothing is known.
    record    json,
    -- We have written to it since the target last told of it.
    untold    boolean not null default false,
    -- It is from an earlier release, and has yet to be compared with its object and its contributions.
    inherited boolean not null default false,
    primary key (type, system_id, entity_id)
) with (fillfactor = 80);
create index held_inherited on crosswalk.held (type) where inherited;

insert into crosswalk.held (type, system_id, entity_id, record, inherited)
select i.type, i.system_id, i.entity_id, json_build_object('unknown', true, 'written', s.digest <> '', 'before', json_build_object(
    'sent', case when s.confirmed and not s.stale then s.digest else '' end,
    'values', (
        select json_object_agg(name, digests) from (
            select f.key as name, json_agg(f.value ->> 'e' order by e.id) as digests
            from crosswalk.echoes e cross join lateral jsonb_each(e.fields) f
            where (e.type, e.object_id, e.target) = (s.type, s.object_id, s.target) group by f.key) recent))), s.digest <> ''
from crosswalk.sent s join crosswalk.identifiers i on (i.type, i.object_id, i.system_id) = (s.type, s.object_id, s.target);

drop table crosswalk.sent, crosswalk.echoes;

alter table crosswalk.unsent
    drop column hops,
    -- What the record of a create that is not settled holds, if that was made.
    add column create_record text,
    -- 'publish' has it compared with the target afresh, and 'erase' has its records deleted there.
    add column wish text not null default '';

-- The types whose writes the target has been seen to report back.
alter table crosswalk.targets add column echoes text[] not null default '{}';

-- When each value of an object has last changed, here or at a Crosswalk that it is kept in step with.
create table crosswalk.clocks (
    type      text collate "C" not null,
    object_id text collate "C" not null,
    clock     json not null,
    primary key (type, object_id)
) with (fillfactor = 80);

-- The types whose look-alikes are found.
create table crosswalk.alike_types (
    type     text collate "C" primary key,
    -- Stands for the settings that the last scan has ended under.
    settings text not null default '',
    model    json,
    -- How many profiles there are.
    objects  integer not null default 0,
    -- The scan that is under way, and hashes of the objects of which it may have read what no longer holds.
    scan     text,
    voided   bigint[] not null default '{}'
);

-- Changed objects that a follower of the engine has yet to look at. Those of one transaction share a row.
create table crosswalk.due (
    follower   text collate "C" not null,
    type       text collate "C" not null,
    id         bigint generated always as identity,
    object_ids text[] not null,
    primary key (follower, type, id)
);

-- What an object's sources say in the fields that are compared.
create table crosswalk.alike_profiles (
    type      text collate "C" not null,
    object_id text collate "C" not null,
    -- It has been compared with the others as it is here.
    looked    boolean not null,
    profile   json not null,
    keys      bigint[] not null,
    primary key (type, object_id)
);

-- A hash of a value or of two, how many objects have it, and the first of those.
create table crosswalk.alike_keys (
    type       text collate "C" not null,
    key        bigint not null,
    objects    integer not null,
    object_ids text[] not null,
    primary key (type, key)
) with (fillfactor = 85);

-- For a pair that is to be joined, or has been, a is the object that is kept. Otherwise it is the lesser id.
create table crosswalk.alike_pairs (
    type     text collate "C" not null,
    a        text collate "C" not null,
    b        text collate "C" not null,
    status   text not null check (status in ('proposed', 'stuck', 'sure', 'accepted', 'joined', 'apart')),
    bits     double precision not null default 0,
    doubt    text not null default '',
    evidence json not null default '[]',
    -- The entry of the person who has accepted it.
    audit_id bigint,
    -- Orders the joins, each of which may rest on those before it.
    turn     bigint generated always as identity,
    -- Who is reviewing it, and until when others are shown the next.
    taken_by    text,
    taken_until timestamptz,
    primary key (a, b, type)
);
create index alike_pairs_by_b on crosswalk.alike_pairs (b);
create index alike_proposals on crosswalk.alike_pairs (type, bits desc, a, b) where status in ('proposed', 'stuck');
create index alike_joins_due on crosswalk.alike_pairs (type, turn) where status in ('sure', 'accepted');

-- What a person has taken apart is not one thing.
insert into crosswalk.alike_pairs (type, a, b, status)
select distinct type, least(one, other), greatest(one, other), 'apart' from (
    select details ->> 'type' as type, (details ->> 'object_id') collate "C" as one,
        (details -> 'from' ->> 0) collate "C" as other
    from crosswalk.audit where action in ('unmerge', 'split')) parted
where exists (select from crosswalk.objects o where (o.type, o.object_id) = (parted.type, one))
  and exists (select from crosswalk.objects o where (o.type, o.object_id) = (parted.type, other));

-- New objects that other Crosswalks are not told of yet, since they may be duplicates.
create table crosswalk.withheld (
    type      text collate "C" not null,
    object_id text collate "C" not null,
    -- The systems that all its changes have come through.
    via       text[] not null,
    primary key (type, object_id)
);

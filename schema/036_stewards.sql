-- What people know an object by.
create table crosswalk.names (
    type      text collate "C" not null,
    object_id text collate "C" not null,
    name      text not null,
    -- The name in the form in which it is sorted.
    place     text collate "C" not null,
    words     text[] not null,
    -- It is deleted, or merged into another.
    gone      boolean not null,
    primary key (type, object_id)
);
create index names_in_order on crosswalk.names (type, gone, place, object_id);

-- Each of those words. Unlike an inverted index, it gives the first few objects of a common word at once.
create table crosswalk.name_words (
    type      text collate "C" not null,
    word      text collate "C" not null,
    object_id text collate "C" not null,
    primary key (type, word, object_id)
);

-- The settings under which all of a type's objects were last put in line to be named.
create table crosswalk.named_types (
    type     text collate "C" primary key,
    settings text not null,
    at       timestamptz not null default now()
);

-- Of an object's several ids in one system, the one that is sent out.
alter table crosswalk.identifiers add column preferred boolean not null default false;

-- The first of the messages that an action has stored or retried.
alter table crosswalk.audit add column followed bigint[];
create index audit_by_type on crosswalk.audit ((details ->> 'type'), id);
drop index crosswalk.audit_by_actor;
create index audit_by_actor on crosswalk.audit (lower(actor), id);

-- The reviewers who have left a proposal for later.
alter table crosswalk.alike_pairs add column put_off text[] not null default '{}';

-- A file that somebody has sent through a mapping.
create table crosswalk.loads (
    id           bigint generated always as identity primary key,
    at           timestamptz not null default now(),
    actor        text not null,
    file_name    text not null,
    mapping      text not null,
    export       text not null,
    complete     boolean not null,
    status       text not null check (status in ('checking', 'checked', 'refused', 'storing', 'stored')),
    -- The types that it may have, or null for any, and those that it has.
    allowed      text[],
    types        text[] not null default '{}',
    -- Its counts, and the numbers of its first and last message.
    outcome      json not null default '{}',
    -- These quote the file. The body and the examples go once it is stored.
    problem      text not null default '',
    examples     json,
    body         bytea,
    leased_until timestamptz
);
create index loads_due on crosswalk.loads (id) where status in ('checking', 'storing');

create table crosswalk.refused_rows (
    load_id bigint not null references crosswalk.loads on delete cascade,
    number  integer not null,
    line    integer not null,
    cause   text not null,
    -- As JSON, or empty if it could not be read.
    record  text not null,
    primary key (load_id, number)
);

-- What people have been told needs a person.
create table crosswalk.alerts (
    concern text primary key,
    text    text not null,
    count   bigint not null,
    told_at timestamptz not null default now(),
    -- When it was last seen to hold.
    seen_at timestamptz not null default now()
);

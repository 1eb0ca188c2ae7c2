-- The configuration in force is the revision with the highest number.
create table crosswalk.revisions (
    number       integer primary key,
    at           timestamptz not null default now(),
    actor        text not null,
    why          text not null,
    -- A person has applied it. Otherwise a worker has started with it.
    applied      boolean not null,
    file_name    text not null,
    system_id    text not null,
    -- The file, without comments and secrets.
    content      json not null,
    -- The addresses and variables that a person has changed, and that so take the place of each program's own.
    pinned       text[] not null,
    digest       bytea not null,
    rules_digest bytea not null
);

create table crosswalk.workers (
    id       uuid primary key,
    name     text not null,
    seen_at  timestamptz not null,
    -- The revision that it works by. If it cannot follow the one in force, problem says why.
    revision integer not null,
    problem  text not null,
    -- A revision that it is asked to try before that is put in force, and what it has found.
    trial    text,
    verdict  text
);

-- Earlier releases can no longer write, so no body is stored without its mentions any more.
insert into crosswalk.mentions
select id, crosswalk.mentions_of(envelope::jsonb) from crosswalk.bodies where not has_mentions and fault = ''
on conflict do nothing;

alter table crosswalk.bodies drop column has_mentions;

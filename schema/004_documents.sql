-- The built-in document store. data is json rather than jsonb, which would rewrite numbers.
create table crosswalk.documents (
    type       text collate "C" not null,
    id         text collate "C" not null,
    data       json not null,
    -- Each reference's name leads to {"type", "id"}, to null, or to a list of those.
    refs       jsonb not null default '{}',
    deleted    boolean not null default false,
    updated_at timestamptz not null default now(),
    primary key (type, id)
);

-- A bulk item belongs to the backfill, under its handler id, until it is applied or let go.
alter table crosswalk.items add column bulk boolean not null default false;

create index items_bulk on crosswalk.items (id) where bulk;

drop index crosswalk.items_in_flight;
create index items_in_flight on crosswalk.items (id) where status = 'received' and handler_id is not null and not bulk;

-- The row is there for as long as a backfill runs. More messages are expected until open_until.
create table crosswalk.backfill (
    only_row   boolean primary key default true check (only_row),
    handler_id text not null default gen_random_uuid(),
    open_until timestamptz not null
);

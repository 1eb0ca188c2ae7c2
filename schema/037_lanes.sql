-- The last item that a lane of the backfill has taken. The backfill's own row will not do, since senders keep that locked.
create table crosswalk.lanes (
    only_row boolean primary key default true check (only_row),
    reached  bigint not null
);

-- What operators did, when and why.
create table crosswalk.audit (
    id         bigint generated always as identity primary key,
    at         timestamptz not null default now(),
    actor      text not null,
    action     text not null,
    why        text not null,
    details    jsonb not null,
    -- How many items or identifiers it has changed.
    changed    bigint not null default 0,
    -- Set for a repair that runs on a worker, so that a repeated activity finds it done.
    request_id text unique
);

-- The items that a retry, suspend or discard was asked for and has not reached yet.
create table crosswalk.pending_actions (
    audit_id bigint not null references crosswalk.audit,
    item_id  bigint not null,
    status   text not null,
    primary key (audit_id, item_id)
);

create table if not exists customers (
    id      bigint generated always as identity primary key,
    name    text,
    vat     text unique,
    deleted boolean not null default false
);

create table if not exists orders (
    id          bigint generated always as identity primary key,
    customer_id bigint references customers,
    total       numeric,
    deleted     boolean not null default false
);

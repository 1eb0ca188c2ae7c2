create table customers (
    id             bigint generated always as identity primary key,
    email          text not null,
    name           text,
    city           text,
    phone          text,
    support_plan   text,
    vat_id         text,
    credit_limit   numeric(12, 2),
    customer_since date
);
create unique index on customers (lower(email));

create table orders (
    id          bigint generated always as identity primary key,
    customer_id bigint references customers,
    number      text not null,
    placed_at   timestamptz not null,
    currency    text not null,
    total       numeric(12, 2) not null,
    paid        numeric(12, 2)
);

create table order_lines (
    order_id bigint not null references orders,
    line_id  bigint not null,
    sku      text,
    quantity integer not null,
    price    numeric(12, 2) not null,
    primary key (order_id, line_id)
);

-- This stands in for the ERP's own database, which Crosswalk only reads.
create schema erp;
create table erp.debtors (number text primary key, name text, email text, credit_limit numeric(12, 2), changed timestamptz not null default now());

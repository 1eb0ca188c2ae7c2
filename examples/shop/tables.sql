-- The shop as it was before Crosswalk, with one customer.
create table customers (
    id           bigint generated always as identity primary key,
    name         text not null,
    vat          text unique,
    city         text,
    credit_limit numeric(12, 2)
);

create table products (
    id   uuid primary key,
    name text not null
);

create table orders (
    id          bigint generated always as identity primary key,
    customer_id bigint not null references customers,
    placed_on   date
);

create table order_lines (
    order_id   bigint not null references orders,
    line       integer not null,
    product_id uuid not null references products,
    quantity   integer not null check (quantity > 0),
    primary key (order_id, line)
);

insert into customers (name, vat) values ('Harbour Bakery', 'DE123456789');

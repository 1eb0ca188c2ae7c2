create table customers (
    id   bigint generated always as identity primary key,
    name text not null
);

create table orders (
    id          bigint generated always as identity primary key,
    customer_id bigint not null references customers
);

create table order_lines (
    order_id bigint not null references orders on delete cascade,
    line     integer not null,
    item     text not null,
    primary key (order_id, line)
);

-- The row is always there, so that a transaction with an old snapshot can tell from it that an erasure has come since.
alter table crosswalk.erasure_key alter key drop not null;
insert into crosswalk.erasure_key default values on conflict do nothing;

-- Set while the objects that refer to this one may hold the id of a record that no longer stands for it.
alter table crosswalk.unsent add column repoint boolean not null default false;

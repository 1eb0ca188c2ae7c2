-- A message whose object could not be read keeps its place with the body null, until it can be made.
create index outbox_unread on crosswalk.outbox (refused_at) where body = 'null';

-- When a job has last looked at the open transactions, and for each of another role the earliest that it can have begun.
alter table crosswalk.periodic_jobs add column looked_at timestamptz, add column unseen json;

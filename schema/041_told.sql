-- The number of the target's last message about the record. One that only repeats our write leaves no other trace of it.
alter table crosswalk.held add column told bigint;

-- No message has this number, so the next export of a record that we have written to is heard.
-- The record is read as text, since JSON's operators refuse one that has a NUL in a value.
update crosswalk.held set told = 0 where record::text ~ '"written" ?: ?true';

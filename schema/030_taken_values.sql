-- A message whose unique value another row holds waits behind the message that may free it.
alter table crosswalk.holds drop constraint holds_kind_check,
    add constraint holds_kind_check check (kind in ('predecessor', 'root', 'turn', 'value'));

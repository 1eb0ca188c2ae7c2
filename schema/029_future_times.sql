-- A Time far in the future counts as the time of acceptance. Those that are stored have kept every later message out.
create function crosswalk.accepted(message bigint) returns timestamptz language sql stable as $$
    select coalesce((select accepted_at from crosswalk.messages where id = message), now())
$$;

update crosswalk.marks set time = crosswalk.accepted(message) where time > now() + interval '5 minutes';
update crosswalk.tombstone_marks set time = crosswalk.accepted(message) where time > now() + interval '5 minutes';
update crosswalk.items set time = created_at where time > created_at + interval '5 minutes';

-- Each value of a contribution has the number and the time of its message, as "n" and "t".
do $$
declare
    c record;
    stamp text[];
    mended text;
begin
    for c in select ctid, said::text, time from crosswalk.contributions where time > now() + interval '5 minutes' loop
        mended := c.said;
        for stamp in select distinct regexp_matches(c.said, '"n":(\d{1,18}),"t":(\d{16,18})(?=[,}])', 'g') loop
            continue when to_timestamp(stamp[2]::bigint / 1e6) not between now() + interval '5 minutes' and c.time + interval '1 second';
            mended := replace(mended, format('"n":%s,"t":%s', stamp[1], stamp[2]),
                format('"n":%s,"t":%s', stamp[1], (extract(epoch from crosswalk.accepted(stamp[1]::bigint)) * 1e6)::bigint));
        end loop;
        update crosswalk.contributions set said = mended::json, time = crosswalk.accepted(message) where ctid = c.ctid;
    end loop;
end
$$;

drop function crosswalk.accepted;

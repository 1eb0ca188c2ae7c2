-- Sign-ins are stored, so that signing out ends one on every worker. No row holds what a caller shows.
create table crosswalk.sign_ins (
    key_hash bytea primary key,
    -- A link only leads to a session. It is used up by that, unless it is a standing one.
    kind text not null check (kind in ('session', 'link', 'standing link')),
    name text not null,
    -- Set if it came from a token, whose rights it then has. It stops fitting when the token is changed.
    token_proof bytea,
    expires_at timestamptz not null
);

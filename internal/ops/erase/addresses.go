package erase

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
)

var emailAddress = regexp.MustCompile(`"[^"\\\s@]+@[^"\\\s@]+\.[^"\\\s@]+"`)

// findNamesakes names the unfinished messages of the type that have one of the object's email addresses. Such a message
// is often about the same person, and has failed for that very reason. No identifier says so, so a person decides.
func (e *erasure) findNamesakes(ctx context.Context, tx pgx.Tx) error {
	addresses := map[string]bool{}
	type body struct {
		Number int64
		Data   string
	}
	err := pg.Each(ctx, tx, func(b body) error {
		for _, address := range emailAddress.FindAllString(b.Data, -1) {
			addresses[strings.ToLower(address)] = true
		}
		return nil
	}, `select id, data::text from crosswalk.bodies where id = any($1::bigint[]) and data is not null`, e.ownNumbers())
	if err != nil || len(addresses) == 0 {
		return err
	}
	var namesakes []int64
	err = pg.Each(ctx, tx, func(b body) error {
		if slices.ContainsFunc(emailAddress.FindAllString(b.Data, -1), func(a string) bool { return addresses[strings.ToLower(a)] }) {
			namesakes = append(namesakes, b.Number)
		}
		return nil
	}, `
		select id, data::text from crosswalk.items i join crosswalk.bodies using (id)
		where i.type = $1 and i.status <> 'received' and id <> all($2::bigint[]) and data::text like '%@%' order by id`,
		e.Type, e.ownNumbers())
	if len(namesakes) > 0 {
		e.leave("unfinished messages under other identifiers that have its email address; --also erases one: %s", numbered(namesakes))
	}
	return err
}

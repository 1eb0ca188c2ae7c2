package choose

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// respell brings the identifiers in all contributions to their forms. Two that then hang on one identifier become one.
func respell(ctx context.Context, tx pgx.Tx, forms message.Forms) error {
	type row struct {
		Type string
		stored
	}
	if err := changeSayings(ctx, tx, speller(forms), `refers is not null`); err != nil {
		return err
	}
	for after := (row{}); ; {
		rows, err := pg.All[row](ctx, tx, `
			select type, `+storedColumns+` from crosswalk.contributions
			where (type, system_id, entity_id, source) > ($1, $2, $3, $4)
			order by type, system_id, entity_id, source limit 1000`, after.Type, after.System, after.Entity, after.Source)
		if err != nil || len(rows) == 0 {
			return err
		}
		after = rows[len(rows)-1]
		// References come first, since moving a contribution may change another of the same page.
		var b pgx.Batch
		var changed contributionRows
		var moving []Subject
		for _, r := range rows {
			c, err := r.read()
			if err != nil {
				return err
			}
			c.spellRefs(forms)
			if err := changed.add(&b, r.Type, c); err != nil {
				return err
			}
			if spelt := forms.Spell(c.Record); spelt != c.Record {
				moving = append(moving, Subject{Aliases: message.Reference{Type: r.Type, ID: []message.Identifier{c.Record, spelt}}})
			}
		}
		changed.write(&b)
		if err := pg.Send(ctx, tx, &b); err != nil {
			return err
		}
		for _, s := range moving {
			if err := move(ctx, tx, forms, s); err != nil {
				return err
			}
		}
	}
}

func speller(forms message.Forms) func(*message.Reference) {
	return func(ref *message.Reference) { ref.ID, _ = forms.SpellEach(ref.ID) }
}

func (c *Contribution) spellRefs(forms message.Forms) {
	if c.said.changeRefs(speller(forms)) {
		c.unsaved, c.Digest = true, nil
	}
	for i, id := range c.Also {
		c.Also[i] = forms.Spell(message.Identifier{SystemID: c.Source, EntityID: id}).EntityID
		c.unsaved = c.unsaved || c.Also[i] != id
	}
}

// move hangs the contributions of a subject's first identifier on its second.
func move(ctx context.Context, tx pgx.Tx, forms message.Forms, subject Subject) error {
	from, to := subject.Aliases.ID[0], subject.Aliases.ID[1]
	states, err := Load(ctx, tx, "", []Subject{subject})
	if err != nil {
		return err
	}
	s := states[0]
	for _, c := range slices.Clone(s.Contributions) {
		if c.Record != from {
			continue
		}
		if i := slices.IndexFunc(s.Contributions, func(o *Contribution) bool { return o.Source == c.Source && o.Record == to }); i >= 0 {
			c.absorb(s.Contributions[i])
			s.Contributions = slices.Delete(s.Contributions, i, i+1)
		}
		c.spellRefs(forms)
		c.Record, c.hungOn, c.unsaved = to, &from, true
	}
	var b pgx.Batch
	if err := Save(&b, s); err != nil {
		return err
	}
	return pg.Send(ctx, tx, &b)
}

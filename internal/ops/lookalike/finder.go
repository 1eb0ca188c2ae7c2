// Package lookalike finds the objects that are probably one thing, and joins them. docs/choose/look-alikes.md has the rules.
//
// A look weighs some objects against those that share their keys, and stores proposals and planned joins. It holds no
// lock that a message needs. The joins follow in transactions of their own, which check each again.
package lookalike

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// page is how many objects one transaction looks at.
const page = 500

// Finder works on one type.
type Finder struct {
	*apply.Engine
	Type string
	// AtOnce is the most objects that a scan holds in memory, at about 5 kB each. It goes through more by pages, which takes longer.
	AtOnce int
	config *config.Alike
	schema *weigh.Schema
}

// For returns nil for a type without alike.
func For(engine *apply.Engine, typ string) *Finder {
	c := engine.Config.Types[typ].Alike
	if c == nil {
		return nil
	}
	return &Finder{Engine: engine, Type: typ, AtOnce: 70_000, config: c, schema: weigh.NewSchema(c)}
}

// Check refuses a type whose values cannot be had.
func Check(engine *apply.Engine) (err error) {
	for typ, t := range engine.Config.Types {
		if t.Alike != nil && !engine.Remembers(typ) && engine.Handlers.For(typ).Read == nil {
			err = errors.Join(err, fmt.Errorf("types.%s.alike needs the objects' values: give its handler Read, or the type choose", typ))
		}
	}
	return err
}

// settings stands for all that the stored profiles and pairs depend on.
func (f *Finder) settings() string {
	// rules grows when the same values give other keys.
	const rules = "1"
	raw, _ := json.Marshal(f.config, json.Deterministic(true)) // It has only texts.
	table := ""
	if t := f.Config.Types[f.Type].Table; t != nil {
		table = t.Name
	}
	return strconv.FormatInt(pg.LockKey(rules, string(raw), table), 36)
}

func (f *Finder) record(data []byte) weigh.Record {
	root := jsonpath.New(data)
	return f.schema.Read(func(field string) (texts []string) {
		for _, n := range jsonpath.Values(root, field) {
			if kind := n.Kind(); kind == '"' || kind == '0' {
				texts = append(texts, n.Text())
			}
		}
		return texts
	})
}

// read returns the profiles that some objects have now, and the ids of those that are gone.
func (f *Finder) read(ctx context.Context, tx pgx.Tx, ids []string) (profiles []*weigh.Profile, gone []string, _ error) {
	ages, err := identity.Ages(ctx, tx, f.Type, ids)
	if err != nil {
		return nil, nil, err
	}
	var live []string
	for _, id := range ids {
		if ages[id].Gone {
			gone = append(gone, id)
		} else {
			live = append(live, id)
		}
	}
	states, err := choose.LoadObjects(ctx, tx, f.Config.SystemID, f.Type, live...)
	if err != nil {
		return nil, nil, err
	}
	held, err := f.ReadAll(ctx, tx, f.Type, live)
	if err != nil {
		return nil, nil, err
	}
	for i, s := range states {
		age, met := ages[s.ObjectID]
		if held[i] == nil && (!met || f.Handlers.For(f.Type).Read != nil) {
			gone = append(gone, s.ObjectID)
			continue
		}
		p := &weigh.Profile{ID: s.ObjectID}
		if met {
			p.Since = age.Since.UnixMicro()
		}
		for _, said := range s.Statements() {
			p.Add(f.record(said.Data))
		}
		// A row may have values that no source has said.
		if held[i] != nil {
			if r := f.record(held[i].Data); p.Size == 0 || !p.Covers(r) {
				p.Add(r)
			}
		}
		for _, system := range f.config.Systems() {
			if slices.ContainsFunc(s.Aliases.ID, func(id message.Identifier) bool { return id.SystemID == system }) {
				p.Systems = append(p.Systems, system)
			}
		}
		f.schema.Prepare(p)
		profiles = append(profiles, p)
	}
	return profiles, gone, nil
}

func idsOf(profiles []*weigh.Profile) []string {
	ids := make([]string, len(profiles))
	for i, p := range profiles {
		ids[i] = p.ID
	}
	return ids
}

package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// CheckCommas finds the fields that a mapping with decimal commas would give a column of numbers as text.
func CheckCommas(ctx context.Context, db pg.DB, cfg *config.Config, typ string) error {
	t, _ := bind(ctx, db, typ, cfg.Types[typ].Table) // Handler reports what is wrong with the table itself.
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(cfg.Mappings)) {
		m := cfg.Mappings[name]
		for _, f := range t.fields {
			from := f.From(string(m.Source))
			if v, mapped := m.Data[from]; m.Type == typ && m.Decimal == "," && mapped && v.As == "" && f.Ref == "" && f.typ.Number() &&
				m.Format != config.JSON && m.Format != config.XLSX {
				errs = append(errs, fmt.Errorf("the mapping %s has decimal commas, and gives %s to the column %s as text; write {from: %s, as: number}",
					name, from, f.Name, v.From))
			}
		}
	}
	return errors.Join(errs...)
}

package message

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/crosswalktype"
)

type (
	// Contribution is a source's word on a record, as another Crosswalk passes it on.
	Contribution = crosswalktype.Contribution
	// Change is the values of a contribution that date from one moment.
	Change = crosswalktype.Change
)

func (d *decoder) contributions(v jsontext.Value) (all []Contribution) {
	if absent(v) {
		return nil
	}
	all = []Contribution{}
	for i, entry := range d.array("Contributions", v) {
		at := fmt.Sprintf("Contributions[%d]", i)
		f := d.fields(at, entry, "Source", "Record", "Revision", "Deleted", "Changes")
		c := Contribution{
			Source: Normalize(d.scalar(at+".Source", f["Source"])), Deleted: f["Deleted"].Kind() == 't',
			Revision: *cmp.Or(d.integer(at+".Revision", f["Revision"]), new(int64)),
		}
		record := d.identifiers(at+".Record", jsontext.Value("["+string(f["Record"])+"]"))
		if len(record) == 0 || c.Source == "" || Reserved(c.Source) && c.Source != CorrectionSource {
			d.fail(at, "needs a Source and a Record")
			return nil
		}
		c.Record = Bare(record)[0]
		// Each contribution may have as many references as a message.
		d.references = 0
		for j, change := range d.array(at+".Changes", f["Changes"]) {
			c.Changes = append(c.Changes, d.change(fmt.Sprintf("%s.Changes[%d]", at, j), change))
		}
		all = append(all, c)
	}
	return all
}

func (d *decoder) change(at string, v jsontext.Value) Change {
	f := d.fields(at, v, "Time", "Order", "Data", "Refs")
	c := Change{Time: d.time(f["Time"]), Order: *cmp.Or(d.integer(at+".Order", f["Order"]), new(int64)), Refs: d.refs(f["Refs"])}
	if !absent(f["Data"]) {
		d.object(at+".Data", f["Data"])
		c.Data = []byte(f["Data"])
	}
	if c.Time.IsZero() {
		d.fail(at, "needs a Time")
	}
	return c
}

// Speakers returns the sources that a message speaks for: its own, and those of its contributions but ours, which
// count for nothing. A sender must be allowed each.
func Speakers(m *Message, own string) []string {
	sources := []string{m.Source}
	for _, c := range m.Contributions {
		if c.Source != own {
			sources = append(sources, c.Source)
		}
	}
	return sources
}

// AllRefs returns the references of a message and of its contributions, to be changed in place.
func AllRefs(m *Message) (all []*Reference) {
	add := func(refs map[string]References) {
		for _, field := range refs {
			for i := range field.Items {
				all = append(all, &field.Items[i])
			}
		}
	}
	add(m.Refs)
	for _, c := range m.Contributions {
		for _, change := range c.Changes {
			add(change.Refs)
		}
	}
	return all
}

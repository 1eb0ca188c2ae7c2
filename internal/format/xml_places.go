package format

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/format/xmlstream"
	"github.com/crosswalk/crosswalk/internal/text"
)

// selector is a mapping's records for XML: a name, the end of a path as in orders/order, a whole path as in /orders/order,
// or a name at any place as in //order.
type selector struct {
	steps            []string
	rooted, anywhere bool
}

func parseSelector(records string) (s selector) {
	records, s.anywhere = strings.CutPrefix(records, "//")
	records, s.rooted = strings.CutPrefix(records, "/")
	if records != "" {
		s.steps = strings.Split(records, "/")
	}
	return s
}

func (s selector) valid() bool {
	return len(s.steps) > 0 && !slices.ContainsFunc(s.steps, func(step string) bool { return step == "" || strings.ContainsAny(step, "<> []") })
}

// takes reports whether the last of the open elements is a record. A prefix that the document lacks is passed over.
func (s selector) takes(open []xml.Name, names *xmlstream.Names) bool {
	if len(open) < len(s.steps) || s.rooted && len(open) > len(s.steps) {
		return false
	}
	return slices.EqualFunc(s.steps, open[len(open)-len(s.steps):], func(step string, name xml.Name) bool {
		prefix, local, prefixed := strings.Cut(step, ":")
		if !prefixed {
			return step == name.Local
		}
		return local == name.Local && (names.Prefixed(name) == step || !names.Declares(prefix))
	})
}

// place is a path at which the selector finds elements, with the namespace of those.
type place struct{ path, space string }

func placeOf(open []xml.Name) place {
	p := place{space: open[len(open)-1].Space}
	for _, name := range open {
		p.path += "/" + name.Local
	}
	return p
}

// survey is what the beginning of a document says about its records.
type survey struct {
	places []place
	// written has each as records would name it.
	written []string
}

// surveyed is how much of a document is read ahead. A place that only comes later has each of its elements refused.
const surveyed = 1 << 20

// look reads the beginning of a document for the places of its records. It leaves the names with the collisions that it has met.
func (s selector) look(start io.Reader, o Options, names *xmlstream.Names) (found survey) {
	d := xmlstream.NewDecoder(start, o.MaxBytes)
	d.Names = names
	var open []xml.Name
	for len(found.places) < 10 {
		token, err := d.Token()
		if err != nil {
			break // The reading itself meets any fault again.
		}
		element, begins := token.(xml.StartElement)
		if _, ends := token.(xml.EndElement); ends {
			open = open[:len(open)-1]
		} else if begins {
			open = append(open, element.Name)
		}
		if !begins || !s.takes(open, names) {
			continue
		}
		found.add(open, names)
		raw, _, err := d.Element(element, surveyed, o.MaxDepth)
		if inner := append(slices.Clone(open), element.Name); len(s.steps) > 0 && s.takes(inner, names) && wraps(raw, inner) {
			found.add(inner, names)
		}
		if open = open[:len(open)-1]; err != nil {
			break
		}
	}
	return found
}

// wraps reports whether an element may only hold the records, under their own name.
func wraps(raw []byte, inner []xml.Name) bool {
	isRoot, name := len(inner) == 2, inner[len(inner)-1].Local
	children := slices.DeleteFunc(jsonpath.New(raw).Keys(), func(key string) bool { return strings.HasPrefix(key, "@") })
	return slices.Contains(children, name) && (isRoot || len(children) == 1)
}

func (f *survey) add(open []xml.Name, names *xmlstream.Names) {
	p := placeOf(open)
	if slices.Contains(f.places, p) {
		return
	}
	last := open[len(open)-1]
	written := p.path
	if prefixed := names.Prefixed(last); !strings.HasPrefix(prefixed, "{") {
		written = strings.TrimSuffix(p.path, last.Local) + prefixed
	}
	f.places, f.written = append(f.places, p), append(f.written, written)
}

// choose returns the place of the records, if there is one. Of two namespaces at one path, a bare name means the one without a prefix.
func (f *survey) choose(s selector) (*place, error) {
	if len(f.places) == 0 || s.anywhere || len(s.steps) == 0 {
		return nil, nil //nolint:nilnil // None is known yet, or any will do.
	}
	if len(f.places) == 1 {
		return &f.places[0], nil
	}
	onePath := !slices.ContainsFunc(f.places, func(p place) bool { return p.path != f.places[0].path })
	if bare := slices.Index(f.written, f.places[0].path); onePath && bare >= 0 && !slices.Contains(f.written[bare+1:], f.places[0].path) {
		return &f.places[bare], nil
	}
	return nil, s.ambiguous(f.written)
}

func (s selector) ambiguous(written []string) error {
	return fmt.Errorf("the mapping's records fits elements at %s; set it to the one that is meant, or to //%s for all",
		text.List(written, 10), s.steps[len(s.steps)-1])
}

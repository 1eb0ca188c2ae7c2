package console

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"html"
	"regexp"

	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

// A template asks for an object's name with a mark, and all of a page's names are looked up at once. No sender can guess the mark.
var (
	nameMark = "n" + rand.Text()
	marked   = regexp.MustCompile(nameMark + `-([0-9a-f]*)-([0-9a-f]*)-`)
)

func named(typ, objectID string) string { return fmt.Sprintf("%s-%x-%x-", nameMark, typ, objectID) }

func (c *Console) putNames(r *request, page []byte) ([]byte, error) {
	read := func(mark []byte) (typ, id string) {
		parts := marked.FindSubmatch(mark)
		t, _ := hex.DecodeString(string(parts[1])) // named wrote both.
		i, _ := hex.DecodeString(string(parts[2]))
		return string(t), string(i)
	}
	ids, names := map[string][]string{}, map[string]map[string]string{}
	for _, mark := range marked.FindAll(page, -1) {
		if typ, id := read(mark); r.caller.Sees().Has(typ) {
			ids[typ] = append(ids[typ], id)
		}
	}
	for typ := range ids {
		var err error
		if names[typ], err = objectops.On(c.Ops).Names(r.Context(), typ, ids[typ]); err != nil {
			return nil, err
		}
	}
	return marked.ReplaceAllFunc(page, func(mark []byte) []byte {
		typ, id := read(mark)
		return []byte(html.EscapeString(cmp.Or(names[typ][id], "an object of another type")))
	}), nil
}

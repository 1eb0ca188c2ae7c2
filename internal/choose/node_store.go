package choose

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A stored tree lists its stamps once. Each leaf is a list of its stamp's place and its value, and an empty object
// one of the place alone: {"s":[{"n":7}],"t":{"Data":{"name":[0,"Mill"]}}}

// MarshalJSON implements json.Marshaler.
func (n *node) MarshalJSON() ([]byte, error) {
	var stamps []Stamp
	places := map[Stamp]int{}
	var write func(out []byte, n *node) []byte
	write = func(out []byte, n *node) []byte {
		if len(n.Members) == 0 {
			place, listed := places[n.Stamp]
			if !listed {
				place, places[n.Stamp], stamps = len(stamps), len(stamps), append(stamps, n.Stamp)
			}
			out = strconv.AppendInt(append(out, '['), int64(place), 10)
			if !n.isObject() {
				out = append(append(out, ','), n.Value...)
			}
			return append(out, ']')
		}
		separator := byte('{')
		for _, key := range keysOf(n) {
			out, _ = jsontext.AppendQuote(append(out, separator), key) // Keys come from well-formed JSON.
			out, separator = write(append(out, ':'), n.Members[key]), ','
		}
		return append(out, '}')
	}
	out := write([]byte(`{"t":`), n)
	listed, err := json.Marshal(stamps)
	return append(append(append(out, `,"s":`...), listed...), '}'), err
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *node) UnmarshalJSON(raw []byte) error {
	var stored struct {
		Stamps []Stamp        `json:"s"`
		Tree   jsontext.Value `json:"t"`
	}
	if err := json.Unmarshal(raw, &stored); err != nil {
		return err
	}
	if stored.Stamps != nil {
		return n.readTree(jsontext.NewDecoder(bytes.NewBuffer(stored.Tree)), stored.Stamps)
	}
	// Before schema 032, each node had its own stamp, and each message's turn was its number.
	var old struct {
		Value   jsontext.Value   `json:"v"`
		Members map[string]*node `json:"m"`
		Stamp
	}
	err := json.Unmarshal(raw, &old)
	n.Value, n.Members, n.Stamp = old.Value, old.Members, old.Stamp
	n.Turn = n.Message
	return err
}

func (n *node) readTree(d *jsontext.Decoder, stamps []Stamp) error {
	open, err := d.ReadToken()
	if err != nil {
		return err
	}
	if open.Kind() == '[' {
		err = n.readLeaf(d, stamps)
	} else {
		n.Members = map[string]*node{}
	}
	for err == nil && d.PeekKind() == '"' {
		var key jsontext.Token
		if key, err = d.ReadToken(); err == nil {
			member := &node{}
			n.Members[key.String()] = member
			err = member.readTree(d, stamps)
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

func (n *node) readLeaf(d *jsontext.Decoder, stamps []Stamp) error {
	var place uint
	if err := json.UnmarshalDecode(d, &place); err != nil || place >= uint(len(stamps)) {
		return cmp.Or(err, errors.New("a stored value has no stamp"))
	}
	if n.Stamp = stamps[place]; d.PeekKind() == ']' {
		return nil
	}
	value, err := d.ReadValue()
	n.Value = value.Clone()
	return err
}

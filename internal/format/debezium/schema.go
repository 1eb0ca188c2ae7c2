package debezium

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/format/notation"
)

// Schema is Kafka Connect's description of a value.
type Schema struct {
	// Name is that of a logical type, such as io.debezium.time.Date.
	Name       string
	Field      string
	Parameters map[string]string
	Fields     []*Schema
	Items      *Schema
}

var written = regexp.MustCompile(`^(\w+)(?:\((-?\d{1,3})\))?$`)

// ParseSchema reads a logical type's last name, such as MicroTimestamp, or Decimal(2) with its scale.
func ParseSchema(s string) (*Schema, error) {
	m := written.FindStringSubmatch(s)
	if m == nil || decoders[strings.ToLower(m[1])] == nil || strings.EqualFold(m[1], "decimal") != (m[2] != "") {
		return nil, errors.New("must be Decimal with its scale, as in Decimal(2), or one of VariableScaleDecimal, Date, Time, MicroTime, " +
			"NanoTime, Timestamp, MicroTimestamp, NanoTimestamp, MicroDuration and Json")
	}
	return &Schema{Name: m[1], Parameters: map[string]string{"scale": m[2]}}, nil
}

func (s *Schema) members() map[string]*Schema {
	members := map[string]*Schema{}
	if s != nil {
		for _, field := range s.Fields {
			if field != nil {
				members[field.Field] = field
			}
		}
	}
	return members
}

// decode leaves a value as it is unless its schema says that it stands for another.
func (s *Schema) decode(v jsontext.Value) (_ jsontext.Value, err error) {
	if s == nil || v.Kind() == 'n' {
		return v, nil
	}
	if s.Items != nil && v.Kind() == '[' {
		var entries []jsontext.Value
		err = json.Unmarshal(v, &entries)
		for i := 0; i < len(entries) && err == nil; i++ {
			entries[i], err = s.Items.decode(entries[i])
		}
		if err != nil {
			return nil, err
		}
		return json.Marshal(entries)
	}
	name := s.Name[strings.LastIndex(s.Name, ".")+1:]
	decoder := decoders[strings.ToLower(name)]
	if decoder == nil {
		return v, nil
	}
	if v, err = decoder(s, v); err != nil {
		return nil, fmt.Errorf("does not hold the %s that its schema names", name)
	}
	return v, nil
}

type decoder func(*Schema, jsontext.Value) (jsontext.Value, error)

var decoders = map[string]decoder{
	"decimal": fixedDecimal, "variablescaledecimal": variableDecimal, "json": embedded, "date": counted(day),
	"time": counted(clock(3)), "microtime": counted(clock(6)), "nanotime": counted(clock(9)),
	"timestamp": counted(stamp(time.UnixMilli)), "microtimestamp": counted(stamp(time.UnixMicro)),
	"nanotimestamp": counted(stamp(func(n int64) time.Time { return time.Unix(0, n) })),
	"microduration": counted(func(n int64) string { return "PT" + seconds(n, 6) + "S" }),
}

func fixedDecimal(s *Schema, v jsontext.Value) (jsontext.Value, error) {
	// The converter's decimal.format may be NUMERIC.
	if v.Kind() == '0' {
		return v, nil
	}
	var unscaled []byte
	scale, err := strconv.Atoi(s.Parameters["scale"])
	if err := errors.Join(err, json.Unmarshal(v, &unscaled)); err != nil {
		return nil, err
	}
	return decimal(unscaled, scale)
}

func variableDecimal(_ *Schema, v jsontext.Value) (jsontext.Value, error) {
	var d struct {
		Scale int    `json:"scale"`
		Value []byte `json:"value"`
	}
	if err := json.Unmarshal(v, &d); err != nil {
		return nil, err
	}
	return decimal(d.Value, d.Scale)
}

// decimal reads an integer in two's complement.
func decimal(unscaled []byte, scale int) (jsontext.Value, error) {
	const longest = 64 << 10
	if len(unscaled) == 0 || len(unscaled) > longest {
		return nil, strconv.ErrRange
	}
	n := new(big.Int).SetBytes(unscaled)
	if unscaled[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	number, err := notation.Shift(n.String(), -scale)
	return jsontext.Value(number), err
}

func embedded(_ *Schema, v jsontext.Value) (jsontext.Value, error) {
	inner, err := jsontext.AppendUnquote(nil, v)
	if err != nil {
		return nil, err
	}
	return inner, (*jsontext.Value)(&inner).Compact()
}

func counted(spell func(int64) string) decoder {
	return func(_ *Schema, v jsontext.Value) (jsontext.Value, error) {
		n, err := strconv.ParseInt(string(v), 10, 64)
		if err != nil {
			return nil, err
		}
		return jsontext.AppendQuote(nil, spell(n))
	}
}

// infinite spells what lies beyond any real year. PostgreSQL's infinities come as the largest counts.
func infinite(n, beyond int64) string {
	return map[bool]string{n > beyond: "infinity", n < -beyond: "-infinity"}[true]
}

func day(n int64) string {
	// The count for infinity has run over.
	if n == -2147472692 {
		return "infinity"
	}
	if word := infinite(n, 100_000_000); word != "" {
		return word
	}
	return time.Unix(n*24*60*60, 0).UTC().Format(time.DateOnly)
}

// stamp has no zone, as the column has none.
func stamp(at func(int64) time.Time) func(int64) string {
	return func(n int64) string {
		if word := infinite(n, 9_223_372_036_000_000_000); word != "" {
			return word
		}
		return at(n).UTC().Format("2006-01-02T15:04:05.999999999")
	}
}

func seconds(n int64, places int) string {
	number, _ := notation.Shift(strconv.FormatInt(n, 10), -places) // That is few places.
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

// clock also spells MySQL's times, which may be negative or more than a day.
func clock(places int) func(int64) string {
	return func(n int64) string {
		written, negative := strings.CutPrefix(seconds(n, places), "-")
		whole, fraction, _ := strings.Cut(written, ".")
		s, _ := strconv.ParseInt(whole, 10, 64) // It has just been written.
		sign := map[bool]string{true: "-"}[negative]
		return strings.TrimSuffix(fmt.Sprintf("%s%02d:%02d:%02d.%s", sign, s/3600, s/60%60, s%60, fraction), ".")
	}
}

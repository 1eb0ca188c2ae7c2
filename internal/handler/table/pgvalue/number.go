package pgvalue

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const decimalPattern = `[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`

var (
	anyDecimal = regexp.MustCompile(decimalPattern)
	decimal    = regexp.MustCompile(`^` + decimalPattern + `$`)
	// hugeExponent is past anything that PostgreSQL stores.
	hugeExponent = regexp.MustCompile(`[eE][-+]?0*([2-9]\d{5}|[1-9]\d{6,})$`)
	notFinite    = regexp.MustCompile(`(?i)^(nan|[-+]?inf(inity)?)$`)
	dollarAmount = regexp.MustCompile(`^-?\$\d{1,3}(,?\d{3})*(\.\d+)?$`)

	// twoWays has a point that may be for thousands.
	twoWays = regexp.MustCompile(`^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$`)

	errTwoWays = errors.New(`is a text such as "7.000", which could be read in two ways; ` +
		`have the mapping read it as a number, or set the table's decimal to "."`)
	errNoNumber = errors.New("is no number written like -1234.5")
	errRange    = errors.New("is out of range")
)

const allowRounding = "; set round on the column to allow that"

// mostDigits is a little more than a numeric can have.
const mostDigits = 150_000

// Number reports whether the type is one for numbers.
func (t *Type) Number() bool {
	return slices.Contains([]string{"int2", "int4", "int8", "numeric", "money", "float4", "float8"}, t.Base)
}

func number(s string) (*big.Rat, error) {
	if !decimal.MatchString(s) {
		return nil, errNoNumber
	}
	if len(s) > mostDigits || hugeExponent.MatchString(s) {
		return nil, errRange
	}
	n, ok := new(big.Rat).SetString(s)
	if !ok {
		return nil, errRange
	}
	return n, nil
}

// hasScale reports whether n needs no more decimals than scale, which may be negative.
func hasScale(n *big.Rat, scale int) bool {
	shift, _ := new(big.Rat).SetString("1e" + strconv.Itoa(scale))
	return shift.Mul(shift, n).IsInt()
}

func (t *Type) integer(s string, o Options) (string, error) {
	whole, err := withScale(s, 0, o)
	if err != nil {
		return "", err
	}
	// The unsigned types wrap around where the others raise an error.
	if bits, unsigned := map[string]int{"oid": 32, "xid": 32, "cid": 32, "xid8": 64}[t.Base]; unsigned {
		if _, err := strconv.ParseUint(whole, 10, bits); err != nil {
			return "", errRange
		}
	}
	return whole, nil
}

func (t *Type) numeric(s string, o Options) (string, error) {
	if notFinite.MatchString(s) {
		return s, nil
	}
	if t.mod < 0 {
		_, err := number(s)
		return s, err
	}
	// The scale is the modifier's lowest eleven bits, with a sign.
	return withScale(s, ((t.mod-headerSize)&0x7ff^0x400)-0x400, o)
}

func (t *Type) money(s string, o Options) (string, error) {
	if t.dollars && dollarAmount.MatchString(s) {
		s = strings.NewReplacer("$", "", ",", "").Replace(s)
	}
	return withScale(s, t.mod, o)
}

func withScale(s string, scale int, o Options) (string, error) {
	// Most keys are in this form already, and each row needs its key several times.
	if whole, err := strconv.ParseInt(s, 10, 64); err == nil && scale == 0 && strconv.FormatInt(whole, 10) == s {
		return s, nil
	}
	n, err := number(s)
	if err != nil {
		return "", err
	}
	if !o.Round && !hasScale(n, scale) {
		return "", fmt.Errorf("would be rounded to %d decimals"+allowRounding, scale)
	}
	return n.FloatString(max(scale, 0)), nil
}

// fitsFloat accepts a number that the nearest float gives back: in its shortest form, or printed to as many digits.
func fitsFloat(s string, bits int, o Options) error {
	if notFinite.MatchString(s) {
		return nil
	}
	n, err := number(s)
	if err != nil {
		return err
	}
	f, err := strconv.ParseFloat(s, bits)
	if err != nil {
		return errRange
	}
	if o.Round {
		return nil
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(s), "e")
	digits := len(strings.Trim(strings.ReplaceAll(mantissa, ".", ""), "+-0"))
	for _, precision := range []int{-1, digits - 1} {
		if back, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'e', precision, bits)); back.Cmp(n) == 0 {
			return nil
		}
	}
	return errors.New("has more digits than a floating-point number of that size keeps" + allowRounding)
}

func fitsGeometry(s string, o Options) error {
	for _, coordinate := range anyDecimal.FindAllString(s, -1) {
		if err := fitsFloat(coordinate, 64, o); err != nil {
			return err
		}
	}
	return nil
}

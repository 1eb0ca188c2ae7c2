package jq

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/itchyny/gojq"
)

// jq calculates in floats, in which 19.99 * 100 is less than 1999. guard.jq sends arithmetic here instead.

// quotientDigits is what a division that does not end keeps, beside its whole part.
const quotientDigits = 34

// ErrRounded continues a sentence that names a number whose last digits cannot be trusted.
var ErrRounded = errors.New("which a function such as sqrt has calculated in floats, so that its last digits may be lost")

// Rounded reports whether a result is a float too large to have every digit.
func Rounded(v Value) bool {
	f, ok := v.(float64)
	return ok && math.Abs(f) >= 1<<53
}

func isNumber(v Value) bool {
	switch v := v.(type) {
	case int, *big.Int, json.Number:
		return true
	case float64:
		return !math.IsNaN(v) && !math.IsInf(v, 0)
	}
	return false
}

// decimal takes a float for the shortest decimal that gives it.
func (r *run) decimal(v Value) (*apd.Decimal, error) {
	if i, ok := v.(int); ok {
		return apd.New(int64(i), 0), nil
	}
	written, err := spellNumber(v)
	if err != nil {
		return nil, fmt.Errorf("cannot calculate with %s, %w", Preview(v), err)
	}
	if Rounded(v) {
		return nil, fmt.Errorf("cannot calculate with %s, %w", Preview(v), ErrRounded)
	}
	digits := float64(len(written))
	if at := strings.IndexAny(written, "eE"); at >= 0 {
		power, _ := strconv.ParseFloat(written[at+1:], 64) // One that is out of range is infinite.
		digits += math.Abs(power)
	}
	if !r.fitsDigits(digits) {
		return nil, r.err
	}
	d, _, err := apd.NewFromString(written)
	return d, err
}

// fitsDigits counts a long number, whose cost grows with the square of its length.
func (r *run) fitsDigits(digits float64) bool {
	const short = 100
	if digits > short {
		r.spend(digits * digits / 16)
	}
	return r.err == nil
}

// fromDecimal keeps the decimals of 99.90 * 3. A whole number has none, so that it can be an id or an index.
func fromDecimal(d *apd.Decimal) Value {
	written := d.Text('f')
	whole, fraction, _ := strings.Cut(written, ".")
	if strings.Trim(fraction, "0") != "" {
		return json.Number(written)
	}
	if i, err := strconv.Atoi(whole); err == nil {
		return i
	}
	return json.Number(whole)
}

type operation func(r *run, result *apd.Decimal, operands []*apd.Decimal) error

// exact has no precision, and so never rounds.
var exact = &apd.BaseContext

func binary(fn func(d, x, y *apd.Decimal) (apd.Condition, error)) operation {
	return func(_ *run, d *apd.Decimal, of []*apd.Decimal) error {
		_, err := fn(d, of[0], of[1])
		return err
	}
}

func rounding(how apd.Rounder) operation {
	return func(_ *run, d *apd.Decimal, of []*apd.Decimal) error {
		var rest apd.Decimal
		of[0].Modf(d, &rest)
		half := rest.Abs(&rest).Cmp(apd.New(5, -1))
		if !rest.IsZero() && how.ShouldAddOne(&d.Coeff, of[0].Negative, half) {
			d.Coeff.Add(&d.Coeff, apd.NewBigInt(1))
		}
		return nil
	}
}

// operations is by the names that guard.jq uses.
var operations = map[string]operation{
	"+": binary(exact.Add), "-": binary(exact.Sub), "*": binary(exact.Mul), "/": divide, "%": wholeRemainder, "fmod": remainder,
	"pow": power, "floor": rounding(apd.RoundFloor), "ceil": rounding(apd.RoundCeiling), "trunc": rounding(apd.RoundDown),
	"round": rounding(apd.RoundHalfUp), "rint": rounding(apd.RoundHalfEven),
	"fabs": func(_ *run, d *apd.Decimal, of []*apd.Decimal) error { d.Abs(of[0]); return nil },
}

var errByZero = errors.New("cannot divide by zero")

func withDigits(digits int64) *apd.Context {
	return exact.WithPrecision(uint32(digits)) //nolint:gosec // fitsDigits has bounded it.
}

func wholeDigits(x, y *apd.Decimal) int64 {
	return max(x.NumDigits()+int64(x.Exponent)-y.NumDigits()-int64(y.Exponent)+1, 0)
}

func divide(_ *run, d *apd.Decimal, of []*apd.Decimal) error {
	x, y := of[0], of[1]
	if y.IsZero() {
		return errByZero
	}
	// A quotient that ends has fewer digits than this.
	condition, err := withDigits(x.NumDigits()+3*y.NumDigits()+1).Quo(d, x, y)
	if err == nil && condition.Inexact() {
		_, err = withDigits(quotientDigits+wholeDigits(x, y)).Quo(d, x, y)
	}
	d.Reduce(d)
	return err
}

func remainder(_ *run, d *apd.Decimal, of []*apd.Decimal) error {
	x, y := of[0], of[1]
	if y.IsZero() {
		return errByZero
	}
	spread := int64(max(x.Exponent-y.Exponent, y.Exponent-x.Exponent))
	_, err := withDigits(x.NumDigits()+y.NumDigits()+spread).Rem(d, x, y)
	return err
}

// wholeRemainder is jq's %, which first cuts the decimals off.
func wholeRemainder(r *run, d *apd.Decimal, of []*apd.Decimal) error {
	var x, y apd.Decimal
	of[0].Modf(&x, nil)
	of[1].Modf(&y, nil)
	return remainder(r, d, []*apd.Decimal{&x, &y})
}

// power takes a whole exponent.
func power(r *run, d *apd.Decimal, of []*apd.Decimal) error {
	base := of[0]
	n, err := of[1].Int64()
	if err != nil {
		return err
	}
	times := max(n, -n)
	if !r.fitsDigits(float64(times) * (float64(base.NumDigits()) + math.Abs(float64(base.Exponent)))) {
		return r.err
	}
	d.Coeff.Exp(&base.Coeff, apd.NewBigInt(times), nil)
	d.Exponent, d.Negative = base.Exponent*int32(times), base.Negative && times%2 == 1 //nolint:gosec // fitsDigits has bounded it.
	if n >= 0 {
		return nil
	}
	return divide(r, d, []*apd.Decimal{apd.New(1, 0), new(apd.Decimal).Set(d)})
}

func (r *run) calculate(name string, values ...Value) Value {
	operands := make([]*apd.Decimal, len(values))
	for i, v := range values {
		var err error
		if operands[i], err = r.decimal(v); err != nil {
			return err
		}
	}
	var result apd.Decimal
	if err := operations[name](r, &result, operands); err != nil {
		return err
	}
	return fromDecimal(&result)
}

// total is add for a list of numbers and nulls. For any other value it gives null.
func (r *run) total(v Value) (sum Value) {
	list, _ := v.([]Value)
	if object, ok := v.(map[string]Value); ok {
		for _, member := range object {
			list = append(list, member)
		}
	}
	for _, entry := range list {
		switch {
		case entry == nil:
		case !isNumber(entry):
			return nil
		case sum == nil:
			sum = entry
		default:
			if sum = r.calculate("+", sum, entry); !isNumber(sum) {
				return sum
			}
		}
	}
	return sum
}

var arithmetic = []gojq.CompilerOption{
	gojq.WithFunction("_numbers", 2, 2, func(_ Value, args []Value) Value { return isNumber(args[0]) && isNumber(args[1]) }),
	withRun("_calculate", 2, 3, func(r *run, _ Value, args []Value) Value { return r.calculate(args[0].(string), args[1:]...) }),
	withRun("_total", 0, 0, func(r *run, v Value, _ []Value) Value { return r.total(v) }),
	withRun("_compare", 2, 2, func(r *run, _ Value, args []Value) Value {
		if r.size(args[0]); r.err != nil {
			return r.err
		}
		return r.order(args[0], args[1])
	}),
	withRun("_ranks", 0, 0, func(r *run, v Value, _ []Value) Value { return r.ranks(v) }),
	gojq.WithFunction("_decimal", 0, 0, func(v Value, _ []Value) Value { return json.Number(v.(string)) }),
}

// withRun makes a function whose first argument is the run.
func withRun(name string, fewest, most int, fn func(r *run, v Value, args []Value) Value) gojq.CompilerOption {
	return gojq.WithFunction(name, fewest+1, most+1, func(v Value, args []Value) Value { return fn(args[0].(*run), v, args[1:]) })
}

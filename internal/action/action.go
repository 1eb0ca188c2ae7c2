// Package action describes what an operator can ask or do, once. The command line, HTTP with its OpenAPI file, and the
// console's confirmation are all made from that description.
//
// An action's input is a struct, whose tags say where each field comes from:
//
//	json  its name in a body, a query and a form, and with hyphens as a flag
//	arg   its name in Args, if it is an argument and no flag; "-" takes the lines of standard input
//	path  its name in Route, if it is in the path and not in the body
//	form  its name in the console's address, if that is another
//	doc   what it means
package action

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/crosswalk/crosswalk/internal/ops"
)

// Right is what a caller needs, by its name in the configuration.
type Right string

// The rights.
const (
	Read    Right = "read"
	Operate Right = "operate"
	Erase   Right = "erase"
)

// About is the part of a description that is the same for every type of input.
type About struct {
	// Command is the starter's, as "ids merge", and Args its arguments. One in brackets may be left out, and one that
	// ends in dots takes the rest.
	Command, Args string
	// Route is the HTTP one, as "POST objects/{type}/{object_id}/merge". A preview is at /preview below it.
	Route string
	// Page names the console's confirmation, if it has one, and Section is the part of the console that it belongs to.
	Page, Section string

	Summary, Help, Example string
	// Right is Read for a question. Any other action is audited, and done once for each key.
	Right Right
	// OnWorker says that its preview needs the handlers, so the starter has no --dry-run for it.
	OnWorker bool
}

// Call is who asks, and of which Crosswalk.
type Call struct {
	*ops.Ops
	By ops.Author
	// Seen, if set, is the version of the preview that they have agreed to.
	Seen     string
	Warn     ops.Warn
	Progress ops.Progress
}

// Def describes an action with its input, its result and what its preview shows.
type Def[In, Out, Foreseen any] struct {
	About
	Do func(context.Context, Call, In) (Out, error)
	// Tell puts a result into words. A result that is a slice is printed as one JSON object a line.
	Tell func(*Report, In, Out)
	// Preview changes nothing. It and Confirm may be nil.
	Preview func(context.Context, Call, In) (Foreseen, error)
	Confirm func(In, Foreseen) Confirmation
}

// None is the Foreseen of an action without a preview.
type None struct{}

// Confirmation says what would happen.
type Confirmation struct {
	Title, Button string
	Points        []string
	// Obstacles says why it cannot be done.
	Obstacles []string
	// Option is a field of the input that the person may set, and OptionText says what it does.
	Option, OptionText string
	// Other is another way of doing it, with the fields that would differ.
	Other     string
	OtherWith map[string]string
	// Seen is the version of what it shows.
	Seen string
}

// Outcome is what an action or its preview has come to.
type Outcome struct {
	// Value is the result, for encoding as JSON.
	Value  any
	Report Report
	// Confirmation is set by a preview.
	Confirmation Confirmation
}

// Action is a Def of any types.
type Action struct {
	About
	Fields []Field
	// Foreseen is nil if there is no preview.
	Input, Result, Foreseen reflect.Type

	do, preview func(context.Context, Call, reflect.Value) (Outcome, error)
}

var all []*Action

// All returns the actions, by their commands.
func All() []*Action {
	return slices.SortedFunc(slices.Values(all), func(a, b *Action) int { return cmp.Compare(a.Command, b.Command) })
}

// add makes an action known. Each file calls it for its own, in init.
func add[In, Out, Foreseen any](d Def[In, Out, Foreseen]) {
	a := &Action{About: d.About, Input: reflect.TypeFor[In](), Result: reflect.TypeFor[Out](), Fields: fieldsOf(reflect.TypeFor[In]())}
	a.do = func(ctx context.Context, c Call, v reflect.Value) (o Outcome, _ error) {
		in, _ := reflect.TypeAssert[In](v)
		out, err := d.Do(ctx, c, in)
		if o.Value = out; err == nil {
			d.Tell(&o.Report, in, out)
		}
		return o, err
	}
	if d.Preview != nil {
		a.Foreseen = reflect.TypeFor[Foreseen]()
		a.preview = func(ctx context.Context, c Call, v reflect.Value) (o Outcome, _ error) {
			in, _ := reflect.TypeAssert[In](v)
			foreseen, err := d.Preview(ctx, c, in)
			if o.Value = foreseen; err == nil {
				o.Confirmation = d.Confirm(in, foreseen)
				o.Report = Report{Lines: slices.Concat(o.Confirmation.Points, o.Confirmation.Obstacles), Failed: o.Confirmation.Obstacles != nil}
			}
			return o, err
		}
	}
	all = append(all, a)
}

// Request is an action with an input, which a surface fills in.
type Request struct {
	*Action
	In reflect.Value
}

// New returns one with an empty input.
func (a *Action) New() Request { return Request{Action: a, In: reflect.New(a.Input).Elem()} }

// Do carries it out.
func (r Request) Do(ctx context.Context, c Call) (Outcome, error) { return r.do(ctx, c, r.In) }

// Preview says what Do would do.
func (r Request) Preview(ctx context.Context, c Call) (Outcome, error) {
	return r.preview(ctx, c, r.In)
}

// Report is a result in words: lines, then a table, then notes.
type Report struct {
	Lines, Notes []string
	Rows         [][]string
	// Failed ends a command with status 1.
	Failed bool
}

func (r *Report) say(format string, args ...any) {
	r.Lines = append(r.Lines, fmt.Sprintf(format, args...))
}
func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}
func (r *Report) row(cells ...string) { r.Rows = append(r.Rows, cells) }

// field adds a row of name and value, unless the value is empty.
func (r *Report) field(name, value string) {
	if value != "" {
		r.row(name, value)
	}
}

func clock(t time.Time) string { return t.Local().Format(time.DateTime) } //nolint:gosmopolitan // The operator's own time.

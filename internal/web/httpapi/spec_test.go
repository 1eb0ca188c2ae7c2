package httpapi

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/action"
	"github.com/crosswalk/crosswalk/internal/index/document"
	"github.com/crosswalk/crosswalk/internal/message/status"
)

var update = flag.Bool("update", false, "write the operations into openapi.yaml")

const (
	pathsMark   = "  # From here to the components, spec_test.go writes this file from the routes.\n"
	schemasMark = "    # From here on, spec_test.go writes this file from the routes.\n"
)

func TestTheOpenAPIFileDescribesEachOperationAsItIs(t *testing.T) {
	head, rest, _ := strings.Cut(string(specification), pathsMark)
	_, rest, _ = strings.Cut("\n"+rest, "\ncomponents:\n")
	components, _, _ := strings.Cut(rest, schemasMark)
	s := schemas{t: t, named: map[string]string{}, types: map[string]reflect.Type{}}
	want := head + pathsMark + s.paths() + "components:\n" + components + schemasMark
	for _, name := range slices.Sorted(maps.Keys(s.named)) {
		want += "    " + name + ":\n" + s.named[name]
	}
	if *update {
		require.NoError(t, os.WriteFile("openapi.yaml", []byte(want), 0o600))
		return
	}
	require.Equal(t, want, string(specification), "run: go test ./internal/web/httpapi -run DescribesEach -update")
}

const (
	aText    = "{type: string}"
	aNumber  = "{type: integer}"
	aFlag    = "{type: boolean}"
	manyText = "{type: array, items: {type: string}}"
)

// parameters gives each query parameter its schema and its description.
var parameters = map[string][2]string{
	"action": {aText, "Such as merge or discard."}, "actor": {aText, "Who did it."},
	"after": {aText, "The next of the page before."}, "before": {aNumber, "The next of the page before."},
	"box": {aText}, "root_box": {aText}, "channel": {aText}, "source": {aText}, "type": {aText}, "system": {aText},
	"entity": {aText}, "target": {aText}, "sheet": {aText}, "reason": {aText},
	"charset":      {aText, "Overrides the character set of EDIFACT or CSV."},
	"complete":     {aFlag, "The body is all that the mapping's source has."},
	"conflicts":    {aFlag, "Only failures whose reason is conflict or ambiguous."},
	"days":         {aFlag, "The chart has 30 days instead of 48 hours."},
	"due":          {aFlag, "Also what is simply in line."},
	"export":       {aText, "Names the mapped records that have no message id."},
	"external_id":  {aText, "An item of an application queue."},
	"file":         {aText, "The sample's name, whose ending gives its format."},
	"footer":       {manyText, "The first text of a row that is no data."},
	"format":       {"{type: string, enum: [json, csv], default: json}"},
	"header":       {aNumber, "The header's line."},
	"id":           {manyText, "An object's id. Repeat it for up to 8."},
	"id_field":     {aText, "The field with the sender's id."},
	"limit":        {"{type: integer, minimum: 1, maximum: 1000, default: 50}"},
	"mapping":      {aText, "A mapping from the configuration."},
	"max_changed":  {aText, "Nothing is stored of a complete export that changes more."},
	"at":           {aText, "A time, for the values as they were then."},
	"words":        {aText, "The beginnings of words of a name or an email address."},
	"value":        {aText, "A part of the field's text, in any letter case. Without it, the field must be empty."},
	"deleted":      {"{type: boolean}", "Lists the deleted ones."},
	"field":        {aText, "A path in Data."},
	"max_missing":  {aText, "Nothing is deleted if a complete export lacks more."},
	"missing":      {aText, "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."},
	"missing_type": {aText, "The type of what the messages wait for."},
	"object":       {aText, "Our id of an object. A filter of messages also needs its type."},
	"queue":        {aText, "An application queue, instead of the messages."},
	"records":      {aText, "The path of a JSON page's list, or the repeated XML element."},
	"root":         {aText, "A RootMessageID."},
	"since":        {aText, "A day or a moment of acceptance, which is included."},
	"skip":         {aNumber, "The next of the page before."},
	"status":       {manyText},
	"table":        {aText, "The table to fill."},
	"text":         {aText, "An entity id, SYSTEM:ENTITY, or one of our own ids."},
	"until":        {aText, "A day or a moment of acceptance, which is left out."},
	"why":          {aText, "For the audit trail."},
}

// schemas writes Go's types as OpenAPI's.
type schemas struct {
	t     *testing.T
	named map[string]string
	types map[string]reflect.Type
}

var placeholder = regexp.MustCompile(`\{(\w+)}`)

func (s schemas) paths() string {
	byPath := map[string]string{}
	var order []string
	for _, op := range operations() {
		method, path, _ := strings.Cut(strings.ReplaceAll(op.pattern, "...", ""), " ")
		if byPath[path] == "" {
			order = append(order, path)
		}
		byPath[path] += s.operation(strings.ToLower(method), path, op)
	}
	// The part that is written by hand ends with this path's POST.
	const shared = "/v1/messages"
	all := byPath[shared]
	for _, path := range order {
		if path != shared {
			all += "  " + path + ":\n" + byPath[path]
		}
	}
	return all
}

func (s schemas) operation(method, path string, op operation) string {
	words := strings.FieldsFunc(strings.TrimPrefix(path, "/v1/"), func(c rune) bool { return !unicode.IsLetter(c) && c != '_' })
	lines := []string{
		"operationId: " + method + "_" + strings.Join(words, "_"), "summary: " + strconv.Quote(op.summary), "x-right: " + string(op.right),
	}
	var params []string
	for _, name := range placeholder.FindAllStringSubmatch(path, -1) {
		params = append(params, fmt.Sprintf("  - {name: %s, in: path, required: true, schema: %s}", name[1], aText))
	}
	for _, name := range op.params {
		require.Contains(s.t, parameters, name)
		params = append(params, "  - "+described("{name: "+name+", in: query, schema: "+parameters[name][0]+"}", parameters[name][1]))
	}
	if op.once {
		params = append(params, `  - $ref: "#/components/parameters/key"`)
	}
	if len(params) > 0 {
		lines = append(append(lines, "parameters:"), params...)
	}
	if op.body != nil {
		lines = append(lines, s.requestBody(op.body)...)
	}
	if op.file {
		lines = append(lines, `requestBody: {required: true, content: {"*/*": {schema: {type: string, format: binary}}}}`)
	}
	lines = append(append(lines, "responses:"), s.responses(op)...)
	return "    " + method + ":\n      " + strings.Join(lines, "\n      ") + "\n"
}

// requestBody writes out the body of an action, whose type has no name.
func (s schemas) requestBody(t reflect.Type) []string {
	if t.Name() != "" {
		return []string{"requestBody: {content: {application/json: {schema: " + s.of(t, true) + "}}}"}
	}
	lines := []string{"requestBody:", "  content:", "    application/json:", "      schema:"}
	for line := range strings.Lines(s.object(t, true)) {
		lines = append(lines, "  "+strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func (s schemas) responses(op operation) (lines []string) {
	add := func(status int, description, content string) {
		lines = append(lines, fmt.Sprintf(`  "%d": {description: %s, content: {%s}}`, status, description, content))
	}
	asJSON := func(schema string) string { return "application/json: {schema: " + schema + "}" }
	repeat := s.of(reflect.TypeFor[repeated](), false)
	switch {
	case op.result == nil:
		add(http.StatusOK, "The content.", strings.Join(op.media, ": {}, ")+": {}")
	case op.status == http.StatusAccepted:
		add(op.status, "Workers do the rest.", asJSON(s.of(op.result, false)))
		if op.once {
			add(http.StatusOK, "It was done before.", asJSON(repeat))
		}
	case op.once:
		add(http.StatusOK, "It is done or was done before.", asJSON("{anyOf: ["+s.of(op.result, false)+", "+repeat+"]}"))
	default:
		add(http.StatusOK, "The answer.", asJSON(s.of(op.result, false)))
	}
	return append(lines, `  default: {$ref: "#/components/responses/Problem"}`)
}

// with adds a key to a schema. A reference can have none beside it.
func with(schema, key string) string {
	if strings.HasPrefix(schema, "{$ref") {
		schema = "{allOf: [" + schema + "]}"
	}
	return strings.TrimSuffix(schema, "}") + ", " + key + "}"
}

func described(schema, description string) string {
	if description == "" {
		return schema
	}
	return with(schema, "description: "+strconv.Quote(description))
}

func enum[T ~string](values []T) string {
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = strconv.Quote(string(v))
	}
	return "{type: string, enum: [" + strings.Join(quoted, ", ") + "]}"
}

// spelt has the types that are not written as their kind is.
var spelt = map[reflect.Type]string{
	reflect.TypeFor[time.Time]():       "{type: string, format: date-time}",
	reflect.TypeFor[json.RawMessage](): "{nullable: true}",
	reflect.TypeFor[action.ID]():       `{$ref: "#/components/schemas/Text"}`,
	reflect.TypeFor[document.Shown]():  "{type: object, nullable: true, additionalProperties: {oneOf: [" + aText + ", " + manyText + "]}}",
	reflect.TypeFor[status.Status]():   enum(status.All()),
	reflect.TypeFor[status.Reason]():   enum(append(status.Reasons(), "")),
}

// of returns a type's schema. No key of a request's body is listed as required, since most may be left out.
func (s schemas) of(t reflect.Type, body bool) string {
	if schema, ok := spelt[t]; ok {
		return schema
	}
	switch t.Kind() { //nolint:exhaustive // The others fail the test.
	case reflect.String:
		return aText
	case reflect.Bool:
		return aFlag
	case reflect.Int, reflect.Int32, reflect.Int64:
		return aNumber
	case reflect.Float64:
		return "{type: number}"
	case reflect.Pointer:
		return s.of(t.Elem(), body)
	case reflect.Slice, reflect.Array:
		return "{type: array, items: " + s.of(t.Elem(), body) + "}"
	case reflect.Map:
		return "{type: object, additionalProperties: " + s.of(t.Elem(), body) + "}"
	}
	require.Equal(s.t, reflect.Struct, t.Kind(), t)
	name := schemaName(t)
	if s.types[name] == nil {
		s.types[name] = t
		s.named[name] = s.object(t, body)
	}
	require.Equal(s.t, s.types[name], t, "two types are called %s", name)
	return `{$ref: "#/components/schemas/` + name + `"}`
}

var qualified = regexp.MustCompile(`[\w./-]*?(\w+)\.(\w+)(\[|]|$)`)

// schemaName joins the names of a type, of its package and of its type arguments.
func schemaName(t reflect.Type) (name string) {
	title := func(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
	for _, part := range qualified.FindAllStringSubmatch(t.String(), -1) {
		if !slices.Contains([]string{"httpapi", "action", "step", "crosswalktype"}, part[1]) && !strings.HasSuffix(part[1], "ops") {
			name += title(part[1])
		}
		name += title(part[2])
	}
	return cmp.Or(name, "Nothing")
}

func (s schemas) object(t reflect.Type, body bool) string {
	var properties, required []string
	for _, f := range reflect.VisibleFields(t) {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Anonymous || !f.IsExported() || key == "-" {
			continue
		}
		key = cmp.Or(key, f.Name)
		optional := body || options != "" || t.Field(f.Index[0]).Type.Kind() == reflect.Pointer && len(f.Index) > 1
		if !optional {
			required = append(required, key)
		}
		schema := s.of(f.Type, body)
		nilable := slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, f.Type.Kind())
		if nilable && !body && options == "" && spelt[f.Type] == "" {
			schema = with(schema, "nullable: true")
		}
		properties = append(properties, "        "+key+": "+described(schema, f.Tag.Get("doc"))+"\n")
	}
	object := "      type: object\n      additionalProperties: false\n"
	if len(required) > 0 {
		object += "      required: [" + strings.Join(required, ", ") + "]\n"
	}
	if len(properties) > 0 {
		object += "      properties:\n" + strings.Join(properties, "")
	}
	return object
}

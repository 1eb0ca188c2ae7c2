package table

import (
	"bytes"
	"slices"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
)

// A delivery has the chosen values of all sources, under the default paths.

// writingSource returns the source whose paths count, or "" for the default ones.
func writingSource(d *handler.Delivery) string {
	if d.Choice != nil || message.Reserved(d.Message.Source) {
		return ""
	}
	return d.Message.Source
}

// asSent returns what the message itself has said. A row is found by that, whoever's value is chosen for the column.
func asSent(d *handler.Delivery) *handler.Delivery { return d.Choice.Sent }

// changes returns a test for the fields whose value may be new. Leaving the others alone lets a local edit stay.
func changes(d *handler.Delivery, data *jsonpath.Node) func(config.Field) bool {
	patch := reread(data, d.Choice.Patch)
	return func(f config.Field) bool {
		if f.Ref != "" {
			return slices.Contains(d.Choice.Refs, f.Ref)
		}
		return patch.Get(f.From("")) != nil
	}
}

// reread returns the node for some JSON. What is sent, chosen and changed is mostly the same, and is then read once.
func reread(read *jsonpath.Node, raw []byte) *jsonpath.Node {
	if read != nil && bytes.Equal(read.Value, raw) {
		return read
	}
	return jsonpath.New(raw)
}

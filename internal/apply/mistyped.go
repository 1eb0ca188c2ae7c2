package apply

import (
	"fmt"
	"maps"
	"slices"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/text"
)

// mistyped says why a message must not go to the document store, or wait for an object there: a type of its own or of a
// reference is nearly one that is listed.
func (e *Engine) mistyped(m *message.Message) string {
	if message.Reserved(m.Source) {
		return ""
	}
	if why := e.mistypedAs(m.Type); why != "" {
		return why
	}
	for _, name := range slices.Sorted(maps.Keys(m.Refs)) {
		for _, ref := range m.Refs[name].Items {
			if why := e.mistypedAs(ref.Type); why != "" {
				return "the reference " + name + ": " + why
			}
		}
	}
	return ""
}

func (e *Engine) mistypedAs(typ string) string {
	if _, listed := e.Config.Types[typ]; listed || e.Handlers.Has(typ) {
		return ""
	}
	for _, listed := range append(slices.Sorted(maps.Keys(e.Config.Types)), e.Handlers.Types()...) {
		if text.Mistyped(typ, listed) {
			return fmt.Sprintf("the type %q is not listed, and looks like a slip for %q; "+
				"mend the sender or its mapping, or list it under types and retry", typ, listed)
		}
	}
	return ""
}

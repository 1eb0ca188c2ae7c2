package access

import (
	"slices"

	"github.com/crosswalk/crosswalk/internal/journal/audit"
)

// Right is something that a caller may be allowed. Nobody has the zero value, so a route that names none is closed.
type Right string

// The rights that can be given. Whoever may operate or erase may also read.
const (
	Send    Right = "send"
	Read    Right = "read"
	Operate Right = "operate"
	Erase   Right = "erase"
)

// The rights that follow from who the caller is.
const (
	// Watch covers metrics, and a message's status without its values.
	Watch Right = "watch"
	// Browse is for the console's pages that show each person only their types, and Steward for those that change them.
	Browse  Right = "browse"
	Steward Right = "steward"
	// Describe covers the API's description, which a sender needs as much as a reader.
	Describe Right = "describe"
)

// given returns the right that a caller would have to be given.
func (r Right) given() Right {
	if r == Watch || r == Browse {
		return Read
	}
	if r == Steward {
		return Operate
	}
	return r
}

// Way is how a caller came in.
type Way string

// The ways.
const (
	Local   Way = "local" // From this machine, where there is no token, proxy or hook.
	Bearer  Way = "token"
	Session Way = "session" // With the cookie that SignIn set, and so able to sign out.
	Proxied Way = "proxy"
)

// Caller is who is asking.
type Caller struct {
	// Name is the token's, that which the proxy or the link gave, or "local".
	Name string
	Way  Way

	sources              []string
	read, operate, erase bool
	// steward has the types that they look after.
	steward []string
}

// May reports whether the caller has a right.
func (c *Caller) May(right Right) bool {
	switch right {
	case Send:
		return len(c.sources) > 0
	case Read:
		return c.read || c.operate || c.erase
	case Watch:
		return c.Way == Local || c.May(Read)
	case Describe:
		return c.Way != Local
	case Browse:
		return c.May(Read) || len(c.steward) > 0
	case Steward:
		return c.operate || len(c.steward) > 0
	case Operate:
		return c.operate
	case Erase:
		return c.erase
	}
	return false
}

// MaySendAs reports whether the caller may send a source's messages.
func (c *Caller) MaySendAs(source string) bool {
	return slices.Contains(c.sources, "*") || slices.Contains(c.sources, source)
}

// Types is some types. Nil is all.
type Types []string

// Has reports whether it has each of some. Of none, only all types do.
func (t Types) Has(types ...string) bool {
	return t == nil || len(types) > 0 && !slices.ContainsFunc(types, func(typ string) bool { return !slices.Contains(t, typ) })
}

// Sees returns the types that the caller may see.
func (c *Caller) Sees() Types { return c.typesUnless(c.May(Read)) }

// Keeps returns those that they may correct, merge, load and undo.
func (c *Caller) Keeps() Types { return c.typesUnless(c.operate) }

func (c *Caller) typesUnless(all bool) Types {
	if all || slices.Contains(c.steward, "*") {
		return nil
	}
	return append(Types{}, c.steward...)
}

// Author is the caller as the audit trail names them.
func (c *Caller) Author(why string) audit.Author { return audit.Author{Actor: c.Name, Why: why} }

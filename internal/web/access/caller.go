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
	// Describe covers the API's description, which a sender needs as much as a reader.
	Describe Right = "describe"
)

// given returns the right that a caller would have to be given.
func (r Right) given() Right {
	if r == Watch {
		return Read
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

// Author is the caller as the audit trail names them.
func (c *Caller) Author(why string) audit.Author { return audit.Author{Actor: c.Name, Why: why} }

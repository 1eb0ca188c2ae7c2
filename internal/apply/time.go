package apply

import (
	"fmt"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
)

// isAhead reports whether its Time is one that would keep every later message of its source out.
func (f *facts) isAhead() bool { return f.Time.After(f.item.AcceptedAt.Add(message.MostAhead)) }

// time is its Time as that counts.
func (f *facts) time() time.Time {
	if f.isAhead() {
		return f.item.AcceptedAt.UTC()
	}
	return f.Time
}

// ownMark is the mark that it leaves.
func (f *facts) ownMark() identity.Mark {
	mark := identity.MarkOf(&f.Message, f.place())
	if f.isAhead() {
		mark.Time = new(f.time())
	}
	return mark
}

// finalNote is the note that it ends with.
func (f *facts) finalNote() string {
	if !f.isAhead() {
		return f.decision.note
	}
	return strings.TrimPrefix(fmt.Sprintf("%s; its Time %s was in the future, and counts as the time of acceptance",
		f.decision.note, f.Time.Format(time.RFC3339)), "; ")
}

// Package intake is the one way in: it reads records from any source, stores the good ones and accounts for each.
package intake

import (
	"fmt"
	"iter"

	"github.com/crosswalk/crosswalk/internal/intake/mapping"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
)

// Record is one unit of a sender's input: the messages that it yields, or the reason why it cannot be read.
type Record struct {
	// Line is where it stands in its file. 0 means the file as a whole.
	Line int
	// Messages has one for an envelope or an interchange, and any number for a mapped record.
	Messages []*message.Parsed
	Err      error
	// Warnings says what is amiss with a record that is accepted all the same.
	Warnings []string
	// Size is roughly the memory that it takes.
	Size int
	// Name is what its mapping calls it, if that is known.
	Name string
	// Original is what is kept of it for replay. It is nil without a mapping, or if the reader found no record.
	Original *journal.Original
	// Redacted means that it named an erased object. That is gone from its messages, and it has no Original.
	Redacted bool

	// mapper is set for all that was read for a mapping.
	mapper *Mapper
	// watcher is set until it has been mapped.
	nearby  func(key string) bool
	watcher *mapping.Watcher
}

// Single makes a record of one message, or of the error in its place.
func Single(m *message.Parsed, err error) Record {
	if err != nil {
		return Record{Err: err}
	}
	return Record{Messages: []*message.Parsed{m}}
}

// Receipt is what became of a record. Err is set if it was refused.
type Receipt struct {
	Record
	Result journal.Result
	// Numbers has that of each message, unless the record was refused. For an unchanged one it has those of the
	// messages that say the same, and are unfinished.
	Numbers []int64

	// id and key are those of a mapped record.
	id  int64
	key []byte
}

// The records of a request or a delivery share one transaction, and so have limits.
const (
	mostAtOnce         = 10_000
	mostMessagesAtOnce = 100_000
	mostBytesAtOnce    = 256 << 20
)

// Collect reads all the records of a request or a delivery.
func Collect(records iter.Seq[Record]) (all []Record, err error) {
	messages, size := 0, 0
	for r := range records {
		all, messages = append(all, r), messages+len(r.Messages)
		size += r.Size
		switch {
		case len(all) > mostAtOnce:
			return nil, fmt.Errorf("there are more records than the limit of %d at once; send them in parts", mostAtOnce)
		case messages > mostMessagesAtOnce || size > mostBytesAtOnce:
			return nil, fmt.Errorf("the records yield more than the limit of %d messages or %d bytes at once; send them in parts",
				mostMessagesAtOnce, mostBytesAtOnce)
		}
	}
	return all, nil
}

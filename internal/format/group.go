package format

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/format/grid"
	"github.com/crosswalk/crosswalk/internal/format/spool"
	"github.com/crosswalk/crosswalk/internal/text"
)

// group is neighbouring rows that share a value. Its fields are exported for package gob.
type group struct {
	Key          string
	Line, Number int
	JSON         []byte
	Fault        string
	Incomplete   bool

	// Its bad rows may belong to the group before it, or to the one after.
	mayJoinPrevious, mayJoinNext bool
	lastLine                     int
}

// grouper reads all the rows before it gives out a group, since the last row may still belong to the first.
// It keeps the groups in a spool, and eight bytes of each in memory.
type grouper struct {
	Options
	header *grid.Header
	column int

	previous, current *group
	spool             spool.Buffer
	encoder           *gob.Encoder
	err               error
	seed              maphash.Seed
	keys              []uint64
}

func groupRecords(h *grid.Header, rows iter.Seq[grid.Row], o Options) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		column, err := h.Place(o.GroupBy)
		if err != nil {
			yield(unread(0, fmt.Errorf("group_by: %w", err)))
			return
		}
		g := &grouper{Options: o, header: h, column: column, seed: maphash.MakeSeed()}
		g.encoder = gob.NewEncoder(&g.spool)
		defer g.spool.Close()
		var stop grid.Row
		for row := range rows {
			if row.Last {
				stop = row
				g.current.spoil(row.Line)
			} else {
				g.add(row)
			}
			if g.err != nil {
				break
			}
		}
		g.begin(nil)
		g.write(g.previous)
		if g.release(yield) && stop.Last {
			yield(refusedRow(stop))
		}
	}
}

func (g *grouper) add(row grid.Row) {
	if _, footer := errors.AsType[footerError](row.Err); footer {
		g.begin(&group{Line: row.Line, Number: row.Number, Fault: row.Err.Error()})
		return
	}
	cell := row.At(g.column)
	key := strings.TrimSpace(cell.Text)
	if cell.Kind == grid.Fault {
		key = ""
	}
	if key == "" || g.current == nil || key != g.current.Key {
		// Nothing can shift the first column.
		unsure := cell.Kind == grid.Fault || row.Misaligned && (g.column > 0 || key == "")
		g.begin(&group{Key: key, Line: row.Line, Number: row.Number, mayJoinPrevious: unsure || key == "", mayJoinNext: unsure})
	} else if row.Err == nil {
		g.current.mayJoinPrevious, g.current.mayJoinNext = false, false
	}
	c := g.current
	c.lastLine, c.Incomplete, c.mayJoinNext = row.Line, c.Incomplete || row.Incomplete, c.mayJoinNext || row.Incomplete
	switch {
	case c.Fault != "":
	case row.Err != nil:
		c.Line, c.Fault = row.Line, withAdvice(row.Err).Error()+"; no row of its group was taken"
	case key == "":
		c.Fault = fmt.Sprintf("%s is empty, so the row may belong to the group above it or to none; fill it in every row", g.GroupBy)
	default:
		c.JSON = g.header.AppendObject(append(c.JSON, ','), row)
		if len(c.JSON) >= g.MaxBytes {
			c.Fault = g.tooLarge().Error()
		}
	}
}

// begin ends the current group. Only now is it known whether that spoils the one before.
func (g *grouper) begin(next *group) {
	if c := g.current; c != nil {
		if c.mayJoinPrevious {
			g.previous.spoil(c.Line)
		}
		if c.mayJoinNext {
			next.spoil(c.lastLine)
		}
	}
	g.write(g.previous)
	g.previous, g.current = g.current, next
}

func (c *group) spoil(line int) {
	if c != nil && c.Fault == "" {
		c.Fault = fmt.Sprintf("the group %s was not taken, since line %d could not be read and may belong to it", c.name(), line)
	}
}

func (c *group) name() string { return fmt.Sprintf("%q", text.Clip(c.Key, 80)) }

func (g *grouper) write(c *group) {
	if c == nil || g.err != nil {
		return
	}
	if c.Key != "" {
		g.keys = append(g.keys, maphash.String(g.seed, c.Key))
	}
	if c.Fault != "" {
		c.JSON = nil
	}
	g.err = g.encoder.Encode(c)
}

// release yields the groups, and reports whether the caller wants more.
func (g *grouper) release(yield func(Record) bool) bool {
	scattered := map[uint64]bool{}
	slices.Sort(g.keys)
	for i := 1; i < len(g.keys); i++ {
		if g.keys[i] == g.keys[i-1] {
			scattered[g.keys[i]] = true
		}
	}
	// Whoever takes the groups needs the memory.
	g.keys = nil
	decoder := gob.NewDecoder(bufio.NewReader(g.spool.Reader()))
	for g.err == nil {
		var c group
		g.err = decoder.Decode(&c)
		if errors.Is(g.err, io.EOF) {
			return true
		}
		if g.err == nil && !yield(g.record(c, scattered[maphash.String(g.seed, c.Key)])) {
			return false
		}
	}
	return yield(unread(0, g.err))
}

func (g *grouper) record(c group, scattered bool) Record {
	record := Record{Line: c.Line, Number: c.Number, Incomplete: c.Incomplete}
	switch {
	case c.Fault != "":
		record.Err = errors.New(c.Fault)
	case scattered:
		record.Err = fmt.Errorf("the rows of the group %s are not neighbours, so none was taken; sort the file by %s", c.name(), g.GroupBy)
	default:
		record.JSON = slices.Concat([]byte("["), c.JSON[1:], []byte("]"))
	}
	return record
}

package intake

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/trace"
)

// Delivery is what came from a sender that cannot be refused: a hook's request, or a broker's message.
type Delivery struct {
	// Way is the source of its failed message, if it needs one, as "rabbitmq:erp".
	Way string
	// ID is the sender's name for it, or "". It names the records that have none, so that a redelivery is a duplicate.
	ID      string
	Mapping string
	Headers map[string]string
	// Encoding is its Content-Encoding.
	Encoding string
	Body     []byte
	// Tombstone makes it one record, null, whatever the mapping's format.
	Tombstone bool
	// OwnSource refuses a record with a message of another source than the mapping's.
	OwnSource bool
	// FailsByBody names its failed message by the body alone.
	FailsByBody bool
}

const tombstone = "null"

// Received is a delivery that has been read.
type Received struct {
	// Delivery has its Body unpacked, if that was possible.
	Delivery
	Records []Record

	// mapper is nil if there is no mapping, or none could ever read the body.
	mapper *Mapper
}

// Size is roughly the memory that it takes.
func (r *Received) Size() int {
	size := 0
	for i := range r.Records {
		size += r.Records[i].Size
	}
	return max(size, len(r.Body))
}

// Receive reads a delivery. If that fails as a whole, it has one record, with the error.
func Receive(ctx context.Context, cfg *config.Config, d Delivery) *Received {
	r := &Received{Delivery: d}
	r.ID = strings.TrimSpace(d.ID)
	if err := r.read(ctx, cfg); err != nil {
		r.Records = []Record{{Err: err, mapper: r.mapper}}
	}
	for _, record := range r.Records {
		for _, m := range record.Messages {
			m.Intent.Trace = trace.Of(trace.From(ctx, d.Headers["traceparent"]))
		}
	}
	return r
}

func (r *Received) read(ctx context.Context, cfg *config.Config) (err error) {
	if err := r.unpack(cfg); err != nil {
		return err
	}
	if err := cfg.Rules().CheckText(r.ID + "#1000000"); err != nil {
		return fmt.Errorf("the delivery's message_id %w", err)
	}
	if r.Mapping == "" {
		return r.readUnmapped(cfg)
	}
	r.mapper, err = NewMapper(cfg, Format{
		Mapping: r.Mapping, Export: cmp.Or(r.ID, uuid.NewString()), Headers: r.Headers, OwnSource: r.OwnSource,
	})
	if err != nil {
		return err
	}
	if r.Tombstone {
		r.Records = []Record{r.mapper.Map(ctx, format.Record{Line: 1, Number: 1, JSON: []byte(tombstone)})}
		return nil
	}
	r.Records, err = r.mapper.ReadDelivery(ctx, r.Body)
	return err
}

var errNoMessage = errors.New("the delivery holds no message")

func (r *Received) readUnmapped(cfg *config.Config) (err error) {
	if r.Tombstone {
		return errors.New("the record is a tombstone; give its entry a jq mapping, or set skip_tombstones")
	}
	if r.Records, err = Collect(unmapped(bytes.NewReader(r.Body), cfg, "")); err != nil {
		return err
	}
	if len(r.Records) == 0 {
		return errNoMessage
	}
	for i, record := range r.Records {
		if record.Err == nil && record.Messages[0].Generated && r.ID != "" {
			record.Messages[0].MessageID, record.Messages[0].Generated = fmt.Sprintf("%s#%d", r.ID, i+1), false
		}
	}
	return nil
}

func (r *Received) unpack(cfg *config.Config) error {
	gzipped, err := Gzipped(r.Encoding)
	if err != nil || !gzipped {
		return err
	}
	body, err := OpenBody(cfg, bytes.NewReader(r.Body), gzipped, r.Mapping != "")
	if err != nil {
		return err
	}
	content, err := io.ReadAll(body)
	if err != nil {
		return fmt.Errorf("unpack the delivery: %w", err)
	}
	r.Body = content
	return nil
}

// Outcome is what became of a delivery.
type Outcome struct {
	Receipts []Receipt
	// Failed names the failed message that holds the delivery, if a record was refused.
	Failed string
}

// StoreReceived stores deliveries in the caller's transaction. One with a refused record is also kept whole, as a
// message that has failed as invalid, which a replay can read again.
func StoreReceived(ctx context.Context, tx pgx.Tx, cfg *config.Config, deliveries []*Received) ([]Outcome, error) {
	var records []Record
	for _, d := range deliveries {
		records = append(records, d.Records...)
	}
	receipts, err := storeMessages(ctx, tx, cfg, records, "")
	if err != nil {
		return nil, fmt.Errorf("store messages: %w", err)
	}
	kept := toKeep(receipts)

	outcomes := make([]Outcome, len(deliveries))
	failures := map[int]*journal.Unreadable{}
	for i, d := range deliveries {
		outcomes[i].Receipts, receipts = receipts[:len(d.Records)], receipts[len(d.Records):]
		if u := d.unreadable(outcomes[i].Receipts); u != nil {
			failures[i], outcomes[i].Failed = u, u.Name()
		}
	}
	// They go in by name, so that two workers with the same deliveries cannot deadlock.
	byName := func(a, b int) int { return cmp.Or(cmp.Compare(outcomes[a].Failed, outcomes[b].Failed), a-b) }
	for _, i := range slices.SortedFunc(maps.Keys(failures), byName) {
		failure, err := journal.KeepUnreadable(ctx, tx, cfg, failures[i])
		if err != nil {
			return nil, fmt.Errorf("keep a delivery: %w", err)
		}
		if d := deliveries[i]; d.mapper != nil {
			kept = append(kept, d.kept(outcomes[i].Receipts, failure)...)
		}
	}
	if err := journal.Keep(ctx, tx, kept); err != nil {
		return nil, fmt.Errorf("keep records: %w", err)
	}
	return outcomes, nil
}

// unreadable returns nil unless a record was refused. Two deliveries with the same body may mean different things,
// so the name also depends on what tells them apart.
func (r *Received) unreadable(receipts []Receipt) *journal.Unreadable {
	bad := slices.IndexFunc(receipts, func(r Receipt) bool { return r.Err != nil && !r.Erased() })
	if bad < 0 {
		return nil
	}
	first := &receipts[bad]
	raw, fault := r.Body, fmt.Sprintf("line %d: %v", max(first.Line, 1), first.Err)
	sum := sha256.New()
	if redacted(receipts) {
		raw, fault = nil, fault+"; the delivery names an erased object, so only its refused records are kept, if mapped"
		for _, k := range keptApart(receipts, 0) {
			raw = append(append(raw, k.JSON...), '\n')
		}
		sum.Write([]byte(fault))
	}
	sum.Write(raw)
	switch {
	case r.FailsByBody:
	case r.ID != "" || first.Name != "":
		_, _ = fmt.Fprintf(sum, "%q %q", r.ID, first.Name)
	case r.mapper != nil:
		sum.Write(r.mapper.common.Headers)
	}
	return &journal.Unreadable{Source: r.Way, Digest: sum.Sum(nil), Raw: raw, Fault: fault}
}

func redacted(receipts []Receipt) bool {
	return slices.ContainsFunc(receipts, func(r Receipt) bool { return r.Redacted })
}

// keptApart returns each refused record of a delivery whose bytes may not be kept.
func keptApart(receipts []Receipt, failure int64) (kept []journal.Kept) {
	for i := range receipts {
		if r := &receipts[i]; r.Err != nil && r.Original != nil {
			kept = append(kept, journal.Kept{ID: r.id, Original: *r.Original, Name: r.Name, Failure: failure, Places: map[int]int64{}})
		}
	}
	return kept
}

// kept returns what a replay needs to read a failed delivery again, besides its bytes.
func (r *Received) kept(receipts []Receipt, failure int64) []journal.Kept {
	if redacted(receipts) {
		return keptApart(receipts, failure)
	}
	// Without an ID the export is a new one each time, and would make a redelivery look new.
	k := journal.Kept{Original: r.mapper.common, Name: "delivery " + r.ID, Failure: failure, Places: map[int]int64{}}
	if r.Tombstone {
		k.JSON = []byte(tombstone)
	}
	for i := range receipts {
		place := int64(0)
		if receipts[i].Err != nil {
			place = receipts[i].id
		}
		if original := receipts[i].Original; original != nil {
			k.Places[original.Number] = place
		}
		k.ID = cmp.Or(k.ID, place)
	}
	return []journal.Kept{k}
}

// KeepRefused keeps each refused record as a failed message of a way in, for a replay. One that is kept already adds nothing.
func KeepRefused(ctx context.Context, tx pgx.Tx, cfg *config.Config, way string, receipts []Receipt) error {
	for i := range receipts {
		r := &receipts[i]
		if r.Err == nil || r.Erased() {
			continue
		}
		u := &journal.Unreadable{Source: way, Fault: r.Err.Error()}
		sum := sha256.Sum256([]byte(fmt.Sprint(r.Line, u.Fault)))
		if r.Original != nil {
			u.Raw, sum = r.Original.JSON, sha256.Sum256(r.Original.JSON)
		} else {
			u.Fault = fmt.Sprintf("line %d: %s", max(r.Line, 1), u.Fault)
		}
		u.Digest = sum[:]
		known, err := u.IsKept(ctx, tx)
		if err != nil {
			return err
		}
		if known {
			continue
		}
		failure, err := journal.KeepUnreadable(ctx, tx, cfg, u)
		if err != nil {
			return err
		}
		if err := journal.Keep(ctx, tx, keptApart(receipts[i:i+1], failure)); err != nil {
			return err
		}
	}
	return nil
}

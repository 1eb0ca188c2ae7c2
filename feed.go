package crosswalk

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/feed"
)

type (
	// Event says that an object changed: its Number, Kind, ObjectType, ObjectID, Group, Flags and Time.
	Event = feed.Event
	// EventKind is Created or Modified.
	EventKind = feed.Kind
	// EventFilter keeps the events that match one entry of each of its lists that is not empty: Kinds, Types, Groups and Flags.
	EventFilter = feed.Filter
	// Consumer reads the feed in order. Its Handle gets each page together with the transaction that
	// moves its watermark. Name and Handle are required; docs/feed.md describes every field.
	Consumer = feed.Consumer
)

// The kinds of event.
const (
	Created  = feed.Created
	Modified = feed.Modified // Includes deleted.
)

// EmitTx adds an event to the feed, inside the caller's transaction on Crosswalk's database.
// Kind, ObjectType and ObjectID are required.
func EmitTx(ctx context.Context, tx pgx.Tx, e Event) error { return feed.Emit(ctx, tx, e) }

// Consume has the worker run a consumer of the feed. Call it before Run.
func (w *Worker) Consume(c Consumer) { w.mistakes = append(w.mistakes, w.service.Consume(&c)) }

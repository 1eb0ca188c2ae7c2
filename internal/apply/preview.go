package apply

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// Forecast is what a message would find and learn if it were sent now.
type Forecast struct {
	Name string `json:"name"`
	Finding
	// Learns lists the identifiers that would be stored.
	Learns []string `json:"learns"`
	// Data is the message's, which shows what a mapping has made of a record.
	Data json.RawMessage `json:"data,omitempty"`
	Refs []Finding       `json:"refs"`
	// Outcome is create, apply, wait, fail, done or superseded.
	Outcome string        `json:"outcome"`
	Reason  status.Reason `json:"reason,omitempty"`
	Note    string        `json:"note,omitempty"`
}

// Finding is what one reference leads to.
type Finding struct {
	// Ref is the key in Refs, or empty for the message's own object.
	Ref      string           `json:"ref,omitempty"`
	Type     string           `json:"type"`
	ID       []string         `json:"identifiers"`
	Verdict  identity.Verdict `json:"verdict"`
	ObjectID string           `json:"object_id,omitempty"`
	Deleted  bool             `json:"deleted,omitempty"`
}

func finding(name string, r *identity.Resolution) Finding {
	return Finding{
		Ref: name, Type: r.Type, ID: written(r.Reference().ID),
		Verdict: r.Verdict, ObjectID: r.Object.ID, Deleted: r.Object.Deleted,
	}
}

func written(ids []message.Identifier) []string {
	all := make([]string, len(ids))
	for i, id := range ids {
		all[i] = id.String()
	}
	return all
}

// Preview decides about a message by the usual rules, and changes nothing.
func (e *Engine) Preview(ctx context.Context, m *message.Parsed) (Forecast, error) {
	f := e.newMember(&journal.Body{Number: math.MaxInt64, Message: m.Message})
	f.item = &queue.Item{Creates: m.Creates, AcceptedAt: time.Now()}
	var refusal *handler.FailError
	err := pg.InTx(ctx, e.Pool, func(tx pgx.Tx) (err error) {
		refusal, err = e.foretell(ctx, tx, f)
		return err
	})
	if err != nil {
		return Forecast{}, err
	}
	forecast := Forecast{Name: m.Name(), Finding: finding("", &f.subject), Learns: []string{}, Refs: []Finding{}, Data: m.Data}
	d := f.decision
	if d.action == enrich {
		forecast.Learns = written(f.subject.Unknown())
		f.pretendEnriched()
		d = f.decide()
	}
	for i := range f.refs {
		forecast.Refs = append(forecast.Refs, finding(f.refs[i].name, &f.refs[i].Resolution))
	}
	switch {
	case refusal != nil && d.action == invoke:
		forecast.Outcome, forecast.Reason, forecast.Note = "fail", status.Handler, refusal.Error()
		if refusal.Ambiguous {
			forecast.Reason = status.Ambiguous
		}
	case d.action == park:
		forecast.Outcome, forecast.Note = "wait", d.waitNote()
	case d.action == fail:
		forecast.Outcome, forecast.Reason, forecast.Note = "fail", d.failure.Reason, d.failure.Note
	case d.action == finish:
		forecast.Outcome, forecast.Note = string(d.status), d.note
	case f.adopted != "":
		forecast.Outcome, forecast.Note = "apply", "no identifier leads to the object, and its table has a row that matches"
	case f.subject.Verdict == identity.Found:
		forecast.Outcome = "apply"
	default:
		forecast.Outcome, forecast.Learns = "create", written(f.subject.Unknown())
	}
	return forecast, nil
}

// foretell decides about a message, and asks a handler that can tell which row it would adopt, or why it would refuse.
func (e *Engine) foretell(ctx context.Context, tx pgx.Tx, m *member) (refusal *handler.FailError, err error) {
	p := &pass{Engine: e, caller: workflows{Invoke}, members: []*member{m}}
	if err := p.look(ctx, tx, nil); err != nil {
		return nil, err
	}
	due := m.decision.action == invoke || m.decision.action == enrich && m.Operation != message.Identify
	if !due || m.handler.Foretell == nil {
		return nil, nil //nolint:nilnil // There is no refusal.
	}
	var id string
	err = e.Guard(ctx, tx, m.Type, func(ctx context.Context, tx pgx.Tx) (err error) {
		id, err = m.handler.Foretell(ctx, tx, m.unchosen(tx))
		return err
	})
	if err == nil && id != "" && m.subject.Verdict == identity.NotFound {
		m.adopted = id
		err = p.look(ctx, tx, nil)
	}
	if err == nil && m.claimed != "" {
		err = m.errClaimed()
	}
	if refusal, ok := errors.AsType[*handler.FailError](err); ok {
		return refusal, nil
	}
	return nil, err
}

func (f *facts) pretendEnriched() {
	// Those that it has passed find their object now, and go first.
	if f.nearest != nil {
		f.hold = &f.nearest.Hold
	}
	f.subject.Tombstones = nil
	for i := range f.subject.Foreign {
		f.subject.Foreign[i].Objects = []identity.Object{f.subject.Object}
	}
	for i := range f.refs {
		r := &f.refs[i]
		for j, match := range r.Foreign {
			if f.subject.Reference().Overlaps(message.Reference{Type: r.Type, ID: []message.Identifier{match.Identifier}}) {
				r.Foreign[j].Objects = []identity.Object{f.subject.Object}
				r.Verdict, r.Object = identity.Resolve(r.Foreign, r.Own)
			}
		}
	}
}

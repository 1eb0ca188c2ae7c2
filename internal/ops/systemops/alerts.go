package systemops

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"alerts"}, Holds: "alerts", Erase: owner.Impersonal, Merge: owner.Impersonal, Respell: owner.Impersonal, Retain: owner.Current,
	})
}

// Digest is the body of an alert. Slack and Teams show its text.
type Digest struct {
	Text  string    `json:"text"`
	Begun []Concern `json:"begun"`
	Ended []Concern `json:"ended"`
	Link  string    `json:"link"`
}

const (
	// calmFor is how long a concern must have been away to have ended.
	calmFor = 10 * time.Second
	// againAfter, one that has grown is told of again, so that an old failure does not hide a new one.
	againAfter = 6 * time.Hour
)

type told struct {
	Key, Text string
	Count     int64
	Old, Calm bool
}

// Alert posts what has begun to need a person, and what has ended. One worker does at a time, and it counts as told once it is taken.
func (o *Ops) Alert(ctx context.Context) (more bool, _ error) {
	if o.Config.Alerts == nil {
		return false, nil
	}
	d, err := o.dashboard(ctx, false)
	if err != nil {
		return false, err
	}
	concerns, err := o.concerns(ctx, d)
	if err != nil {
		return false, err
	}
	return false, pg.InTx(ctx, o.Pool, func(tx pgx.Tx) error {
		if got, err := pg.TryLock(ctx, tx, "alerts"); !got {
			return err
		}
		earlier, err := pg.All[told](ctx, tx, `
			select concern, text, count, told_at < now() - $1::interval, seen_at < now() - $2::interval from crosswalk.alerts order by 1`, againAfter, calmFor)
		if err != nil {
			return err
		}
		var b pgx.Batch
		digest := compare(&b, earlier, concerns)
		if err := pg.Send(ctx, tx, &b); err != nil || len(digest.Begun)+len(digest.Ended) == 0 {
			return err
		}
		return o.post(ctx, digest)
	})
}

func compare(b *pgx.Batch, earlier []told, now []Concern) Digest {
	d := Digest{Begun: []Concern{}, Ended: []Concern{}}
	for _, c := range now {
		i := slices.IndexFunc(earlier, func(t told) bool { return t.Key == c.Key })
		if !c.Lingers && (i < 0 || earlier[i].Old && c.Count > earlier[i].Count) {
			d.Begun = append(d.Begun, c)
			b.Queue(`
				insert into crosswalk.alerts (concern, text, count) values ($1, $2, $3)
				on conflict (concern) do update set text = $2, count = $3, told_at = now()`, c.Key, c.Text, c.Count)
		}
		b.Queue(`update crosswalk.alerts set seen_at = now() where concern = $1`, c.Key)
	}
	for _, t := range earlier {
		if t.Calm && !slices.ContainsFunc(now, func(c Concern) bool { return c.Key == t.Key }) {
			d.Ended = append(d.Ended, Concern{Key: t.Key, Text: t.Text, Page: "/"})
			b.Queue(`delete from crosswalk.alerts where concern = $1`, t.Key)
		}
	}
	return d
}

// inChat keeps a sender's name from being a link or a mention.
var inChat = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "[", "(", "]", ")")

func (o *Ops) post(ctx context.Context, d Digest) error {
	address, err := caller.WebAddress("webhook", o.Config.Alerts.Webhook)
	if err != nil {
		return fmt.Errorf("alerts: %w", err)
	}
	console, _ := ConsoleAt(string(o.Config.Alerts.Console), &o.Config.Settings) // A worker without HTTP gives only the paths.
	d.Link = string(console) + "/"
	lines := []string{"Crosswalk (" + o.Config.SystemID + ")"}
	for _, c := range d.Begun {
		lines = append(lines, inChat.Replace(c.Text)+". "+string(console)+c.Page)
	}
	for _, c := range d.Ended {
		lines = append(lines, "Over: "+inChat.Replace(c.Text)+". "+d.Link)
	}
	d.Text = strings.Join(lines, "\n\n")
	body, err := json.Marshal(d)
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, 15*time.Second)
	defer stop()
	reply, err := caller.PostJSON(ctx, address, http.Header{}, body, 1<<10)
	if err == nil && reply.Code/100 != 2 {
		err = fmt.Errorf("alerts.webhook answered %s", reply.Status())
	}
	return err
}

package httpapi

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"

	"github.com/crosswalk/crosswalk/internal/action"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

type translateBody struct {
	Type     string      `json:"type"`
	System   action.ID   `doc:"It may be our own."                   json:"system"`
	Entities []action.ID `doc:"Up to 10,000."                        json:"entities"`
	To       action.ID   `doc:"List only this system's identifiers." json:"to"`
}

type translations struct {
	Results []objectops.Translation `doc:"One for each entity, in order." json:"results"`
}

type recomputeChanges struct {
	objectops.Recomputed
	Differences []objectops.Difference `doc:"The first 1,000." json:"differences"`
}

func identifierRoutes() []operation {
	return []operation{
		ask("identifiers/translate", "Translate up to 10,000 identifiers", translateAll),
		download("identifiers/export", "The id map as JSON Lines, or as the CSV that an import reads", exportMap,
			"application/jsonl", "text/csv").with("type", "format"),
		act("identifiers/rewrite", "Bring the stored ids to their forms",
			func(c *call, _ reason) (objectops.Rewritten, error) {
				return objectops.On(c.Ops).Rewrite(c.ctx, objectops.RewriteRequest{By: c.by})
			}),
		ask("identifiers/rewrite/preview", "What rewrite would do", func(c *call, _ reason) (objectops.Rewritten, error) {
			return objectops.On(c.Ops).Rewrite(c.ctx, objectops.RewriteRequest{DryRun: true})
		}).needing(access.Operate),
		act("types/{type}/recompute", "Apply changed rules to every object", func(c *call, _ reason) (objectops.Recomputed, error) {
			return objectops.On(c.Ops).Recompute(c.ctx, objectops.RecomputeRequest{Type: c.path("type"), By: c.by})
		}).accepted(),
		ask("types/{type}/recompute/preview", "What recompute would do", tryRecompute).needing(access.Operate),
	}
}

func translateAll(c *call, b translateBody) (t translations, err error) {
	if b.Entities == nil {
		return t, badf("entities must be a list")
	}
	req := objectops.TranslateRequest{Type: b.Type, System: string(b.System), To: string(b.To), Entities: make([]string, len(b.Entities))}
	for i, e := range b.Entities {
		req.Entities[i] = string(e)
	}
	t.Results, err = objectops.On(c.Ops).TranslateAll(c.ctx, req)
	return t, err
}

func tryRecompute(c *call, _ reason) (r recomputeChanges, err error) {
	r.Differences = []objectops.Difference{}
	r.Recomputed, err = objectops.On(c.Ops).Recompute(c.ctx, objectops.RecomputeRequest{Type: c.path("type"), DryRun: true, Each: func(d objectops.Difference) error {
		if len(r.Differences) < ops.LongestPage {
			r.Differences = append(r.Differences, d)
		}
		return nil
	}})
	return r, err
}

// watched notes whether an answer has begun.
type watched struct {
	io.Writer
	begun bool
}

func (w *watched) Write(p []byte) (int, error) {
	w.begun = true
	return w.Writer.Write(p)
}

func exportMap(c *call) (err error) {
	out, typ := &watched{Writer: c.w}, c.query.Get("type")
	switch cmp.Or(c.query.Get("format"), "json") {
	case "csv":
		c.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		err = objectops.On(c.Ops).ExportMapCSV(c.ctx, typ, out)
	case "json":
		c.w.Header().Set("Content-Type", "application/jsonl")
		lines := json.NewEncoder(out)
		err = objectops.On(c.Ops).ExportMap(c.ctx, typ, func(row objectops.MapRow) error { return lines.Encode(row) })
	default:
		return badf("format must be json or csv")
	}
	if err != nil && out.begun {
		// Only a broken connection can still tell the client that the map is not whole.
		c.api.Log.WarnContext(c.ctx, "an export of the id map broke off", "error", err)
		panic(http.ErrAbortHandler)
	}
	return err
}

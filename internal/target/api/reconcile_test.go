package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/target/api"
)

func TestARecordThatSlipsPastTwoReadingsOfTheListIsNotTakenForDeleted(t *testing.T) {
	s := newSite(t, `          list: {request: GET /list, query: '{after: $next}', next: .cursor}
      mapping: crm
mappings:
  crm: {format: json, records: items, source: CRM, jq: '{Type: "contact", Id: {CRM: .id}, Data: {name}}'}
`)
	var ids []string
	for n := range 4 {
		s.say(fmt.Sprintf(`ERP contact ERP:%d {"name": "n%[1]d"}`, n))
		s.rest()
		ids = append(ids, s.id("contact", fmt.Sprint("ERP:", n)))
	}
	// The last has gone. In both readings the first moves to the end after one page, which pulls the third into that page.
	var calls atomic.Int32
	s.crm.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if r.URL.Path != "/list" {
			serve(w, r)
			return
		}
		records := s.crm.Records("contacts")[:3]
		offset, _ := strconv.Atoi(strings.TrimPrefix(r.FormValue("after"), "c")) // The first page has none.
		if n := calls.Add(1); n != 1 && n != 3 {
			records = slices.Concat(records[1:], records[:1])
		}
		reply := map[string]any{"items": records[offset:min(offset+2, 3)]}
		if offset == 0 {
			reply["cursor"] = "c2"
		}
		_ = json.NewEncoder(w).Encode(reply) // The caller may have gone.
	})
	live := func(context.Context, string) ([]string, error) { return ids, nil }
	require.NoError(t, s.senders[0].Reconcile(t.Context(), s.Pool, api.Reconciling{Repair: true, Live: live}))
	s.say()
	require.Equal(t, ids[3:], s.Texts(`select object_id from crosswalk.messages where operation = 'delete'`))
}

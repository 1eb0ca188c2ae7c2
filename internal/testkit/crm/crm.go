// Package crm is a REST API for tests and benchmarks, with ids of its own and foreign keys.
package crm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Record is a company or a contact. Each may refer to one of either.
type Record struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	ExternalID string `json:"external_id"`
	CompanyID  string `json:"company_id"`
	ContactID  string `json:"contact_id"`
}

// Intercept answers a call in the server's place. serve is the usual way.
type Intercept func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)

// LoseReply carries a call out, and hangs up.
func LoseReply(_ http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
	serve(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// Server has POST and GET on /KIND, and GET, PATCH and DELETE on /KIND/ID. The kinds are companies and contacts.
type Server struct {
	*httptest.Server

	mu      sync.Mutex
	last    int
	records map[string]Record
	kinds   map[string]string
	byKey   map[string]string
	calls   []string

	intercept Intercept
	refuses   func(kind string, r Record) bool
	reformat  func(name string) string
	announce  func(kind string, r Record)
}

// Start returns a server that the caller must close.
func Start() *Server {
	s := &Server{
		records: map[string]Record{}, kinds: map[string]string{}, byKey: map[string]string{},
		intercept: func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) { serve(w, r) },
		refuses:   func(string, Record) bool { return false },
		reformat:  func(name string) string { return name },
		announce:  func(string, Record) {},
	}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		var intercept Intercept
		s.locked(func() { s.calls, intercept = append(s.calls, r.Method+" "+r.URL.Path), s.intercept })
		intercept(w, r, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, body) })
	}))
	return s
}

func (s *Server) locked(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

// Intercept has fn answer every call.
func (s *Server) Intercept(fn Intercept) { s.locked(func() { s.intercept = fn }) }

// Refuse says which records get a 422.
func (s *Server) Refuse(fn func(kind string, r Record) bool) { s.locked(func() { s.refuses = fn }) }

// Reformat changes each name before it is stored.
func (s *Server) Reformat(fn func(name string) string) { s.locked(func() { s.reformat = fn }) }

// Announce has fn told of each record that is written, before the reply.
func (s *Server) Announce(fn func(kind string, r Record)) { s.locked(func() { s.announce = fn }) }

// Calls returns the methods and paths since it was last asked.
func (s *Server) Calls() (calls []string) {
	s.locked(func() { calls, s.calls = s.calls, nil })
	return calls
}

// Record returns the one with an id, of either kind.
func (s *Server) Record(id string) (r Record) {
	s.locked(func() { r = s.records[id] })
	return r
}

// Records returns all of a kind, oldest first.
func (s *Server) Records(kind string) (all []Record) {
	s.locked(func() { all = s.where(func(r Record) bool { return s.kinds[r.ID] == kind }) })
	return all
}

// Add stores a record under the next id.
func (s *Server) Add(kind string, r Record) { s.locked(func() { s.store(kind, r) }) }

// Rename is a person's edit, which is announced like any write.
func (s *Server) Rename(id, name string) {
	var announce func()
	s.locked(func() {
		r, kind, tell := s.records[id], s.kinds[id], s.announce
		r.Name = name
		s.records[id], announce = r, func() { tell(kind, r) }
	})
	announce()
}

func (s *Server) where(fits func(Record) bool) (found []Record) {
	for _, r := range s.records {
		if fits(r) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b Record) int { return cmp.Or(len(a.ID)-len(b.ID), cmp.Compare(a.ID, b.ID)) })
	return found
}

func (s *Server) store(kind string, r Record) Record {
	if r.ID == "" {
		s.last++
		r.ID = strconv.Itoa(s.last)
	}
	s.records[r.ID], s.kinds[r.ID] = r, kind
	return r
}

type reply struct {
	Result  *Record  `json:"result,omitempty"`
	Results []Record `json:"results,omitempty"`
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, body []byte) {
	kind, id, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	var answer reply
	var refusal error
	var announce func(string, Record)
	code := http.StatusUnprocessableEntity
	s.locked(func() {
		announce = s.announce
		switch {
		case id != "" && s.kinds[id] != kind:
			code, refusal = http.StatusNotFound, errors.New("no such record")
		case r.Method == http.MethodGet && id != "":
			answer.Result = new(s.records[id])
		case r.Method == http.MethodGet:
			wanted := r.URL.Query()
			answer.Results = s.where(func(found Record) bool {
				fits := found.ExternalID == wanted.Get("external_id")
				if wanted.Has("name") {
					fits = found.Name == wanted.Get("name")
				}
				return fits && s.kinds[found.ID] == kind
			})
		case r.Method == http.MethodDelete:
			refusal = s.remove(id)
		default:
			answer.Result, refusal = s.write(kind, id, r.Header.Get("Idempotency-Key"), body)
		}
	})
	if refusal != nil {
		http.Error(w, refusal.Error(), code)
		return
	}
	if answer.Result != nil && r.Method != http.MethodGet {
		announce(kind, *answer.Result)
	}
	_ = json.NewEncoder(w).Encode(answer) // The caller may have gone.
}

func (s *Server) remove(id string) error {
	if len(s.where(func(r Record) bool { return r.CompanyID == id || r.ContactID == id })) > 0 {
		return errors.New("others refer to it")
	}
	delete(s.records, id)
	delete(s.kinds, id)
	return nil
}

func (s *Server) write(kind, id, key string, body []byte) (*Record, error) {
	if earlier, repeated := s.byKey[key]; repeated && key != "" {
		return new(s.records[earlier]), nil
	}
	r := s.records[id]
	// A null clears a value, which decoding alone would leave.
	switch err := json.Unmarshal(bytes.ReplaceAll(body, []byte(":null"), []byte(`:""`)), &r); {
	case err != nil:
		return nil, err
	case r.CompanyID != "" && s.kinds[r.CompanyID] != "companies", r.ContactID != "" && s.kinds[r.ContactID] != "contacts":
		return nil, errors.New("it refers to no record")
	case s.refuses(kind, r):
		return nil, errors.New(r.Name + " is not allowed")
	}
	r.ID, r.Name = id, s.reformat(r.Name)
	r = s.store(kind, r)
	s.byKey[key] = r.ID
	return &r, nil
}

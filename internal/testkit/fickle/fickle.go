// Package fickle is a target for tests that has habits, and at which a person edits.
package fickle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Habits is how a target behaves.
type Habits struct {
	// Hooks means that it reports a person's edits, and Echoes that it reports our writes too.
	Hooks, Echoes bool
	// Whole has each report carry the whole record, and Times the time of its change.
	Whole, Times bool
	// Silent has it answer a write with the id alone.
	Silent bool
	// Versions has it refuse an update that lacks the record's version.
	Versions bool
	// Reformat, if set, changes each value that it stores.
	Reformat func(string) string
}

// Record is a contact, or a report of one.
type Record struct {
	ID      string  `json:"id"`
	Ext     string  `json:"ext,omitempty"`
	Name    *string `json:"name,omitempty"`
	Phone   *string `json:"phone,omitempty"`
	Version int     `json:"version,omitempty"`
	At      string  `json:"at,omitempty"`
	Deleted bool    `json:"deleted,omitempty"`
}

// Fields names a record's values.
var Fields = []string{"name", "phone"}

func (r *Record) place(field string) **string {
	if field == "name" {
		return &r.Name
	}
	return &r.Phone
}

// Value returns one of them.
func (r *Record) Value(field string) string { return *cmp.Or(*r.place(field), new("")) }

// Failure is how the next write goes wrong.
type Failure int

// The failures. Each is a 500.
const (
	BeforeWriting Failure = iota + 1
	AfterWriting
)

// Server has POST and GET on /c, and GET, PATCH and DELETE on /c/ID.
type Server struct {
	*httptest.Server
	mu      sync.Mutex
	habits  Habits
	records []*Record
	reports []Record
	calls   []string
	failure Failure
	now     time.Time
}

// Start returns a server that the caller must close.
func Start(h Habits) *Server {
	s := &Server{habits: h}
	s.Server = httptest.NewServer(s)
	return s
}

// Spell returns a value as the target would store it.
func (s *Server) Spell(v string) string {
	if s.habits.Reformat == nil {
		return v
	}
	return s.habits.Reformat(v)
}

func (s *Server) find(id string) *Record {
	if n, _ := strconv.Atoi(id); n > 0 && n <= len(s.records) && !s.records[n-1].Deleted {
		return s.records[n-1]
	}
	return nil
}

// tick never gives two changes one microsecond, which is the finest that a message's Time has.
func (s *Server) tick() time.Time {
	s.now = time.UnixMicro(max(time.Now().UnixMicro(), s.now.UnixMicro()+1))
	return s.now
}

func (s *Server) write(r *Record, change Record, reported bool) {
	told := Record{ID: r.ID, Deleted: change.Deleted}
	for _, field := range Fields {
		if v := *change.place(field); v != nil && (*r.place(field) == nil || s.Spell(*v) != r.Value(field)) {
			*r.place(field), *told.place(field) = new(s.Spell(*v)), new(s.Spell(*v))
		}
	}
	if told == (Record{ID: r.ID}) && r.Version > 0 {
		return
	}
	if r.Version, r.Deleted = r.Version+1, change.Deleted; s.habits.Times {
		r.At = s.tick().Format(time.RFC3339Nano)
		told.At = r.At
	}
	if s.habits.Whole {
		told = *r
	}
	if reported {
		s.reports = append(s.reports, told)
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body) // What is cut off is no JSON.
	var change Record
	_ = json.Unmarshal(bytes.ReplaceAll(body, []byte(":null"), []byte(`:""`)), &change) // A GET has none.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, strings.TrimSpace(request.Method+" "+request.URL.Path+" "+string(body)))
	r, failure := s.find(strings.TrimPrefix(request.URL.Path, "/c/")), Failure(0)
	if request.Method != http.MethodGet {
		failure, s.failure = s.failure, 0
	}
	switch {
	case failure == BeforeWriting:
	case request.Method == http.MethodGet && request.URL.Path == "/c":
		ext := request.URL.Query().Get("ext")
		found := slices.DeleteFunc(slices.Clone(s.records), func(r *Record) bool { return r.Deleted || ext != "" && r.Ext != ext })
		_ = json.NewEncoder(w).Encode(append([]*Record{}, found...)) // The caller may have gone.
		return
	case request.Method == http.MethodPost:
		r = &Record{ID: strconv.Itoa(len(s.records) + 1), Ext: change.Ext}
		s.records = append(s.records, r)
		s.write(r, change, s.habits.Echoes)
	case r == nil:
		http.NotFound(w, request)
		return
	case request.Method == http.MethodPatch && s.habits.Versions && change.Version != r.Version:
		http.Error(w, "send the current version", http.StatusConflict)
		return
	case request.Method != http.MethodGet:
		change.Deleted, r.Ext = request.Method == http.MethodDelete, cmp.Or(change.Ext, r.Ext)
		s.write(r, change, s.habits.Echoes)
	}
	switch {
	case failure != 0:
		w.WriteHeader(http.StatusInternalServerError)
	case s.habits.Silent && request.Method != http.MethodGet:
		_ = json.NewEncoder(w).Encode(Record{ID: r.ID, Version: r.Version})
	default:
		_ = json.NewEncoder(w).Encode(r)
	}
}

func (s *Server) locked(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

// Edit is a person's.
func (s *Server) Edit(id, field, value string) {
	var change Record
	*change.place(field) = &value
	s.locked(func() { s.write(s.find(id), change, s.habits.Hooks) })
}

// Enter is a person's new record. It returns the id.
func (s *Server) Enter(name string) (id string) {
	s.locked(func() {
		id = strconv.Itoa(len(s.records) + 1)
		s.records = append(s.records, &Record{ID: id})
		s.write(s.find(id), Record{Name: &name}, s.habits.Hooks)
	})
	return id
}

// Delete is a person's.
func (s *Server) Delete(id string) {
	s.locked(func() { s.write(s.find(id), Record{Deleted: true}, s.habits.Hooks) })
}

// Fail has the next write go wrong.
func (s *Server) Fail(f Failure) { s.locked(func() { s.failure = f }) }

// Records returns all, the deleted ones too.
func (s *Server) Records() (all []Record) {
	s.locked(func() {
		for _, r := range s.records {
			all = append(all, *r)
		}
	})
	return all
}

// Reports returns those that it has made since it was last asked.
func (s *Server) Reports() (reports []Record) {
	s.locked(func() { reports, s.reports = s.reports, nil })
	return reports
}

// Calls returns those that it has had since it was last asked, with their bodies.
func (s *Server) Calls() (calls []string) {
	s.locked(func() { calls, s.calls = s.calls, nil })
	return calls
}

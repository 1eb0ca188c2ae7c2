// Command crm stands in for a CRM. It keeps accounts in memory under ids of its own, and tells a hook of every write.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

type account struct {
	ID         int       `json:"id"`
	ExternalID string    `json:"external_id"`
	Name       *string   `json:"name"`
	Email      string    `json:"email"`
	Phone      *string   `json:"phone"`
	UpdatedAt  time.Time `json:"updated_at"`
	Deleted    bool      `json:"deleted,omitzero"`
}

const firstID = 501

type crm struct {
	hook     string
	mu       sync.Mutex
	accounts []account
}

func main() {
	worker := cmp.Or(os.Getenv("CROSSWALK_HTTP_ADDRESS"), "127.0.0.1:8480")
	c := &crm{hook: "http://" + os.Getenv("CRM_LOGIN") + "@" + worker + "/v1/hooks/crm"}
	http.HandleFunc("GET /accounts", c.list)
	http.HandleFunc("POST /accounts", c.one)
	http.HandleFunc("GET /accounts/{id}", c.one)
	http.HandleFunc("PATCH /accounts/{id}", c.one)
	http.HandleFunc("DELETE /accounts/{id}", c.one)
	address := strings.TrimPrefix(cmp.Or(os.Getenv("CRM_URL"), "http://127.0.0.1:8490"), "http://")
	log.Print("the CRM is starting")
	log.Fatal((&http.Server{Addr: address, ReadHeaderTimeout: time.Minute}).ListenAndServe())
}

func (c *crm) list(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	email := r.URL.Query().Get("email")
	since, _ := time.Parse(time.RFC3339, r.URL.Query().Get("updated_since")) // Without it, all are listed.
	found := slices.DeleteFunc(append([]account{}, c.accounts...), func(a account) bool {
		return a.Deleted || a.UpdatedAt.Before(since) || email != "" && a.Email != email
	})
	_ = json.NewEncoder(w).Encode(found) // The caller may have gone.
}

func (c *crm) one(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	place, a := len(c.accounts), account{}
	if r.Method != http.MethodPost {
		id, _ := strconv.Atoi(r.PathValue("id")) // No account has the id 0.
		place = id - firstID
		if place < 0 || place >= len(c.accounts) || c.accounts[place].Deleted {
			http.NotFound(w, r)
			return
		}
		a = c.accounts[place]
	}
	if r.Method == http.MethodGet {
		_ = json.NewEncoder(w).Encode(a) // The caller may have gone.
		return
	}
	if a.Deleted = r.Method == http.MethodDelete; !a.Deleted && (json.NewDecoder(r.Body).Decode(&a) != nil || a.Email == "") {
		http.Error(w, "an account is JSON with an email", http.StatusUnprocessableEntity)
		return
	}
	a.ID, a.UpdatedAt = firstID+place, time.Now()
	c.accounts = slices.Replace(c.accounts, place, min(place+1, len(c.accounts)), a)
	body, _ := json.Marshal(a) // It holds nothing that JSON cannot.
	// The hook hears of a new account before the caller does, as can happen with a real CRM.
	if err := c.announce(r.Context(), body); err != nil {
		log.Print("cannot call the hook: ", err)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(body, '\n')) // The caller may have gone.
}

//nolint:gosec // The address is the user's own.
func (c *crm) announce(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.hook, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

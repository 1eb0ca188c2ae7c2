package step

// Repair is a merge, an unmerge or a split. They call handlers, and so run on a worker.
type Repair struct {
	// ID makes a repeated request harmless.
	ID   string `json:"id"`
	By   Author `json:"by"`
	Type string `json:"type"`
	// From is the object that loses identifiers, and To the one that gains them. A split may leave To empty.
	From string `json:"from"`
	To   string `json:"to,omitempty"`
	// Split lists the identifiers to move. Without any, the request is a merge.
	Split []Identifier `json:"split,omitempty"`
	// Unmerge undoes the merge that has dropped From.
	Unmerge bool `json:"unmerge,omitempty"`
	// Planned means that it follows from weighing look-alikes. Evidence is what has spoken for such a merge.
	Planned  bool   `json:"planned,omitempty"`
	Evidence string `json:"-"`
	// Retry retries the messages that a merge mends.
	Retry bool `json:"retry,omitempty"`
	// Seen, if set, is the version that From and To must still have.
	Seen string `json:"seen,omitempty"`
}

// Author is who asked for a change, and why.
type Author struct {
	Actor string `json:"actor"`
	Why   string `json:"why"`
	// Attempt, if set, is stored with the audit entry, which refuses a second change under it. ops.Once sets it.
	Attempt string `db:"-" json:"attempt,omitempty"`
}

// Identifier has the fields of a message's identifier, and converts to and from one.
type Identifier struct {
	SystemID   string
	SystemName string `json:",omitempty"`
	EntityID   string
}

// Repaired is what a repair did.
type Repaired struct {
	Type string `json:"type"`
	// ObjectID is the object that the identifiers now lead to or, after an unlink, led to.
	ObjectID string `json:"object_id"`
	// Identifiers counts those added, removed or moved.
	Identifiers int64 `json:"identifiers"`
	AuditID     int64 `json:"audit_id,omitempty"`
	// Mended counts the failed messages whose conflict a merge has removed, and Retried those that it retried.
	Mended  int `json:"mended,omitempty"`
	Retried int `json:"retried,omitempty"`
	// Queued counts the objects that are yet to be chosen again, by messages. Numbers has those of a link or an unlink.
	Queued  int     `json:"queued,omitempty"`
	Numbers []int64 `json:"-"`
	// Left lists the first of what an unmerge could not move, and LeftCount counts it all.
	Left      []string `json:"left,omitempty"`
	LeftCount int      `json:"left_count,omitempty"`
	// Note says what the operator must still see to.
	Note string `json:"note,omitempty"`
	// Stale means that nothing was done, because the objects are not as they were seen.
	Stale bool `json:"stale,omitempty"`
}

// Package step holds what passes between workflows and activities. All of it is stored in
// Temporal's histories, so fields may be added but never renamed, and none may carry a message's Data.
package step

import (
	"time"

	"github.com/crosswalk/crosswalk/internal/message/status"
)

// The names under which workflows, activities and signals are registered.
const (
	MessageWorkflow   = "Message"
	RingWorkflow      = "Ring"
	RepairWorkflow    = "Repair"
	RetentionWorkflow = "Retention"
	PeriodicWorkflow  = "Periodic"
	FollowWorkflow    = "Follow"
	BackfillWorkflow  = "Backfill"
	EraseWorkflow     = "Erase"
	FetchWorkflow     = "Fetch"
	ReconcileWorkflow = "Reconcile"
	ScanWorkflow      = "Scan"

	ResolveIdentifiers = "ResolveIdentifiers"
	EnrichIdentifiers  = "EnrichIdentifiers"
	InvokeHandler      = "InvokeHandler"
	RecordCancellation = "RecordCancellation"
	UntieRing          = "UntieRing"
	RepairMap          = "RepairMap"
	Prune              = "Prune"
	RunPeriodic        = "RunPeriodic"
	Follow             = "Follow"
	ApplyBatches       = "ApplyBatches"
	ApplyLane          = "ApplyLane"
	EraseObject        = "EraseObject"
	DeleteWorkflows    = "DeleteWorkflows"
	FetchRecords       = "FetchRecords"
	CompareTarget      = "CompareTarget"
	ScanObjects        = "ScanObjects"

	// WakeSignal means only "look again". Its payload is never read.
	WakeSignal = "wake"
)

// Busy is the type of the failure of a step that got no slot. It is not counted as an attempt.
const Busy = "busy"

// HeartbeatTimeout is how long Temporal takes to notice that an ordinary activity's worker has died.
const HeartbeatTimeout = 15 * time.Second

// Ticket is a workflow's input, and that of its steps.
type Ticket struct {
	Item      int64  `json:"item"`
	Name      string `json:"name"`
	HandlerID string `json:"handler_id"`
	// Type is a message's. An older ticket may lack it.
	Type string `json:"type,omitempty"`
	// Queue is set for an item of an application queue.
	Queue string `json:"queue,omitempty"`
	// ByTimer tells a look that the safety net, not a signal, ended the wait before it.
	ByTimer bool `json:"by_timer,omitempty"`
}

// Next is what a workflow does after a step.
type Next string

// What can come next.
const (
	Enrich Next = "enrich"
	Invoke Next = "invoke"
	Wait   Next = "wait"
	Retry  Next = "retry"
	End    Next = "end"
	// Skip ends a run that no longer holds the item's handler id.
	Skip Next = "skip"
)

// Outcome is a step's result, and the workflow's.
type Outcome struct {
	Next     Next          `json:"next"`
	Status   status.Status `json:"status,omitempty"`
	Reason   status.Reason `json:"reason,omitempty"`
	Note     string        `json:"note,omitempty"`
	ObjectID string        `json:"object_id,omitempty"`
	// Recalled means that the step did nothing, and reports what had happened before.
	Recalled bool `json:"-"`
	// Stack is that of a handler's panic.
	Stack string `json:"-"`

	// Learns lists the identifiers that enrichment stores.
	Learns []string `json:"learns,omitempty"`
	// Awaits lists, for Wait, the missing identifiers and the message that holds this one back.
	Awaits []string `json:"awaits,omitempty"`
	// Delay is, for Retry, the pause before the next attempt; for Wait, the first interval of the timer.
	Delay time.Duration `json:"delay,omitempty"`
	// Patience is, for Wait, what is left of the type's wait limit. Zero means no limit.
	Patience time.Duration `json:"patience,omitempty"`

	// Timeout bounds the handler.
	Timeout time.Duration `json:"timeout,omitempty"`
	// TaskQueue, if set, has the handler run as an ordinary activity on that queue.
	TaskQueue string `json:"task_queue,omitempty"`
}

// Pruned counts what a run of the retention schedule removed.
type Pruned map[string]int64

// Erased is how far an erasure has got. It holds nothing about the object.
type Erased struct {
	// AuditID is 0 after a dry run, or if something was in the way.
	AuditID int64 `json:"audit_id"`
	// Runs counts those that Temporal has deleted.
	Runs int `json:"runs"`
}

// Follower is a consumer of the feed, or the sender of a target.
type Follower struct {
	Name      string `json:"name"`
	TaskQueue string `json:"task_queue"`
}

// BackfillPass is how far the backfill has got in its present walk over its items.
type BackfillPass struct {
	// After is the number of the last item that it has looked at.
	After   int64 `json:"after"`
	Applied int   `json:"applied"`
	// Kept counts those that have to wait, and LetGo those that got a workflow of their own.
	Kept  int  `json:"kept"`
	LetGo int  `json:"let_go"`
	Done  bool `json:"done,omitempty"`
	// Lanes is how many activities are to go on from After side by side. Spread says that some have, and Alone that none may.
	Lanes  int  `json:"lanes,omitempty"`
	Spread bool `json:"spread,omitempty"`
	Alone  bool `json:"alone,omitempty"`
}

// Add counts in what a lane has done.
func (p *BackfillPass) Add(lane BackfillPass) {
	p.After, p.Applied, p.Kept, p.LetGo = max(p.After, lane.After), p.Applied+lane.Applied, p.Kept+lane.Kept, p.LetGo+lane.LetGo
}

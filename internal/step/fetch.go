package step

// Fetch asks for a run of a source.
type Fetch struct {
	Source string `json:"source"`
	// ByHand has it run although the source is paused.
	ByHand   bool `json:"by_hand,omitempty"`
	Complete bool `json:"complete,omitempty"`
	Backfill bool `json:"backfill,omitempty"`
}

// Fetched is what a run has come to. It holds no value of any record.
type Fetched struct {
	// Run is empty if none was made.
	Run      string `json:"run,omitempty"`
	Records  int    `json:"records"`
	Messages int    `json:"messages"`
}

// SourceFailed is the type of the failure of a run whose source is at fault.
const SourceFailed = "source"

// Reconcile asks for a comparison of a target with our objects.
type Reconcile struct {
	Target string `json:"target"`
	Repair bool   `json:"repair,omitempty"`
}

// SourceSchedule is the name of a source's schedule.
func SourceSchedule(source string) string { return "source-" + source }

// ReconcileSchedule is the name of the one that compares a target.
func ReconcileSchedule(target string) string { return "reconcile-" + target }

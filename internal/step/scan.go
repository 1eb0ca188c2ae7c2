package step

// Scan asks for a look at all objects of a type, for look-alikes.
type Scan struct {
	Type   string `json:"type"`
	DryRun bool   `json:"dry_run,omitempty"`
}

// WorkflowID is the same for all scans of a type that write, so that one runs at a time.
func (s Scan) WorkflowID(taskQueue string) string {
	return SystemWorkflowID(taskQueue, "look-alikes of "+s.Type)
}

// Scanned is what a scan has come to, or would.
type Scanned struct {
	Type string `json:"type"`
	// Objects counts those at the start, and Joined those that were joined to others.
	Objects int `json:"objects"`
	Joined  int `json:"joined"`
	// Proposals counts the pairs that are left to people.
	Proposals int `json:"proposals"`
}

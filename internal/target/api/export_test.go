package api

// Wait returns once no job is under way.
func (s *Sender) Wait() { s.jobs.Wait() }

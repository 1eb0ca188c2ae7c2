package outbound

const (
	batchMessages = 100
	batchBytes    = 4 << 20
)

// batchSize bounds the next batch by what the target has answered so far. It is not stored, since a worker that
// takes a target over finds it again within a few requests.
type batchSize struct {
	messages, bytes int
	// suspect is the last message of the last batch that failed. Batches do not grow again before it has gone.
	suspect int64
}

func fullBatch() batchSize { return batchSize{messages: batchMessages, bytes: batchBytes} }

func (s *batchSize) adjust(batch []stored, a answer) {
	last := batch[len(batch)-1].ID
	switch {
	case a.err == nil:
		if last >= s.suspect {
			s.messages = min(2*s.messages, batchMessages)
		}
	case a.cause == unavailable:
	case len(batch) == 1:
		s.suspect = 0
	case a.cause == tooLarge:
		total := 0
		for _, m := range batch {
			total += len(m.Body)
		}
		s.bytes = total / 2
	default:
		s.messages, s.suspect = len(batch)/2, last
	}
}

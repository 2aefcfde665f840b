package consensus

import "sync"

// signal wakes every waiter at once. A waiter takes the channel before it looks
// at the condition, so that it misses no change.
type signal struct {
	mu     sync.Mutex
	raised chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.raised == nil {
		s.raised = make(chan struct{})
	}
	return s.raised
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.raised != nil {
		close(s.raised)
		s.raised = nil
	}
}

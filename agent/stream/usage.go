package stream

import "github.com/twine/twine/api/peer"

// SendUsage queues a report and never waits. It may be lost.
func (s *Stream) SendUsage(report peer.UsageReport) {
	if !s.open.Load() {
		return
	}
	select {
	case s.usage <- report:
	default:
	}
}

// dropUsage keeps a report that the last stream did not take from passing for a new one.
func (s *Stream) dropUsage() {
	select {
	case <-s.usage:
	default:
	}
}

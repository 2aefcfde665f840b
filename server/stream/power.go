package stream

import (
	"context"

	"github.com/twine/twine/api/peer"
)

// reportPower passes a reading on. From the first, the stream gets orders.
func (s *session) reportPower(ctx context.Context, report *peer.PowerReport) error {
	if err := s.speaksFor(report.Machine); err != nil || s.fleet {
		return err
	}
	if s.powerReports == nil {
		s.powerReports = s.Power.Attach(ctx, report.Machine, func(order *peer.PowerOrder) {
			_ = s.send(peer.ServerMessage{Power: order}) // A stream that is broken ends by itself.
		})
	}
	s.powerReports(*report)
	return nil
}

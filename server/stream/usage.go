package stream

import "github.com/twine/twine/api/peer"

// reportUsage passes samples on.
func (s *session) reportUsage(report *peer.UsageReport) error {
	if err := s.speaksFor(report.Machine); err != nil {
		return err
	}
	s.Usage.Report(*report)
	return nil
}

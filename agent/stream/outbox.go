package stream

import (
	"time"

	"github.com/twine/twine/agent/mailbox"
	"github.com/twine/twine/api/peer"
)

// Send queues reports and never waits. They may be lost, as on any stream.
func (s *Stream) Send(reports peer.Reports) {
	mailbox.Offer(s.reports, reports)
}

// AskForLeases queues a request, made now by the boot clock, and never waits. It may be lost.
func (s *Stream) AskForLeases(boot string, now time.Duration) {
	mailbox.Offer(s.leases, peer.LeaseRequest{Machine: s.config.Hello.Machine, BootID: boot, AskedAt: now})
}

// SendVolumes queues findings and never waits. They may be lost.
func (s *Stream) SendVolumes(findings []peer.VolumeFinding) {
	if !s.open.Load() {
		return
	}
	mailbox.Offer(s.volumes, peer.VolumeFindings{Machine: s.config.Hello.Machine, Findings: findings})
}

// SendPower queues a report in place of any that still waits. It never waits, and is for one goroutine.
func (s *Stream) SendPower(report peer.PowerReport) {
	if mailbox.Drop(s.power); s.open.Load() {
		s.power <- report
	}
}

// SendUsage queues a report and never waits. It may be lost.
func (s *Stream) SendUsage(report peer.UsageReport) {
	if !s.open.Load() {
		return
	}
	mailbox.Offer(s.usage, report)
}

package stream

import (
	"context"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// targetOf returns nil for a machine that has never been given a profile.
func targetOf(shape fit.Shape, serial uint64) *peer.ProfileTarget {
	if serial == 0 {
		return nil
	}

	target := &peer.ProfileTarget{Serial: serial, Name: shape.Profile, Version: shape.Version}
	if shape.Settings != nil {
		target.Settings = *shape.Settings
	}
	return target
}

// reportHost does for the machine's switch what reportFaults does for its health.
func (s *session) reportHost(ctx context.Context, status *structs.HostStatus) error {
	record := s.Replicas.Root.Store.State().Machines.Get(s.conn.Identity().ID)
	if status == nil || s.fleet || record == nil {
		return nil
	}

	report := &root.ReportHost{Machine: record.ID, Status: *status}
	if !report.News(record) {
		return nil
	}
	if err := status.Validate(); err != nil {
		return err
	}
	if status.State != structs.HostRebooting {
		s.tellRoot(ctx, &s.reportingHost, report)
		return nil
	}

	// The goodbye that follows ends the stream, and no later beat will say this again.
	ctx, cancel := context.WithTimeout(ctx, peer.HeartbeatInterval)
	defer cancel()
	return fsm.Commit(ctx, s.Replicas.Root, fsm.Origin{}, report, nil)
}

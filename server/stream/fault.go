package stream

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// reportFaults brings root's record in line with what a heartbeat says of the machine's health. The stream does not
// wait for that. Every beat says it again, which mends a commit that failed or that a dead stream made late.
func (s *session) reportFaults(ctx context.Context, health *peer.Health) error {
	record := s.Replicas.Root.Store.State().Machines.Get(s.conn.Identity().ID)
	if health == nil || s.fleet || record == nil || slices.Equal(record.Faults, health.Faults) {
		return nil
	}
	if err := structs.ValidateFaults(health.Faults); err != nil {
		return err
	}

	s.tellRoot(ctx, &s.reportingFaults, &root.ReportFaults{Machine: record.ID, Faults: health.Faults})
	return nil
}

// tellRoot commits what a heartbeat has said, unless an earlier command of its kind is still under way.
func (s *session) tellRoot(ctx context.Context, underway *atomic.Bool, command root.Command) {
	if underway.CompareAndSwap(false, true) {
		go func() {
			defer underway.Store(false)
			if err := fsm.Commit(ctx, s.Replicas.Root, fsm.Origin{}, command, nil); err != nil {
				s.Logger.Debug("what a heartbeat says cannot be stored yet", "command", command.Kind(), "error", err)
			}
		}()
	}
}

package stream

import (
	"context"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// simulate adds a fleet's machines to its stream.
func (s *session) simulate(ctx context.Context, message *peer.Simulate) error {
	switch {
	case !s.fleet:
		return structs.Errorf(structs.CodeForbidden, "only the stream of a fleet may add machines")
	case len(message.Machines) > peer.MaxSimulated:
		return structs.Errorf(structs.CodeTooLarge, "a message holds at most %d machines", peer.MaxSimulated)
	}

	ctx, cancel := context.WithTimeout(ctx, admitTimeout)
	defer cancel()

	if err := s.registerSimulated(ctx, message.Machines); err != nil {
		return err
	}

	ids := make([]string, len(message.Machines))
	for i, machine := range message.Machines {
		ids[i] = peer.SimulatedID(machine.Name)
	}
	s.hold(ids...)
	return s.send(peer.ServerMessage{Simulating: &peer.Simulating{Machines: len(s.machines)}})
}

func (s *session) registerSimulated(ctx context.Context, machines []peer.SimulatedMachine) error {
	records := &s.Replicas.Root.Store.State().Machines
	command := &root.RegisterSimulated{KeyID: s.conn.KeyID()}
	gone := map[string]bool{command.KeyID: true}

	for _, machine := range machines {
		entry := root.SimulatedMachine{
			ID:          peer.SimulatedID(machine.Name),
			Description: broker.Description{Name: machine.Name, Address: s.description.Address, Facts: machine.Facts},
		}
		if err := entry.Description.Validate(); err != nil {
			return err
		}

		if old := records.Get(entry.ID); old != nil {
			if old.KeyID == command.KeyID && old.Matches(entry.Description) {
				continue
			}
			if err := s.checkFleetGone(ctx, old, gone); err != nil {
				return err
			}
			entry.Revision = old.Revision
		}
		command.Machines = append(command.Machines, entry)
	}

	if len(command.Machines) == 0 {
		return nil
	}
	if err := fsm.Commit(ctx, s.Replicas.Root, fsm.Origin{}, command, nil); err != nil {
		return err
	}
	return s.Replicas.Root.Sync(ctx)
}

// checkFleetGone lets a fleet take over the machines of one that has stopped. All of a
// fleet's machines share one heartbeat, so one answer holds for them all.
func (s *session) checkFleetGone(ctx context.Context, old *broker.Machine, gone map[string]bool) error {
	if gone[old.KeyID] {
		return nil
	}

	present, err := s.Liveness.Present(ctx, old)
	if err == nil && present {
		err = structs.Errorf(structs.CodeConflict,
			"machine %s belongs to a fleet that is still running: stop that one, or choose another -prefix", old.Name)
	}
	gone[old.KeyID] = err == nil
	return err
}

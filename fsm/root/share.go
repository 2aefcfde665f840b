package root

import (
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
)

// SetShares records what fleet jobs take of machines.
type SetShares struct {
	// FleetJobs says whether there are any.
	FleetJobs bool           `codec:"fleet_jobs,omitempty"`
	Shares    []MachineShare `codec:"shares,omitempty"`
}

// MachineShare is one machine's share. Nil means none.
type MachineShare struct {
	Machine string     `codec:"machine"`
	Share   *fit.Share `codec:"share,omitempty"`
}

var shareTable = fsm.ValueTable("fleet_jobs", func(s *State) *bool { return &s.FleetJobs })

// Kind implements fsm.Command.
func (*SetShares) Kind() string { return "machine.set_shares" }

// Apply implements fsm.Command.
func (c *SetShares) Apply(step *fsm.Step, s *State) (any, error) {
	s.FleetJobs = c.FleetJobs
	for _, each := range c.Shares {
		s.Machines.SetShare(step, each.Machine, each.Share)
	}
	return nil, nil
}

// awaitShare keeps tasks that wait from filling a new machine before the fleet jobs have had their part of it.
func (s *State) awaitShare(step *fsm.Step, id string) {
	if s.FleetJobs {
		s.Machines.SetShare(step, id, &fit.Share{Unsettled: true})
	}
}

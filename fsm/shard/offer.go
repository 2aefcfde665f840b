package shard

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Offer is the estimate of what a machine's tasks reserve and will not use. No sample is stored, only this.
type Offer struct {
	Slack structs.Slack `codec:"slack,omitempty"`
	// At is when it last changed.
	At time.Time `codec:"at,omitempty"`
}

// SetOffers stores new estimates for an owner's machines. It stops no task: an agent sees sooner, and better, when one must go.
type SetOffers struct {
	Entitlement string     `codec:"entitlement"`
	Offers      []Offering `codec:"offers"`
}

// Offering is the estimate for one machine. It is skipped if the machine's has changed since it was made.
type Offering struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.

	Machine string
	After   time.Time
	Slack   structs.Slack
}

// Kind implements fsm.Command.
func (*SetOffers) Kind() string { return "machine.set_offers" }

// Apply implements fsm.Command.
func (c *SetOffers) Apply(step *fsm.Step, s *State) (any, error) {
	tx := begin(step, s).of(c.Entitlement)
	if tx == nil || tx.Owner.Spec.Reclaim == nil {
		return nil, nil
	}

	for _, offering := range c.Offers {
		if machine := tx.Machine(offering.Machine); machine != nil && machine.Offer.At.Equal(offering.After) {
			tx.setOffer(machine.ID, offering.Slack.Within(machine.Room.Used.Slack()))
		}
	}
	return nil, nil
}

func (tx *txn) setOffer(id string, slack structs.Slack) {
	machine := tx.editMachine(id)
	if old := machine.Offer.Slack; slack.CPU > old.CPU || slack.Memory > old.Memory {
		tx.ownerChanged(TopicOffer, "")
	}
	machine.Offer = Offer{Slack: slack, At: tx.step.Now}
	machine.Room.Slack.Estimate = slack
}

// withdrawOffers keeps it true that an owner with no reclaim block offers nothing, so that the fit check need not know of the block.
func (tx *txn) withdrawOffers() {
	if tx.IsChild() || tx.Spec.Reclaim != nil {
		return
	}
	for _, machine := range slices.Collect(tx.Machines()) {
		if machine.Offer.Slack != (structs.Slack{}) {
			tx.setOffer(machine.ID, structs.Slack{})
		}
	}
}

// Opportunistic reports whether the job's tasks run in what others leave unused, which all its versions agree on.
func (j *Job) Opportunistic() bool { return j.Newest().Spec.Opportunistic }

// HoldsMachines reports whether the job's tasks keep their machines in the entitlement.
func (j *Job) HoldsMachines() bool { return j.Type() != structs.JobSystem && !j.Opportunistic() }

// Expels reports whether opportunistic tasks must leave one of the entitlement's machines, whatever is unused there.
func (e *Entitlement) Expels(machine *Machine) bool {
	window := machine.Outages.Current()
	return e.Owner.Spec.Reclaim == nil || !e.Pins(machine.Facts) || machine.Departing() || machine.Draining() ||
		(window != nil && window.State.Closed())
}

// Evicted reports whether the run was killed to give back what it had.
func (r *Run) Evicted() bool { return r.Exit != nil && r.Exit.Cause == structs.ExitEvicted }

func checkOpportunistic(old *Job, spec *structs.Job) error {
	if old.Opportunistic() == spec.Opportunistic {
		return nil
	}
	return structs.Errorf(structs.CodeConflict, "job %s has opportunistic = %t, which cannot change: delete it first, or choose another name",
		spec.ID(), old.Opportunistic())
}

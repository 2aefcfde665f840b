package allocator

import (
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// limits are the quotas and pins of one request, as they bear on the machines that are held.
type limits struct {
	*Allocator

	of       *shard.Entitlement
	spec     *structs.TaskSpec
	amount   structs.Amount
	borrowed bool
	// patient allows the machines that are coming.
	patient bool
}

func (a *Allocator) limitsFor(job *shard.Job, version *shard.Version, borrowed bool) *limits {
	spec := &version.Spec.TaskSpec
	return &limits{Allocator: a, of: a.member(job), spec: spec, amount: shard.AmountOf(spec), borrowed: borrowed}
}

func (l *limits) Opens(region, datacenter string) bool {
	if datacenter != "" {
		return l.of.PinsDatacenter(region, datacenter)
	}
	return l.borrowed || l.spec.Opportunistic || l.ledger.OpenIn(l.of, region, l.amount)
}

func (l *limits) Allows(machine fleet.Machine) bool {
	return (l.patient || !l.coming[machine.ID]) && l.allowsAs(machine.Facts, machine.Loan) && l.suits(machine)
}

func (l *limits) allowsAs(facts *structs.Facts, loan bool) bool {
	if l.borrowed || l.spec.Opportunistic {
		return l.of.Pins(facts)
	}
	return l.ledger.Check(l.of, facts, loan, l.amount).Short == ""
}

func (l *limits) Use(machine fleet.Machine) {
	if l.power(machine.ID, machine.Room, l.spec); !l.borrowed {
		l.ledger.Enter(l.of, machine.Facts, l.amount)
	}
}

// mayLoan reports whether the task may have a machine that is beyond the promise.
func (l *limits) mayLoan() bool { return l.borrowed || !l.of.BarsLoan(true) }

// mayTake reports whether the quotas leave room for the task, and for another machine. One that is free has nothing to offer.
func (l *limits) mayTake() bool {
	return !l.spec.Opportunistic && (l.borrowed || l.ledger.OpenIn(l.of, "", l.amount)) && (l.mayLoan() || l.headroom.OpenIn(""))
}

// offerFree puts the limits on a request, and lets it take the free machines of a window, which it returns, or nil.
func (l *limits) offerFree(request *fleet.Request) *window {
	if l.of.Bounded() || len(l.coming) > 0 || l.wattage != nil || l.wish != nil {
		request.Limits = l
	}
	if l.headroom == nil || !l.Reachable || l.Root.Machines.FreeCount() == 0 || !l.mayTake() {
		return nil
	}

	offered := l.pool.free(l.Owner.Name, l.headroom.Profile)
	free := freeLimits{l}

	// A task that borrows is there on sufferance, so it takes no machine merely for its spread.
	request.Pool = &fleet.Pool{Limits: free, Take: free.take, Frugal: l.borrowed}
	if l.wish != nil && l.wish.To != "" {
		request.Pool.Index = l.only(l.wish.To)
		return nil
	}

	offered.serve(l.Root, l.of, l.headroom.Profile, request)
	request.Pool.Index = offered.index
	return offered
}

// only returns a pool of one machine, which no sample need hold. It is empty unless that is free.
func (l *limits) only(id string) *fleet.Index {
	index := fleet.New()
	if machine, free := offered(l.Root.Machines.Get(id), l.headroom.Profile); free {
		index.Set(machine)
	}
	return index
}

// freeLimits are the same limits, as they bear on free machines.
type freeLimits struct{ *limits }

func (l freeLimits) Opens(region, datacenter string) bool {
	return l.limits.Opens(region, datacenter) && (l.mayLoan() || l.headroom.OpenIn(region))
}

func (l freeLimits) Allows(machine fleet.Machine) bool {
	loan := !l.headroom.Admits(machine.Facts)
	if _, promised := l.pool.promised[machine.ID]; loan && promised {
		return false
	}
	if taker, taken := l.pool.taken[machine.ID]; taken && taker != l.headroom.Spec.Profile {
		return false // The same step has taken it from the index of another profile.
	}

	// Root may have taken back a machine that the shard, as this server knows it, still has.
	return l.allowsAs(machine.Facts, loan) && l.index().Room(machine.ID) == nil && l.suits(machine)
}

func (l freeLimits) take(machine fleet.Machine) fleet.Machine {
	machine.Loan = !l.headroom.Admits(machine.Facts)
	l.claimFree(l.Root.Ticket(machine.ID), machine.Facts, machine.Loan)

	l.pool.doubt(machine.ID)
	l.pool.taken[machine.ID] = l.headroom.Spec.Profile
	return l.furnish(machine)
}

// furnish returns a new machine with the room of its system tasks taken, as far as that leaves room for the task that it is for.
func (l *limits) furnish(machine fleet.Machine) fleet.Machine {
	l.mirror.doubt(machine.ID)

	for _, job := range l.System {
		spec := &job.Newest().Spec
		if job.Stopped || machine.Room.Check(&spec.TaskSpec, nil, nil) != fit.Fits || l.mirror.programs.Unmet(spec.Require, machine) >= 0 {
			continue
		}

		room := machine.Room.With(&spec.TaskSpec, machine.Room.PickPorts(&spec.TaskSpec, 0), machine.Room.PickGPUs(&spec.TaskSpec))
		if room.Check(l.spec, nil, nil) == fit.Fits && l.powers(machine.ID, &room, l.spec) {
			machine.Room = &room
		}
	}
	return machine
}

// Need returns what the owner could use another machine for, if a task of the version fits nowhere.
func (a *Allocator) Need(job *shard.Job, version *shard.Version) (need root.Need, could bool) {
	need = root.Need{Resources: version.Spec.Resources, Require: version.Spec.Require}
	for _, borrowed := range a.ways(job) {
		if l := a.limitsFor(job, version, borrowed); a.headroom != nil && (borrowed || a.ledger.OpenIn(l.of, "", l.amount)) {
			need.Loan = need.Loan || l.mayLoan()
			could = need.Loan || a.headroom.OpenIn("")
		}
	}
	return need, could
}

// Steered calls plan, in which tasks may go only where the wish allows.
func (a *Allocator) Steered(wish *shard.Relocation, plan func()) {
	a.wish = wish
	plan()
	a.wish = nil
}

// suits reports whether a machine is where the task is wished, and has the watts for it.
func (l *limits) suits(machine fleet.Machine) bool {
	return (l.wish == nil || l.wish.Allows(machine.ID, machine.Facts)) && l.powers(machine.ID, machine.Room, l.spec)
}

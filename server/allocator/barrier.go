package allocator

import (
	"cmp"
	"iter"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// barrier says what, apart from its room and the job's rules, keeps a task off a machine.
type barrier struct {
	pool     *root.State
	wattage  *wattage
	spec     *structs.TaskSpec
	member   *shard.Entitlement
	job      *shard.Job
	amount   structs.Amount
	ledger   shard.Ledger
	headroom *root.Headroom
	// worded has the bars that have been put in words, since many machines share each.
	worded map[barKey]*fleet.Bar
}

type barKey struct {
	refusal shard.Refusal
	hasGPU  bool
}

func newBarrier(pool *root.State, member *shard.Entitlement, job *shard.Job, version *shard.Version) *barrier {
	spec := &version.Spec.TaskSpec
	return &barrier{
		pool: pool, wattage: newWattage(pool), spec: spec, member: member, job: job, amount: shard.AmountOf(spec),
		worded: map[barKey]*fleet.Bar{},
	}
}

var (
	barDeparting = &fleet.Bar{Test: "departing", Reason: "is|are leaving the entitlement"}
	barIncoming  = &fleet.Bar{Test: "incoming", Reason: "is|are being recalled for it, within the budgets of the tasks there"}
	barOthers    = &fleet.Bar{Test: "owner", Reason: "is|are held by other entitlements", Remedy: "add a machine"}
	barOthersOwn = &fleet.Bar{
		Test: "owner", Reason: "is|are held by other entitlements", Remedy: "add a machine, or promise the entitlement one with a quota",
	}
)

// hasPool reports whether root knows the owner, which can then be given other machines.
func (b *barrier) hasPool() bool {
	return b.pool != nil && b.pool.Entitlement(b.member.Owner.Name) != nil
}

func (b *barrier) all() []fleet.Machine {
	machines := b.held(b.member.Machines())

	if b.hasPool() {
		machines = append(machines, b.others(b.pool.Machines.All())...)
	}
	return machines
}

// others returns those of root's machines that the entitlement does not hold.
func (b *barrier) others(records iter.Seq[*broker.Machine]) (machines []fleet.Machine) {
	b.headroom = b.pool.Headroom(b.member.Owner.Name)
	for record := range records {
		if b.member.Machine(record.ID) == nil {
			machines = append(machines, b.other(record))
		}
	}
	return machines
}

func (b *barrier) held(machines iter.Seq[*shard.Machine]) (all []fleet.Machine) {
	for machine := range machines {
		described := describe(machine)
		if described.Bar = cmp.Or(b.offer(), b.quota(machine.Facts, machine.Loan), b.power(described)); machine.Departing() {
			room := machine.Room
			room.Down = machine.Down() || machine.Restarting
			described.Room, described.Bar = &room, barDeparting
		}
		if described.Room = described.Room.ForSystem(); machine.Unavailable.Any() && (machine.Departing() || b.job.Type() != structs.JobSystem) {
			described.Bar = closedBar(machine.Unavailable, true)
		}
		all = append(all, described)
	}
	return all
}

func (b *barrier) other(record *broker.Machine) fleet.Machine {
	machine, owner := Vacant(record, b.headroom.Profile), b.member.Owner.Name
	machine.Room.Down = record.Down() || record.Restarting

	if b.spec.Opportunistic {
		machine.Bar = cmp.Or(b.offer(), barUnheld)
		return machine
	}
	if record.Unavailable.Any() {
		machine.Bar = closedBar(record.Unavailable, record.Owner != "")
		return machine
	}
	if refusal := b.headroom.Profile.Refuses(record); refusal != "" {
		machine.Bar = profileBar(b.headroom.Profile, refusal)
		return machine
	}
	if record.Recall != nil && record.Recall.For == owner {
		machine.Bar = barIncoming
		return machine
	}

	admitted := b.headroom.Admits(record.Facts) || (record.Owner == owner && !record.Loan)
	switch machine.Bar = b.quota(record.Facts, !admitted); {
	case machine.Bar != nil:
	case record.Owner == "" || record.Owner == owner:
		machine.Bar = b.power(machine)
	case admitted:
		machine.Bar = barOthers
	default:
		machine.Bar = barOthersOwn
	}
	return machine
}

func (b *barrier) quota(facts *structs.Facts, loan bool) *fleet.Bar {
	if b.member.MayBorrow(b.job, loan) && b.member.Pins(facts) {
		return nil
	}

	// What the tasks use is the more telling reason, where the machines are at their bound too.
	refusal := b.ledger.Check(b.member, facts, false, b.amount)
	if refusal.Short == "" && b.member.BarsLoan(loan) {
		quotas := b.member.Owner.Spec.Quotas
		refusal = shard.Refusal{Short: shard.ShortLoan, Account: b.member.Owner}
		refusal.Quota = &quotas[structs.QuotaFor(quotas, facts.Topology.Region, facts.Type)]
	}

	key := barKey{refusal, facts.Capacity.GPU > 0}
	if refusal.Short != "" && b.worded[key] == nil {
		b.worded[key] = b.word(refusal, key.hasGPU)
	}
	return b.worded[key]
}

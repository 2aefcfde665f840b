package allocator

import (
	"cmp"
	"iter"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// All that is here is worked out when someone asks, so a job that waits costs the leader and the log nothing.
// Root's state may be nil, where there is no pool.

// Survey says how all the machines, whoever has them, fare against one more task of the version.
func Survey(pool *root.State, member *shard.Entitlement, job *shard.Job, version *shard.Version) structs.Survey {
	return fleet.Survey(newBarrier(pool, member, job, version).all(pool), newRequest(member, job, version, nil))
}

// glance is how many held machines FitsAtAGlance looks at, and how many free ones.
const glance = 32

// FitsAtAGlance reports whether a survey is sure to find a machine that fits, at a cost that does not grow with the fleet.
func FitsAtAGlance(pool *root.State, member *shard.Entitlement, job *shard.Job, version *shard.Version) bool {
	rules := &version.Spec.Placement
	limited := slices.ContainsFunc(rules.Spread, func(spread structs.Spread) bool { return spread.MaxPer > 0 })
	if limited || len(rules.Near)+len(rules.Apart) > 0 {
		return false // These depend on other machines.
	}

	b := newBarrier(pool, member, job, version)
	machines := b.held(first(member.Machines(), glance))
	if pool != nil && pool.Entitlement(member.Owner.Name) != nil {
		machines = append(machines, b.others(pool, first(pool.Machines.Free(), glance))...)
	}
	return fleet.Survey(machines, &fleet.Request{Spec: &version.Spec.TaskSpec, Placement: *rules}).Fit > 0
}

func first[V any](values iter.Seq[V], count int) iter.Seq[V] {
	return func(yield func(V) bool) {
		left := count
		for value := range values {
			if left--; left < 0 || !yield(value) {
				return
			}
		}
	}
}

// SurveyOn is Survey for some of the entitlement's own machines.
func SurveyOn(
	pool *root.State, member *shard.Entitlement, job *shard.Job, version *shard.Version, machines iter.Seq[*shard.Machine],
) structs.Survey {
	return fleet.Survey(newBarrier(pool, member, job, version).held(machines), newRequest(member, job, version, nil))
}

// SurveyHome is Survey for a task that must go to the machine of its volumes, where no cordon or rule keeps it off.
func SurveyHome(
	pool *root.State, member *shard.Entitlement, job *shard.Job, version *shard.Version, index int, home *shard.Machine,
) structs.Survey {
	version = member.AtHome(job, version, index)
	machine, b := describe(home), newBarrier(pool, member, job, version)
	machine.Room, machine.Bar = machine.Room.ForSystem(), cmp.Or(b.quota(home.Facts, home.Loan), b.power(machine))
	return fleet.Survey([]fleet.Machine{machine}, &fleet.Request{Spec: &version.Spec.TaskSpec})
}

// Room returns how many of some tasks of a job could be placed together now.
func Room(pool *root.State, member *shard.Entitlement, job *shard.Job, version *shard.Version, indexes []int) int {
	scene := Scene{Owner: member.Relative(member.Owner.Name), Root: pool, Reachable: true}
	for relative := range member.Family() {
		for other := range relative.Jobs() {
			if other.Type() == structs.JobSystem {
				scene.System = append(scene.System, other)
			}
		}
	}

	var fresh Indexes
	placings, _ := fresh.Begin(scene).Place(job, version, indexes)
	return len(placings)
}

// Why says how the machine of a task that is placed stands, among the entitlement's, by the rules of the task's version.
func Why(member *shard.Entitlement, job *shard.Job, index int) *structs.TaskExplanation {
	var machines []fleet.Machine
	for machine := range member.Machines() {
		machines = append(machines, describe(machine))
	}

	task := job.Task(index)
	why := fleet.Why(machines, newRequest(member, job, job.Version(task.Version), nil), describe(member.Machine(task.Placement.Machine)))
	why.Index, why.Neighbours = index, Neighbours(member, job, member.Machine(task.Placement.Machine))
	return &why
}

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

func (b *barrier) all(pool *root.State) []fleet.Machine {
	machines := b.held(b.member.Machines())

	if pool != nil && pool.Entitlement(b.member.Owner.Name) != nil {
		machines = append(machines, b.others(pool, pool.Machines.All())...)
	}
	return machines
}

// others returns those of root's machines that the entitlement does not hold.
func (b *barrier) others(pool *root.State, records iter.Seq[*broker.Machine]) (machines []fleet.Machine) {
	b.headroom = pool.Headroom(b.member.Owner.Name)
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

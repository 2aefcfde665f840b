package delegation

import (
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// The changes that a Copier must be told of.
var (
	RootTopics  = []fsm.Topic{broker.TopicMachine, broker.TopicGrant, root.TopicEntitlement, root.TopicProfile}
	ShardTopics = []fsm.Topic{shard.TopicJob, shard.TopicMachine, shard.TopicMachineSet, shard.TopicTerms, shard.TopicScheduler}
)

// Scene is the states that one change is read from.
type Scene struct {
	Pool *root.State
	// StateOf returns the state of an entitlement's shard, which may lack it.
	StateOf func(entitlement string) *shard.State
	Now     time.Time
}

// Copier makes the stream of one scheduler. It remembers what it has sent, and sends only what differs.
type Copier struct {
	id    structs.SchedulerID
	scope structs.Scope

	// The records that may have changed. With reset, all is sent anew.
	reset                bool
	allMachines, ownJobs bool
	staleMachines        map[string]bool
	staleJobs            map[structs.JobID]bool
	staleTerms           map[string]bool

	// use is by machine id, like machines.
	use      map[string]structs.Resources
	machines map[string]structs.SchedulerMachine
	jobs     map[structs.JobID]*sentJob
	// homes has what the rows of each machine's tasks take from it.
	homes map[string]home
	// wakes has, for each job with a task that backs off, when the first such is handed out.
	wakes map[structs.JobID]time.Time
	mark  structs.SchedulerMark
	// owner holds the scheduler's machines. Under a quota, its holdings decide which free ones it can take.
	owner    string
	holdings []broker.Holding
}

// NewCopier returns the Copier for a token with the scope.
func NewCopier(id structs.SchedulerID, scope structs.Scope) *Copier {
	return &Copier{
		id: id, scope: scope, reset: true,
		staleMachines: map[string]bool{}, staleJobs: map[structs.JobID]bool{}, staleTerms: map[string]bool{},
	}
}

// NoticeRoot takes in root's changes.
func (c *Copier) NoticeRoot(changes fsm.Changes) {
	c.reset = c.reset || changes.Everything
	for _, change := range changes.List {
		switch change.Topic {
		case broker.TopicMachine, broker.TopicGrant:
			c.staleMachines[change.Name] = true
		case root.TopicEntitlement:
			c.staleTerms[change.Name], c.allMachines = true, true
		default:
			c.allMachines = true
		}
	}
}

// NoticeShard takes in the changes of any shard.
func (c *Copier) NoticeShard(changes fsm.Changes) {
	c.reset = c.reset || changes.Everything
	for _, change := range changes.List {
		own := change.Entitlement == c.id.Entitlement || change.Entitlement == c.owner
		switch {
		case !own && !c.scope.Covers(change.Entitlement):
		case change.Topic == shard.TopicMachine:
			c.staleMachines[change.Name] = true
		case change.Topic == shard.TopicJob:
			c.staleJobs[structs.JobID{Entitlement: change.Entitlement, Name: change.Name}] = true
		case change.Topic == shard.TopicTerms:
			c.staleTerms[change.Entitlement], c.allMachines = true, true
		case change.Topic == shard.TopicMachineSet:
			c.ownJobs = c.ownJobs || own
		}
	}
}

// NoticeUse takes in what all the machines that have a sample use, by their ids.
func (c *Copier) NoticeUse(use map[string]structs.Resources) {
	for _, either := range []map[string]structs.Resources{c.use, use} {
		for id := range either {
			c.staleMachines[id] = true
		}
	}
	c.use = use
}

// Wake returns when Next may have lines even if nothing changes, or the zero time.
func (c *Copier) Wake() time.Time {
	if len(c.wakes) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(slices.Collect(maps.Values(c.wakes)), time.Time.Compare)
}

// copying is one change on its way out.
type copying struct {
	*Copier
	Scene
	emit  func(structs.SchedulerUpdate)
	lines int

	member   *shard.Entitlement
	headroom *root.Headroom
	states   map[string]*shard.Entitlement
	// rehomed are the tasks whose rows have changed with their machines.
	rehomed map[structs.TaskID]bool
}

// Next emits the lines that bring the copy up to the scene, if it is behind. It does nothing while the entitlement is in no shard.
func (c *Copier) Next(scene Scene, emit func(structs.SchedulerUpdate)) {
	p := &copying{Copier: c, Scene: scene, emit: emit, states: map[string]*shard.Entitlement{}, rehomed: map[structs.TaskID]bool{}}
	if p.member = p.entitlement(c.id.Entitlement); p.member == nil || scene.Pool.Entitlement(p.member.Owner.Name) == nil {
		return
	}
	c.owner = p.member.Owner.Name
	p.states[c.owner], p.headroom = p.member.Relative(c.owner), scene.Pool.Headroom(c.owner)

	if holdings := scene.Pool.Machines.Holdings(c.owner); p.member.BarsLoan(true) && !slices.Equal(holdings, c.holdings) {
		c.holdings, c.allMachines = holdings, true
	}
	if c.reset {
		p.startOver()
	}
	p.copyMachines()
	p.copyJobs()

	record, mark := p.member.Scheduler(c.id.Name), structs.SchedulerMark{}
	if mark.Commits = record.Commits; record.Active {
		mark.Fence = record.Fence
	}
	if p.lines > 0 || mark != c.mark {
		c.mark = mark
		emit(structs.SchedulerUpdate{End: &mark})
	}
}

func (p *copying) send(line structs.SchedulerUpdate) {
	p.lines++
	p.emit(line)
}

// entitlement returns the same version of one throughout a change, or nil.
func (p *copying) entitlement(name string) *shard.Entitlement {
	found, known := p.states[name]
	if !known {
		found = p.StateOf(name).Entitlement(name)
		p.states[name] = found
	}
	return found
}

func (p *copying) startOver() {
	p.send(structs.SchedulerUpdate{Reset: true})
	p.machines, p.jobs = map[string]structs.SchedulerMachine{}, map[structs.JobID]*sentJob{}
	p.homes = map[string]home{}
	p.wakes, p.reset, p.allMachines = map[structs.JobID]time.Time{}, false, true

	for record := range p.Pool.Entitlements() {
		p.staleTerms[record.Name] = true
	}
}

package simtest

import (
	"slices"
	"strconv"
	"time"

	sdk "github.com/twine/twine/api/scheduler"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/delegation"
	"github.com/twine/twine/structs"
)

const (
	ownScheduler   = "own"
	schedulerLease = structs.Duration(4 * time.Second)
)

var (
	markChoiceConflicts = newMark("a part of an application scheduler's commit has a conflict")
	markChoiceClaims    = newMark("an application scheduler takes a free machine")
	markChoiceWatts     = newMark("an application scheduler is allowed more watts")
)

// withScheduler always names a fallback, since the instances leave once the world has healed.
func (u *users) withScheduler(file structs.Job) structs.Job {
	if !u.w.delegating || file.Type == structs.JobSystem || file.Opportunistic || u.w.chance(25) {
		return file
	}

	file.Prefer, file.Spread, file.Near, file.Apart, file.Update.StartFirst = nil, nil, nil, nil, false
	file.Scheduler = &structs.JobScheduler{
		Name: ownScheduler, Fallback: structs.BuiltInScheduler, FallbackAfter: new(oneOf(u.w, seconds(1, 10, 30)...)),
	}
	return file
}

// instance is one process of an application scheduler. It is careless: it often chooses machines and victims
// by chance, stalls past its lease, and goes on with a fence that it has lost.
type instance struct {
	w     *world
	id    structs.SchedulerID
	name  string
	fence uint64

	// The stream of the state comes from one life of one server.
	server *server
	life   *life
	copier *delegation.Copier
	feeds  []*fsm.Feed
	state  *sdk.State
}

// copied is a copy of the state that has just been brought up to the scene.
type copied struct {
	id    structs.SchedulerID
	state *sdk.State
	scene delegation.Scene
}

func (w *world) planSchedulers() {
	var served []string
	for _, job := range w.users.jobs {
		if slices.Contains(served, job.Entitlement) {
			continue
		}
		served = append(served, job.Entitlement)

		for number := range 2 {
			i := &instance{w: w, id: structs.SchedulerID{Entitlement: job.Entitlement, Name: ownScheduler}, name: "i" + strconv.Itoa(number)}
			w.after(w.upTo(4*time.Second), i.act)
		}
	}
}

func (i *instance) act() {
	w := i.w
	if w.trouble.healed {
		if w.chance(50) {
			i.send(&shard.EndScheduler{Scheduler: i.id, Fence: i.fence}, nil, func() {})
		}
		return
	}
	pauses := []time.Duration{
		w.upTo(time.Second), w.upTo(time.Second), w.upTo(time.Second), w.upTo(8 * time.Second / time.Duration(w.number(1, 6))),
	}
	w.after(oneOf(w, pauses...), i.act)

	if i.fence == 0 || w.chance(10) {
		var registration structs.Registration
		request := structs.RegisterSchedulerRequest{Instance: i.name, Lease: schedulerLease}
		i.send(&shard.RegisterScheduler{Scheduler: i.id, Request: request}, &registration, func() { i.fence = registration.Fence })
		return
	}

	i.send(&shard.RenewScheduler{Scheduler: i.id, Fence: i.fence}, nil, func() {})
	if i.catchUp() {
		if request := i.decide(); len(request.Placements) > 0 {
			s := oneOf(w, w.servers...)
			s.life.after(w.upTo(oneOf(w, 10*time.Millisecond, time.Second)), func() { i.commit(s, request) })
		}
	}
}

// send calls done if the command succeeds.
func (i *instance) send(command shard.Command, result any, done func()) {
	oneOf(i.w, i.w.servers...).tellShard(i.id.Entitlement, command, func(answer []byte) {
		if answer != nil && fsm.DecodeAnswer(answer, result) == nil {
			done()
		}
	})
}

// catchUp brings the copy up to a server's state, and reports whether it could.
func (i *instance) catchUp() bool {
	if !i.life.alive() {
		if i.server = oneOf(i.w, i.w.servers...); !i.server.life.alive() {
			return false
		}

		i.life, i.copier, i.state = i.server.life, delegation.NewCopier(i.id, nil), sdk.NewState()
		i.feeds = []*fsm.Feed{i.server.rootStore.Feed(untilDropped, delegation.RootTopics...)}
		for _, r := range i.server.shards {
			i.feeds = append(i.feeds, r.shardStore.Feed(untilDropped, delegation.ShardTopics...))
		}
	}

	s := i.server
	i.copier.NoticeRoot(i.feeds[0].Take())
	for _, feed := range i.feeds[1:] {
		i.copier.NoticeShard(feed.Take())
	}

	scene := delegation.Scene{Pool: s.rootStore.State(), Now: s.clock()}
	scene.StateOf = func(entitlement string) *shard.State { return s.shardOf(entitlement).shardStore.State() }
	i.copier.Next(scene, func(line structs.SchedulerUpdate) { i.state.Apply(line) })
	i.w.on.copied.fire(copied{id: i.id, state: i.state, scene: scene})
	return len(i.state.Machines()) > 0
}

func (i *instance) decide() *structs.CommitPlacementsRequest {
	w, request := i.w, &structs.CommitPlacementsRequest{Fence: i.fence, AllOrNone: i.w.chance(20)}

	for task := range i.state.Waiting() {
		machines := slices.DeleteFunc(slices.Clone(i.state.Machines()), func(m *sdk.Machine) bool { return !m.Open })
		if len(machines) == 0 || w.chance(20) {
			machines = i.state.Machines()
		}

		machine := oneOf(w, machines...)
		choice := structs.Choice{Job: task.Job.Name, Index: task.Index, Machine: machine.Name}
		for _, other := range i.state.TasksOn(machine) {
			lesser := i.state.Job(other.JobID()).Priority < task.Job.Priority
			if len(choice.Preempt) < 4 && (w.chance(3) || (lesser && w.chance(60))) {
				choice.Preempt = append(choice.Preempt, structs.Victim{TaskID: other.TaskID, Placement: other.Placement})
			}
		}
		request.Placements = append(request.Placements, choice)
	}
	return request
}

// commit is what a server makes of the request. Its states may be old, and it waits for no grant beyond a moment.
func (i *instance) commit(s *server, request *structs.CommitPlacementsRequest) {
	w, pool, member := i.w, s.rootStore.State(), s.shardOf(i.id.Entitlement).shardStore.State().Entitlement(i.id.Entitlement)
	if member == nil || pool.Entitlement(member.Owner.Name) == nil {
		return
	}

	command, claim := delegation.Commit{Pool: pool, Member: member, Scheduler: i.id.Name, Request: request, Now: s.clock()}.Prepare()
	commit := func() {
		var result structs.CommitPlacementsResponse
		i.send(command, &result, func() { w.markIf(result.Placed > 0 && len(result.Conflicts) > 0, markChoiceConflicts) })
	}
	if claim.Steps() == 0 {
		commit()
		return
	}

	var granted root.ClaimResult
	s.askRoot(s.life, &root.ClaimMachines{Claims: []root.Claim{claim}}, &granted, func(bool) {
		w.markIf(len(granted.Granted) > 0, markChoiceClaims)
		w.markIf(len(claim.Allow) > 0 && granted.Kept == claim.Steps(), markChoiceWatts)
		s.life.after(w.upTo(500*time.Millisecond), commit)
	})
}

// startWatchdog is the loop around the real core that ends lapsed registrations, for one term.
func (r *replica) startWatchdog(leading *life, term uint64) {
	s := r.server
	if !s.w.delegating {
		return
	}

	var watchdog delegation.Watchdog
	var timer alarm
	var pass func()
	feed := r.shardStore.Feed(untilDropped, shard.TopicRegistration)

	pass = func() {
		feed.Take()
		lapse, wake := watchdog.Next(r.shardStore.State(), s.clock())
		if timer.set(leading, wake, pass); lapse != nil {
			r.propose(leading, newProposal(fsm.Origin{Term: term}, lapse), func([]byte) {})
		}
	}
	s.addLoop(leading, func() {
		if signalled(feed.Ready) {
			pass()
		}
	})
}

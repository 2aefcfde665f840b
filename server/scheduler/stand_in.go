package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

// roomPatience is how long a task may find no machine before a stand-in gives up its room to it.
const roomPatience = 10 * time.Second

// standIns is where a job with start_first stands. Its zero value is that of any other job.
type standIns struct {
	// deserving are the tasks whose stops should wait for a stand-in.
	deserving []int
	// down counts the job's own tasks that are not available, and roomless says that one has long found no machine.
	down     int
	roomless bool
	// available counts all tasks that are, and surplus those beyond the count that hold room on a machine that answers.
	available, surplus int
	// underway says that a task is starting or stopping, and has yet to miss its deadline.
	underway bool
	// held are the surplus tasks that stay as stand-ins.
	held map[int]bool
}

// reviewStandIns decides which surplus tasks stay, and judges those that were started as stand-ins.
func (p *planner) reviewStandIns() {
	if !p.job.StartsFirst() {
		return
	}

	var candidates []int
	p.standIns.down = p.job.Count
	for index, task := range p.job.Tasks() {
		if p.countForStandIns(index, task); index >= p.job.Count && !task.Placement.Unconfirmed {
			p.standIns.surplus++
			candidates = append(candidates, index)
		}
	}

	candidates = slices.DeleteFunc(candidates, p.dismissed)
	slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(p.unfitness(a), p.unfitness(b)) })

	p.standIns.held = map[int]bool{}
	for _, index := range candidates {
		// One that would not be started now only covers for a task that is down already.
		most := p.standInsWanted()
		if task := p.job.Task(index); !p.fitToStandIn(task) {
			most = min(most, p.standIns.down)
		}
		if len(p.standIns.held) < most {
			p.standIns.held[index] = true
		}
	}
}

func (p *planner) countForStandIns(index int, task *shard.Task) {
	counts, wanted := &p.standIns, p.job.Wants(index)
	switch {
	case task.Healthy() && (!p.job.IsCurrent(task) || p.reached(p.job.AvailableAt(task))):
		if counts.available++; wanted {
			counts.down--
		}
	case wanted && p.entitlement.Unhoused(task) && p.reached(task.RetryAt) && p.reached(task.UnavailableSince.Add(roomPatience)):
		counts.roomless = true
	case task.Healthy() || !p.pastDeadline(task.UnavailableSince):
		counts.underway = true
	}

	if cause := task.Waiting(); wanted && p.job.DeservesStandIn(task, cause, p.now) && (!p.halted() || !cause.Rolls()) {
		counts.deserving = append(counts.deserving, index)
	}
}

// dismissed reports whether a surplus task cannot be a stand-in, however many are wanted.
func (p *planner) dismissed(index int) bool {
	task := p.job.Task(index)
	switch {
	case task.Stopping() || p.machineOf(task).Draining():
		return true
	case task.Healthy():
		return p.standIns.roomless && p.allocator.Replaceable(p.job, p.job.Version(task.Version), []int{index})[0]
	case !p.fitToStandIn(task) || !p.triesStandIns():
		return true
	case !outOfRestarts(p.job, task) && !p.pastDeadline(task.UnavailableSince):
		return false
	}

	if p.job.IsCurrent(task) && !p.job.OnTrial() && !p.job.Preparing() {
		p.judgeTask(index, task)
	}
	p.stopFirst(true, "its stand-in, task %d, did not become healthy", index)
	return true
}

// fitToStandIn reports whether a task is as a stand-in would be if it were started now.
func (p *planner) fitToStandIn(task *shard.Task) bool {
	return p.job.Version(task.Version).Hash == p.standInVersion().Hash && !task.Placement.RestartWanted && !p.misplaced(task)
}

func (p *planner) unfitness(index int) int {
	switch task := p.job.Task(index); {
	case !task.Healthy():
		return 2
	case !p.fitToStandIn(task):
		return 1
	}
	return 0
}

// standInVersion is that of any new task, so no version spreads by stand-ins while it is on trial or halted.
func (p *planner) standInVersion() *shard.Version {
	return VersionFor(p.job, &shard.Task{}, p.halted())
}

func (p *planner) triesStandIns() bool {
	return len(p.standIns.deserving) > 0 && !p.job.StopFirst.Lasting
}

func (p *planner) standInsWanted() int {
	wanted := p.standIns.down
	if p.triesStandIns() {
		wanted += len(p.standIns.deserving)
	}
	return min(wanted, p.job.MaxUnavailable())
}

// planStandIns starts the stand-ins that are lacking, from the room that the job's own tasks have left. If the
// stops would otherwise wait for ever, it has the job stop first.
func (p *planner) planStandIns() {
	counts := &p.standIns
	crowded := len(p.unfit)+len(p.undrained) > 0

	switch {
	case len(counts.deserving) == 0:
		p.startFirst()
	case p.plan.StopFirst != nil || len(p.plan.Queue) > 0:
		// The operations that were counted are about to change.
	case crowded && len(counts.held) > 0 && counts.down == 0:
		p.stopFirst(true, "there is no room for both a stand-in and a replacement")
	case p.job.StopFirst.Lasting:
	case !p.standInVersion().MayRun(&shard.Task{}):
		p.stopFirst(true, "no version is proven, and the newest has not passed its before_rollout step")
	case !crowded && !p.lacksRoom && p.placeStandIns(), counts.available > p.job.Count:
		p.startFirst()
	case p.job.StopFirst.Reason != "" || (counts.surplus > 0 && (counts.underway || len(p.plan.Place)+len(p.plan.Start) > 0)):
	case counts.surplus > 0:
		p.stopFirst(false, "its stand-ins only make up for tasks that stay unavailable")
	default:
		survey := allocator.Survey(p.view.Root, p.entitlement, p.job, p.standInVersion())
		p.stopFirst(false, "there is no room for a stand-in: %s", cmp.Or(survey.Reason(), "the job's own tasks need what is left"))
	}

	if counts.surplus > 0 {
		p.unfit, p.undrained = nil, nil // The room that they lack may come when a surplus task has gone.
	}
}

// placeStandIns places as many as are lacking and leave room for the replacements, and reports whether that is any.
func (p *planner) placeStandIns() bool {
	version := p.standInVersion()
	lacking := min(p.standInsWanted()-p.standIns.surplus, max(1, p.bytes/placingBytes(version)))

	var indexes []int
	for index := p.job.Count; len(indexes) < lacking && index < structs.MaxCount; index++ {
		if p.job.MayStandIn(index) {
			indexes = append(indexes, index)
		}
	}

	for len(indexes) > 0 {
		var placings []shard.Placing
		if p.allocator.Attempt(p.job, func() bool {
			placings, _ = p.allocator.Place(p.job, version, indexes)
			return len(placings) > 0 && p.replacementsFit(len(placings))
		}) {
			p.addPlacings(placings)
			return true
		}
		indexes = indexes[:len(placings)/2]
	}
	return false
}

// replacementsFit reports whether so many of the tasks that deserve a stand-in could then be replaced.
func (p *planner) replacementsFit(count int) bool {
	first := p.standIns.deserving[:min(count, len(p.standIns.deserving))]
	version := VersionFor(p.job, p.job.Task(first[0]), p.halted())
	return !slices.Contains(p.allocator.Replaceable(p.job, version, first), false)
}

func (p *planner) stopFirst(lasting bool, format string, args ...any) {
	if p.plan.StopFirst == nil && !p.job.StopFirst.Lasting {
		p.plan.StopFirst = &shard.StopFirst{Reason: fmt.Sprintf(format, args...), Lasting: lasting}
	}
}

func (p *planner) startFirst() {
	if p.job.StopFirst.Reason != "" {
		p.plan.StopFirst = &shard.StopFirst{}
	}
}

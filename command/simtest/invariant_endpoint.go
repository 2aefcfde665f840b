package simtest

import (
	"slices"
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/discovery"
	"github.com/twine/twine/structs"
)

// usualStopDelay is what a task with a port gets if its job states none.
const usualStopDelay = 3 * time.Second

var (
	markSignalWaited  = newMark("a run that was an endpoint gets its signal after its stop_delay")
	markLastEndpoint  = newMark("a lost task stays listed as its service's last endpoint")
	markHeldEndpoint  = newMark("a held task stays listed")
	markReplacedStays = newMark("a task that was given up stays listed until its replacement serves")
)

// clients are what followers of every service could have seen.
type clients struct {
	invariant

	// known are the runs that have been listed, and earliest is when each placement that is to stop may get its signal.
	known    map[reconcile.Key]bool
	earliest map[stay]time.Duration
}

// watchEndpoints checks that the endpoints are the healthy tasks, that one leaves the list a
// stop_delay before its signal, and that lost contact removes neither the last nor any that are held.
func watchEndpoints(v invariant) {
	c := &clients{invariant: v, known: map[reconcile.Key]bool{}, earliest: map[stay]time.Duration{}}

	v.on.changed.add(func(change *change) {
		for job := range change.after.Jobs() {
			if job != change.before.Job(job.Name) {
				c.checkList(change.after, job)
			}
		}
		for _, held := range change.stopping {
			c.earliest[held.stay] = v.now + stopDelayOf(held)
		}
		for _, held := range change.ended {
			c.checkGivenUp(change.after, held)
		}
	})

	v.on.stopped.add(func(r *run) {
		if past := v.ledger.of(r); r.order.Cause != structs.ExitStopped || past.givenUp || !c.known[r.Key] {
			return
		}
		earliest, told := c.earliest[stayOf(r.Key)]
		if told && v.now < earliest {
			v.fail("%v gets its signal %s before clients must have seen it go", r.Key, earliest-v.now)
		}
		v.markIf(told && v.now-earliest < 10*time.Millisecond, markSignalWaited)
	})
}

func stopDelayOf(held holder) time.Duration {
	if stated := newestOf(held.job).StopDelay; stated != nil {
		return stated.Std()
	}
	if len(held.spec().Ports) > 0 {
		return usualStopDelay
	}
	return 0
}

// lastSeenServing reports whether the task has a port, and nothing but the loss of its machine speaks against it.
func lastSeenServing(held holder) bool {
	return len(held.record.Placement.Ports) > 0 && held.record.Placement.Run.Healthy && !toldToStop(held.record)
}

func isWrittenOff(machine *shard.Machine) bool {
	return isLost(machine) && machine.Unavailable.Removal()
}

func isCutOff(machine *shard.Machine) bool {
	return slices.ContainsFunc(machine.Outages, func(window structs.Outage) bool {
		return window.State == structs.WindowActive && window.Loses == structs.LosesNetwork
	})
}

func (c *clients) checkList(e *shard.Entitlement, job *shard.Job) {
	list := discovery.Endpoints(discovery.Half{Entitlement: e, Job: job})
	confirmed := 0
	for _, endpoint := range list {
		if !endpoint.Unconfirmed {
			confirmed++
		}
	}

	healthy := 0
	for index, task := range job.Tasks() {
		held := holderOf(e, job, index)
		if !isPlaced(task) {
			continue
		}

		machine := held.machine()
		listed := slices.ContainsFunc(list, func(endpoint structs.Endpoint) bool {
			return endpoint.Index == index && endpoint.Machine == machine.Name
		})
		if listed {
			c.known[reconcile.Key{Task: held.task, Run: structs.RunID{Placement: held.placement, Attempt: task.Placement.Run.Attempt}}] = true
		}

		switch serving, sound := lastSeenServing(held), isHealthy(task) && !isCutOff(machine); {
		case listed && !serving:
			c.fail("%s is an endpoint, and is unhealthy or is to stop", held.stay)
		case !serving:
		case !listed && (sound || machine.Held):
			c.fail("%s is healthy or held, and is no endpoint", held.stay)
		case sound:
			healthy++
		case listed && confirmed > 0 && (isLost(machine) || isHealthy(task)):
			c.fail("%s is lost, and is listed beside a healthy task", held.stay)
		case len(list) == 0 && !isWrittenOff(machine):
			c.fail("lost contact with %s leaves its service with no endpoint", held.stay)
		default:
			c.markIf(listed && isLost(machine), markLastEndpoint)
			c.markIf(machine.Held, markHeldEndpoint)
		}
	}

	if confirmed != healthy {
		c.fail("%s/%s has %d healthy tasks with ports, and %d confirmed endpoints", e.Name, job.Name, healthy, confirmed)
	}
}

// checkGivenUp checks that replacing a lost task does not empty its service.
func (c *clients) checkGivenUp(e *shard.Entitlement, held holder) {
	job, machine := e.Job(held.task.Job), e.Machine(held.record.Placement.Machine)
	if !c.ledger.stays[held.stay].givenUp || !lastSeenServing(held) || job == nil || !isPlaced(job.Task(held.task.Index)) ||
		machine == nil || isWrittenOff(machine) {
		return
	}

	list := discovery.Endpoints(discovery.Half{Entitlement: e, Job: job})
	if len(list) == 0 {
		c.fail("the replacement of %s leaves its service with no endpoint", held.stay)
	}
	c.markIf(list[0].Index == held.task.Index, markReplacedStays)
}

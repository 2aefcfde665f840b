package fleetjob_test

import (
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/fleetjob"
	"github.com/twine/twine/structs"
)

type cluster struct {
	t     *testing.T
	root  *fsmtest.Log[root.State]
	fleet *fsmtest.Log[shard.State]

	// mirror is nil for a new leader at every step.
	mirror *fleetjob.Mirror
	feeds  []*fsm.Feed
	// massLoss holds every machine that is down.
	massLoss bool
}

// withEitherLeader runs a story with one leader that follows changes, and again with a new one at every step.
func withEitherLeader(t *testing.T, story func(*cluster)) {
	for name, mirror := range map[string]*fleetjob.Mirror{"one leader": {}, "new leaders": nil} {
		t.Run(name, func(t *testing.T) {
			c := &cluster{t: t, root: fsmtest.NewLog(t, root.NewStore), fleet: fsmtest.NewLog(t, shard.NewStore), mirror: mirror}
			c.feeds = []*fsm.Feed{c.root.Feed(t.Context(), fleetjob.RootTopics...), c.fleet.Feed(t.Context(), fleetjob.FleetTopics...)}
			c.root.Do(&root.Found{Cluster: root.Cluster{ID: "c"}}, nil)
			story(c)
		})
	}
}

func (c *cluster) world() fleetjob.World {
	return fleetjob.World{Root: c.root.State(), Fleet: c.fleet.State(), Verdict: func(record *broker.Machine) (bool, bool) {
		return record.Down(), record.Restarting
	}, Held: func(*broker.Machine) bool { return c.massLoss }}
}

// settle commits one command at a time.
func (c *cluster) settle() {
	c.t.Helper()
	for range 20 {
		mirror := c.mirror
		if mirror == nil {
			mirror = &fleetjob.Mirror{}
			mirror.Notice(fsm.Changes{Everything: true})
		}
		for _, feed := range c.feeds {
			mirror.Notice(feed.Take())
		}

		switch steps := mirror.Next(c.world()); {
		case steps.Empty():
			return
		case len(steps.Fleet) > 0:
			c.fleet.Do(steps.Fleet[0], nil)
		default:
			c.root.Do(steps.Root[0], nil)
		}
	}
	c.t.Fatal("the mirror does not come to rest")
}

func (c *cluster) register(id string, cores structs.CPU, disk string) {
	facts := structs.Facts{Capacity: structs.Resources{CPU: cores * structs.Core, Memory: structs.GiB}}
	facts.Labels = map[string]string{"disk": disk}
	command := &root.RegisterMachine{ID: id, Description: broker.Description{Name: id, Address: "10.0.0.1", Facts: facts}}
	if old := c.root.State().Machines.Get(id); old != nil {
		command.Revision = old.Revision
	}
	c.root.Do(command, nil)
}

// submit gives the entitlement a job of two cores and a static port, for machines with an SSD.
func (c *cluster) submit(entitlement string) structs.JobID {
	job := structs.Job{Name: "monitor", Entitlement: entitlement, Type: structs.JobSystem, Scope: structs.ScopeFleet}
	job.Command, job.Require, job.Resources.CPU = []string{"watch"}, []string{"labels.disk == 'ssd'"}, 2*structs.Core
	job.Ports = []structs.Port{{Name: "any"}, {Name: "http", Static: 9100}}

	for _, command := range c.world().Prepare(entitlement) {
		c.fleet.Do(command, nil)
	}
	c.fleet.Do(&shard.SubmitJobs{Entitlement: entitlement, Jobs: []structs.Job{job.WithDefaults()}}, nil)
	return job.ID()
}

func (c *cluster) plan(id structs.JobID, plan shard.JobPlan) {
	c.t.Helper()
	_, job := c.fleet.State().Job(id)
	plan.Job, plan.ID, plan.Revision = id, job.ID, job.Rollout.Revision

	var result shard.PlanResult
	if c.fleet.Do(&shard.Plan{Jobs: []shard.JobPlan{plan}}, &result); result.Kept != plan.Steps() {
		c.t.Fatalf("the plan %+v was not kept", plan)
	}
}

func (c *cluster) expectShare(id string, want *fit.Share) {
	c.t.Helper()
	if got := c.root.State().Machines.Get(id).Share; !got.Equal(want) {
		c.t.Errorf("the share of %s is %+v, want %+v", id, got, want)
	}
}

var monitorShare = &fit.Share{Resources: structs.Resources{CPU: 2 * structs.Core, Memory: structs.DefaultMemory}, Ports: []int{9100}}

func TestAClusterWithNoFleetJobHasNothingToDo(t *testing.T) {
	withEitherLeader(t, func(c *cluster) {
		c.register("a", 4, "ssd")
		before := c.root.Applied()
		if c.settle(); c.fleet.Applied() != 0 || c.root.Applied() != before {
			c.t.Error("something was committed")
		}
		c.expectShare("a", nil)
	})
}

func TestSharesFollowWhatJobsWantAndHold(t *testing.T) {
	withEitherLeader(t, func(c *cluster) {
		c.register("a", 4, "ssd")
		c.register("slow", 4, "hdd")
		c.register("small", 1, "ssd")
		job := c.submit("default")
		c.settle()
		c.expectShare("a", monitorShare)
		c.expectShare("slow", nil)
		c.expectShare("small", nil)

		c.register("new", 4, "ssd")
		c.register("slow", 4, "ssd")
		c.expectShare("new", &fit.Share{Unsettled: true})
		c.settle()
		c.expectShare("new", monitorShare)
		c.expectShare("slow", monitorShare)

		c.plan(job, shard.JobPlan{Place: []shard.Placing{{Version: 1, Machine: "a", Ports: []int{fit.FirstFleetPort, 9100}}}})
		c.fleet.Do(&shard.StopJob{Job: job}, nil)
		c.settle()
		c.expectShare("a", monitorShare)
		c.expectShare("new", nil)
	})
}

func TestNothingIsLeftOfTheLastJobOrADeletedEntitlement(t *testing.T) {
	withEitherLeader(t, func(c *cluster) {
		c.register("a", 4, "ssd")
		job := c.submit("gone")
		c.settle()
		c.expectShare("a", monitorShare)

		c.register("b", 4, "ssd")
		c.fleet.Do(&shard.StopJob{Job: job, Delete: true}, nil)
		c.plan(job, shard.JobPlan{Rollout: structs.RolloutComplete})
		c.settle()

		c.register("c", 4, "ssd")
		for _, id := range []string{"a", "b", "c"} {
			c.expectShare(id, nil)
		}
		if state := c.fleet.State(); state.Entitlement("gone") != nil || len(state.Entitlement(shard.Everyone).Children) > 0 {
			c.t.Error("the store keeps an entitlement that root does not have")
		}
	})
}

func TestTheStoreFollowsVerdicts(t *testing.T) {
	withEitherLeader(t, func(c *cluster) {
		c.register("a", 4, "ssd")
		c.submit("default")

		for _, verdicts := range [][]fsm.Verdict{{{Restarting: true}}, {{Down: true}}, {{}, {Restarting: true}}, {{}}} {
			var last fsm.Verdict
			for _, last = range verdicts {
				last.Machine = "a"
				c.root.Do(&root.JudgeMachines{Verdicts: []fsm.Verdict{last}}, nil)
			}
			c.settle()

			if _, copied := c.fleet.State().Machine("a"); copied.Down() != last.Down || copied.Restarting != last.Restarting {
				c.t.Errorf("after %+v the copy is %+v", verdicts, copied)
			}
			c.expectShare("a", monitorShare)
		}
	})
}

func TestTheCopyOfAMachineIsHeldAsLongAsTheMachine(t *testing.T) {
	withEitherLeader(t, func(c *cluster) {
		c.register("a", 4, "ssd")
		c.submit("default")
		c.root.Do(&root.JudgeMachines{Verdicts: []fsm.Verdict{{Machine: "a", Down: true}}}, nil)

		for _, c.massLoss = range []bool{true, false} {
			if c.mirror != nil {
				c.mirror.Notice(fsm.Changes{List: []fsm.Change{{Topic: shard.TopicMachine, Name: "a"}}})
			}
			c.settle()

			if _, copied := c.fleet.State().Machine("a"); !copied.Down() || copied.Held != c.massLoss {
				c.t.Errorf("with a mass loss of %v the copy is %+v", c.massLoss, copied)
			}
		}
	})
}

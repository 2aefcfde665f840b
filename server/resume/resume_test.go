package resume_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/backup"
	"github.com/twine/twine/server/lease"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/resume"
	"github.com/twine/twine/server/stream"
	"github.com/twine/twine/structs"
)

// story is a cluster that goes on after its snapshot, and is then restored from it.
type story struct {
	*pooltest.World
	cut   *backup.Cut
	found resume.Inventories
}

func newStory(t *testing.T, machines ...string) *story {
	s := &story{World: pooltest.New(t), found: resume.Inventories{}}
	s.Join("east", machines...)
	return s
}

func (s *story) must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

func (s *story) snapshot() {
	s.cut = &backup.Cut{Root: s.Root.Copy(), Fleet: shard.NewStore(), Shards: map[string]*shard.Store{root.FirstShard: s.Shard.Copy()}}
}

// inventory notes what a machine's agent has now. It keeps that, as one that is cut off does.
func (s *story) inventory(id string) {
	record := s.Root.State().Machines.Get(id)
	desired := stream.DesiredSet(0, s.Shard.Store, record.Owner, id)
	if desired == nil {
		desired = stream.FreeSet(s.Root.State(), record)
	}

	s.found[id] = &peer.Inventory{
		Stamp: desired.Stamp, Volumes: desired.Volumes,
		ProfileSerial: record.Host().Serial, ProfileHash: record.Host().Shape.Settings.Hash(),
	}
	for _, given := range desired.Assignments {
		report := peer.Report{Sequence: given.Sequence + 1, State: structs.TaskRunning, Healthy: true, PID: 1}
		s.found[id].Tasks = append(s.found[id].Tasks, peer.InventoryTask{Assignment: given, PID: 1, Report: report})
	}
}

// restore loses all since the snapshot. The agents report their tasks, but for those of the silent machines.
func (s *story) restore(silent ...string) {
	for record := range s.Root.State().Machines.All() {
		if s.found[record.ID] == nil && !slices.Contains(silent, record.ID) {
			s.inventory(record.ID)
		}
	}

	s.must((&backup.Snapshot{TakenAt: s.Root.Now, Cut: s.cut}).Renew(s.Root.Now))
	s.Root.Store, s.Shard.Store = s.cut.Root, s.cut.Shards[root.FirstShard]
	for id, inventory := range s.found {
		for _, task := range inventory.Tasks {
			task.Report.Task, task.Report.Run.Placement = task.Assignment.Task, task.Assignment.Placement
			s.Shard.Do(&shard.RecordReports{Reports: []shard.Report{stream.Record(id, task.Report)}}, nil)
		}
	}
}

func (s *story) groups() resume.Groups {
	return resume.Offline(s.Root.Store, map[string]*shard.Store{root.FirstShard: s.Shard.Store, resume.Fleet: s.cut.Fleet}, s.Root.Now)
}

// resume compares the plan, and carries it out. A resume that is cut short at any commit, and made again, must end alike.
func (s *story) resume(want ...string) {
	s.T.Helper()

	plan, err := resume.Plan(s.groups(), s.found, s.Root.Now)
	s.must(err)
	if got := describe(plan); !slices.Equal(got, want) {
		s.T.Fatalf("the plan is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}

	var endings []string
	held := s.groups()
	for allowed, whole := 0, false; !whole; allowed++ {
		groups := resume.Offline(held.Root, held.Shards, s.Root.Now)
		if whole = resume.Run(failingAfter(groups, allowed), s.found, s.Root.Now) == nil; !whole {
			s.must(resume.Run(groups, s.found, s.Root.Now))
		}
		s.Root.Store, s.Shard.Store = groups.Root, groups.Shards[root.FirstShard]
		s.must(backup.Check(s.Root.State(), map[string]*shard.State{root.FirstShard: s.Shard.State()}))
		endings = append(endings, s.String())
	}
	if len(slices.Compact(endings)) != 1 || s.Root.State().Held() {
		s.T.Fatalf("interrupted, it ends as %q", endings)
	}
	s.Elect()
}

func failingAfter(groups resume.Groups, commits int) resume.Groups {
	failing, errLost := groups, errors.New("the leader is lost")
	failing.CommitRoot = func(command root.Command) error {
		if commits--; commits < 0 {
			return errLost
		}
		return groups.CommitRoot(command)
	}
	failing.CommitShard = func(name string, command shard.Command) error {
		if commits--; commits < 0 {
			return errLost
		}
		return groups.CommitShard(name, command)
	}
	return failing
}

func describe(plan structs.Recovery) (lines []string) {
	for _, task := range plan.Tasks {
		line := fmt.Sprint(task.Action, " ", task.Job, " ", task.Index)
		if task.Action == structs.RecoveryStop {
			line += ": " + task.Reason
		}
		lines = append(lines, line)
	}
	for _, start := range plan.Starts {
		lines = append(lines, fmt.Sprint("start ", start.Tasks, " of ", start.Name))
	}
	for _, volume := range plan.Volumes {
		lines = append(lines, fmt.Sprint(volume.Action, " the volume of ", volume.Job))
	}
	for _, machine := range plan.Machines {
		lines = append(lines, fmt.Sprintf("grant from %q to %s", machine.From, machine.To))
	}
	for _, machine := range plan.Silent {
		lines = append(lines, fmt.Sprint("silent with ", machine.Tasks))
	}
	return lines
}

func (s *story) placements(job string) (ids []uint64) {
	for _, task := range s.Job(job).Tasks() {
		ids = append(ids, task.Placement.ID)
	}
	return ids
}

func (s *story) expectPlacements(job string, want []uint64) {
	s.T.Helper()
	if s.Wait(time.Hour); !slices.Equal(s.placements(job), want) {
		s.T.Errorf("%s has the placements %v, want %v: %s", job, s.placements(job), want, s)
	}
}

func TestTasksThatWereRestartedSinceAreAdoptedAndUnknownJobsStopped(t *testing.T) {
	s := newStory(t, "a")
	s.Run(pooltest.Service("web", 2, 1))
	s.Run(pooltest.Service("old", 1, 1))
	s.snapshot()

	s.Shard.Do(&shard.RestartJob{Job: pooltest.ID("web"), Indexes: []int{1}}, nil)
	s.Shard.Do(&shard.StopJob{Job: pooltest.ID("old"), Delete: true}, nil)
	s.Run(pooltest.Service("new", 1, 1))
	running := s.placements("web")

	s.restore()
	s.resume("stop new 0: the snapshot lacks its job", "keep web 0", "adopt web 1", "start 1 of old")
	s.expectPlacements("web", running)
	s.ExpectPlaced("old", 1)
}

func TestAJobThatIsSubmittedAgainKeepsItsTasksAndGetsTheirMachine(t *testing.T) {
	s := newStory(t, "a")
	s.Run(pooltest.Service("filler", 1, 3))
	s.Apply(pooltest.Machines("team", 1))
	s.snapshot()

	s.Run(pooltest.Service("team/web", 1, 3))
	running := s.placements("team/web")

	s.restore()
	s.Shard.Do(&shard.SubmitJobs{Entitlement: "team", Jobs: []structs.Job{pooltest.Service("team/web", 1, 3).WithDefaults()}}, nil)
	s.resume("adopt web 0", "start 1 of filler", `grant from "default" to team`)
	s.expectPlacements("team/web", running)
	s.Expect("a:team[web]")
}

func TestTheWayBackToTheSnapshotsVersionAndSizeKeepsTheBudget(t *testing.T) {
	s := newStory(t, "a")
	job := pooltest.Service("web", 3, 1)
	s.Run(job)
	s.snapshot()

	job.Command, job.Count = []string{"v2"}, new(4)
	s.Run(job)
	s.Wait(time.Minute)
	lost := s.placements("web")

	s.restore()
	s.resume("replace web 0", "replace web 1", "replace web 2", "retire web 3")
	for range 60 {
		for s.Step() {
			if tally := s.Job("web").Tally; tally.Healthy < 2 {
				t.Fatalf("the budget is broken: %+v", tally)
			}
		}
		s.Shard.Pass(time.Second)
		s.Root.Pass(time.Second)
		s.Elect()
	}
	now := s.placements("web")
	if len(now) != 3 || slices.Min(now) <= slices.Max(lost) || s.Job("web").Rollout.State != structs.RolloutComplete {
		t.Errorf("the placements are %v after %v, and the rollout is %+v", now, lost, s.Job("web").Rollout)
	}
}

func TestVolumesThatAreNewerThanTheSnapshotKeepTheirMachines(t *testing.T) {
	s := newStory(t, "a", "b")
	s.snapshot()

	job := pooltest.Service("db", 1, 3)
	job.Volumes = []structs.Volume{{Name: "data"}}
	s.Run(job)
	volume := s.Shard.State().Entitlement("default").CurrentVolumes("db", 0)[0]
	s.Apply(pooltest.Machines("team", 1))
	stranger := job
	stranger.Entitlement, stranger.Name = "team", "stranger"
	s.Run(stranger)

	s.restore()
	plan := []string{"adopt the volume of db", "leave the volume of stranger"}
	if volume.Machine == "b" {
		slices.Reverse(plan)
	}
	s.resume(slices.Concat([]string{"stop db 0: the snapshot lacks its job", "stop stranger 0: the snapshot lacks its entitlement"},
		plan, []string{`grant from "" to default`})...)

	s.Wait(time.Hour)
	s.Run(job)
	if placed := s.Job("db").Task(0).Placement; placed.Machine != volume.Machine || !slices.Equal(placed.Volumes, []uint64{volume.ID}) {
		t.Errorf("the job has %+v, and its data is in %+v", placed, volume)
	}
}

func TestOfTwoRunsOfATaskTheOlderIsStopped(t *testing.T) {
	s := newStory(t, "a", "b")
	s.Run(pooltest.Service("web", 1, 3))
	s.snapshot()

	first := s.Job("web").Task(0).Placement.Machine
	s.inventory(first)
	s.Judge(first, true)
	s.Wait(time.Minute)
	running := s.placements("web")

	s.restore()
	plan := []string{"stop web 0: it has been replaced", "adopt web 0"}
	if first == "b" {
		slices.Reverse(plan)
	}
	s.resume(append(plan, `grant from "" to default`)...)
	s.expectPlacements("web", running)
}

func TestASilentMachineKeepsItsTasksAndAClockThatWasAheadIsPassed(t *testing.T) {
	s := newStory(t, "a", "b")
	s.Run(pooltest.Service("web", 1, 3))
	s.snapshot()
	running, silent := s.placements("web"), s.Job("web").Task(0).Placement.Machine

	s.restore(silent)
	ahead := uint64(s.Root.Now.Add(time.Hour).UnixMilli())
	for _, inventory := range s.found {
		inventory.Generation = ahead
	}
	s.resume("silent with 1")
	if s.expectPlacements("web", running); s.Root.State().Cluster.Generation <= ahead {
		t.Errorf("an agent would ignore generation %d", s.Root.State().Cluster.Generation)
	}
}

func TestAMachineThatHasTakenAnotherProfileSwitchesBack(t *testing.T) {
	s := newStory(t, "a")
	s.Run(pooltest.Service("web", 1, 1))
	s.snapshot()
	s.Shard.Do(&shard.RestartJob{Job: pooltest.ID("web")}, nil)
	s.Wait(time.Minute)

	s.restore()
	s.found["a"].ProfileSerial, s.found["a"].ProfileHash = 1, "tuned"
	s.resume("stop web 0: its machine has another host profile than the snapshot gives it", "start 1 of web")
	if target := stream.DesiredSet(1, s.Shard.Store, "default", "a").Profile; target == nil || target.Serial != 2 || target.Name != "" {
		t.Errorf("the machine is to take %+v", target)
	}
}

func TestOnlyATaskThatRunsGetsALeaseUntilTheOldOnesHaveRunOut(t *testing.T) {
	s := newStory(t, "a", "b")
	job := pooltest.Service("writer", 2, 3)
	job.Lease = structs.Duration(time.Minute)
	s.Run(job)
	s.snapshot()
	s.restore(s.Job("writer").Task(1).Placement.Machine)

	granted := func(after time.Duration) int {
		var asked []peer.Leased
		for index, id := range s.placements("writer") {
			asked = append(asked, peer.Leased{Task: structs.TaskID{Entitlement: "default", Job: "writer", Index: index}, Placement: id})
		}
		return len(lease.AfterRestore(s.Root.State().Cluster.Restored, s.Shard.State(), asked, s.Root.Now.Add(after)))
	}
	whileHeld := granted(time.Hour)
	s.resume("keep writer 0", "silent with 1")
	if got := []int{whileHeld, granted(time.Minute), granted(62 * time.Second)}; !slices.Equal(got, []int{1, 1, 2}) {
		t.Errorf("the leases while held, within a lease and after it: %v", got)
	}
}

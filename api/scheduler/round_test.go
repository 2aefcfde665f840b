package scheduler

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func cores(count int) structs.Resources {
	return structs.Resources{CPU: structs.CPU(count) * structs.Core}
}

// sample has two machines of four cores. The first is full, with a task of each job. One of three cores waits.
func sample() (*Round, Waiting) {
	state := NewState()
	for _, name := range []string{"m1", "m2"} {
		empty := &Machine{Name: name, Entitlement: "default", Open: true, Capacity: cores(4), Facts: &structs.Facts{}}
		state.Apply(structs.SchedulerUpdate{Machine: empty})
	}
	full := &Machine{Name: "m1", Entitlement: "default", Open: true, Capacity: cores(4), Reserved: cores(4)}
	state.Apply(structs.SchedulerUpdate{Machine: full})

	for name, priority := range map[string]int{"low": 10, "lower": 5, "peer": 50, "borrower": 90} {
		state.Apply(structs.SchedulerUpdate{Job: &Job{JobID: structs.JobID{Name: name}, Priority: priority}},
			structs.SchedulerUpdate{Task: &Task{TaskID: structs.TaskID{Job: name}, Machine: "m1", Reserved: cores(1), Borrowed: name == "borrower"}})
	}

	spec := &structs.Job{TaskSpec: structs.TaskSpec{Resources: structs.TaskResources{CPU: 3 * structs.Core}}}
	for _, spec := range []*structs.Job{spec, nil} {
		waiting := []structs.WaitingTasks{{Version: 1, Indexes: []int{0}, Spec: spec}}
		state.Apply(structs.SchedulerUpdate{Job: &Job{JobID: structs.JobID{Name: "web"}, Priority: 50, Waiting: waiting}})
	}
	return (&session{state: state}).newRound(), slices.Collect(state.Waiting())[0]
}

func fitting(round *Round, task Waiting) string {
	var names []string
	for _, machine := range round.Machines() {
		if round.Fits(task, machine) {
			names = append(names, machine.Name)
		}
	}
	return fmt.Sprint(names)
}

func TestFitsGoesByTheCopyTheRoundAndRecentConflicts(t *testing.T) {
	refuse := func(reason structs.ConflictCause, machine string, ago time.Duration) func(*Round, Waiting) {
		return func(r *Round, _ Waiting) {
			r.session.refusals.note(structs.Conflict{Job: "web", Cause: reason}, r.Machine(machine), time.Now().Add(-ago))
			r.session.refusals.expire(time.Now())
		}
	}

	for name, test := range map[string]struct {
		change func(*Round, Waiting)
		want   string
	}{
		"nothing":               {func(*Round, Waiting) {}, "[m2]"},
		"a placement":           {func(r *Round, task Waiting) { r.Place(task, r.Machine("m2")) }, "[]"},
		"a closed machine":      {func(r *Round, _ Waiting) { r.Machine("m2").Open = false }, "[]"},
		"a loan":                {func(r *Round, _ Waiting) { r.Machine("m2").ForBorrowers = true }, "[]"},
		"require":               {func(_ *Round, task Waiting) { task.Spec.Require = []string{"name != 'm2'"} }, "[]"},
		"a port there":          {refuse(structs.ConflictFit, "m2", -time.Hour), "[]"},
		"a port there long ago": {refuse(structs.ConflictFit, "m2", time.Hour), "[m2]"},
		"a port elsewhere":      {refuse(structs.ConflictFit, "m1", -time.Hour), "[m2]"},
		"the same quota":        {refuse(structs.ConflictQuota, "m1", -time.Hour), "[]"},
		"room, which it shows":  {refuse(structs.ConflictRoom, "m2", -time.Hour), "[m2]"},
	} {
		round, task := sample()
		if test.change(round, task); fitting(round, task) != test.want {
			t.Errorf("after %s it fits %s, want %s", name, fitting(round, task), test.want)
		}
	}
}

func TestVictimsAreTheLeastImportantAndAreChosenOnce(t *testing.T) {
	round, task := sample()
	victims, _ := round.Victims(task, round.Machine("m1"))

	var jobs []string
	for _, victim := range victims {
		jobs = append(jobs, victim.Job)
	}
	if fmt.Sprint(jobs) != "[borrower lower low]" {
		t.Fatalf("got %v", jobs)
	}

	round.Place(task, round.Machine("m1"), victims...)
	if more, enough := round.Victims(task, round.Machine("m1")); enough {
		t.Fatalf("a second task gets %v", more)
	}
}

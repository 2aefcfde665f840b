package view

import (
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/structs"
)

// JobExplanation says why a job's tasks wait, or why one is where it is. Index may be nil.
func JobExplanation(pool *root.State, entitlement *shard.Entitlement, job *shard.Job, index *int) (structs.JobExplanation, error) {
	if index != nil && !job.Has(*index) {
		return structs.JobExplanation{}, structs.Errorf(structs.CodeNotFound,
			"job %s/%s has no task %d", entitlement.Name, job.Name, *index)
	}

	v := newJobView(pool, entitlement, job)
	explanation := structs.JobExplanation{Name: job.Name, Entitlement: entitlement.Name, Traits: job.Traits()}
	machines, version := entitlement.Machines(), job.Newest()
	if job.Type() != structs.JobSystem {
		explanation.Pending = countWaiting(job)
	} else if uncovered := scheduler.Uncovered(entitlement, job); len(uncovered) > 0 && !job.Stopped {
		explanation.Pending, machines = len(uncovered), slices.Values(uncovered)
	}

	if index == nil && explanation.Pending == 0 {
		index = firstPlaced(job)
	}
	if index != nil {
		task := job.Task(*index)
		version = v.nextVersion(task)
		if task.Placed() {
			explanation.Task = allocator.Why(entitlement, job, *index)
		}
	}

	if job.Type() == structs.JobSystem {
		explanation.Survey = allocator.SurveyOn(pool, entitlement, job, version, machines)
	} else if task := firstDraining(job, index); task != nil {
		explanation.Survey = allocator.SurveyInstead(pool, entitlement, job, version, task)
	} else {
		explanation.Survey = allocator.Survey(pool, entitlement, job, version)
	}

	if job.Delegated() {
		explanation.Scheduler = job.Scheduler()
	}

	v.addNote(&explanation, version)
	if explanation.Task == nil {
		explanation.Gang, explanation.Remedies = len(v.gangWaiting()) > 1, v.remedies(version, explanation.Survey)
	}
	return explanation, nil
}

// addNote says what the survey does not show.
func (v *jobView) addNote(explanation *structs.JobExplanation, version *shard.Version) {
	job, entitlement := v.job, v.entitlement

	switch reason := v.withScheduler(v.explain(version, explanation.Survey)); {
	case job.Suspended:
		explanation.Note = whileSuspended
	case explanation.Pending == 0 && entitlement.Unattended(job):
		explanation.Note = "no task is replaced while " + v.awaitedScheduler()
	case v.pool != nil && job.Type() == structs.JobSystem && entitlement.MachineCount() == 0:
		explanation.Note = entitlement.NoMachines()
	case explanation.Pending > 0 && version.AwaitsImages && job.ImageNote != "":
		explanation.Note, explanation.AwaitsImages = job.ImageNote, true
	case explanation.Pending > 0 && explanation.Survey.Fit > 0 && firstShed(job) != nil:
		explanation.Note = "a task " + shedReason(firstShed(job))
	case explanation.Pending > 0 && reason != explanation.Survey.Reason():
		explanation.Note = strings.TrimPrefix(reason, explanation.Survey.Reason()+"; ")
	}
}

func countWaiting(job *shard.Job) int {
	waiting := 0
	for index := range job.Count {
		if !job.Wants(index) {
			continue
		}
		task := job.Task(index)
		cause := task.Waiting()
		if cause == structs.CauseLost || cause == structs.CauseRequire || awaitsDrain(job, task) || (!task.Placed() && task.Outcome == "") {
			waiting++
		}
	}
	return waiting
}

// firstShed returns the wish of a task that waits since an overload stopped it, or nil.
func firstShed(job *shard.Job) *shard.Relocation {
	for index, task := range job.Tasks() {
		if job.Wants(index) && !task.Placed() && task.Last != nil && task.Last.Cause == structs.CauseOverload && task.Last.Relocation != nil {
			return task.Last.Relocation
		}
	}
	return nil
}

func shedReason(wish *shard.Relocation) string {
	return "was stopped since power domain " + wish.OutOf + " was over its limit, and stays out of that until " +
		wish.Until.UTC().Format(time.RFC3339)
}

func firstPlaced(job *shard.Job) *int {
	for index, task := range job.Tasks() {
		if task.Placed() {
			return &index
		}
	}
	return nil
}

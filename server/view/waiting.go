package view

import (
	"fmt"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

const whileSuspended = "the job is suspended until `twine job resume`"

// whyNoRoom says why tasks of the version have no machine, or is "" if they are about to get one.
func (v *jobView) whyNoRoom(version *shard.Version) string {
	if v.job.Suspended {
		return whileSuspended
	}
	if version.AwaitsImages && v.job.ImageNote != "" {
		return v.job.ImageNote
	} else if len(version.LacksSecrets) > 0 || (version.Unprepared() != "" && !version.AwaitsImages) {
		return unprepared(version)
	}

	reason, known := v.noRoom[version.Number]
	if !known {
		survey := structs.Survey{Fit: 1}
		if !allocator.FitsAtAGlance(v.pool, v.entitlement, v.job, version) {
			survey = allocator.Survey(v.pool, v.entitlement, v.job, version)
		}
		reason = v.explain(version, survey)
		if reason == "" && version.AwaitsImages {
			reason = unprepared(version)
		}
		reason = v.withScheduler(reason)
		v.noRoom[version.Number] = reason
	}
	return reason
}

// explain puts a survey in words, with what it cannot see: that others are making way, or that a gang needs more room than one task.
func (v *jobView) explain(version *shard.Version, survey structs.Survey) string {
	if victims := v.victims(); victims == 1 {
		return "1 task is being preempted for it"
	} else if victims > 1 {
		return fmt.Sprintf("%d tasks are being preempted for it", victims)
	}
	if survey.Fit == 0 {
		if waiting := len(v.gangWaiting()); waiting > 1 {
			return fmt.Sprintf("%s; a gang is placed all or none, so all its %d tasks need room", survey.Reason(), waiting)
		}
		return survey.Reason()
	}

	if room, waiting := v.gangRoom(version); room < waiting {
		return fmt.Sprintf("a gang is placed all or none, and there is room and quota for only %d of its %d tasks", room, waiting)
	}
	return ""
}

// gangWaiting returns the tasks that must be placed together, which are none unless the job is a gang.
func (v *jobView) gangWaiting() (waiting []int) {
	if !v.job.Newest().Spec.Gang {
		return nil
	}
	for index := range v.job.Count {
		if v.entitlement.Unhoused(v.job.Task(index)) {
			waiting = append(waiting, index)
		}
	}
	return waiting
}

// gangRoom returns for how many of a gang's waiting tasks there is room, and how many wait.
func (v *jobView) gangRoom(version *shard.Version) (room, waiting int) {
	indexes := v.gangWaiting()
	if len(indexes) == 0 {
		return 0, 0
	}
	return allocator.Room(v.pool, v.entitlement, v.job, version, indexes), len(indexes)
}

// victims counts the tasks that are being preempted for the job.
func (v *jobView) victims() int {
	if v.preempted == nil {
		v.preempted = new(v.countVictims())
	}
	return *v.preempted
}

func (v *jobView) countVictims() (count int) {
	id := v.job.Newest().Spec.ID().String()
	for member := range v.entitlement.Family() {
		for job := range member.Jobs() {
			if job.Tally.Preempted == 0 {
				continue
			}
			for _, task := range job.Tasks() {
				if task.Operation != nil && task.Operation.Cause == structs.CausePreempt && task.Operation.For == id {
					count++
				}
			}
		}
	}
	return count
}

// unprepared is why a task that has no other version to run is not placed.
func unprepared(version *shard.Version) string { return "the version's " + version.Unprepared() }

package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Schedulers returns, in the order of their names, those that have registered in the entitlement or that a job names.
func Schedulers(member *shard.Entitlement) []structs.SchedulerStatus {
	rows := map[string]*structs.SchedulerStatus{}
	rowOf := func(name string) *structs.SchedulerStatus {
		if rows[name] == nil {
			rows[name] = schedulerStatus(member, name)
		}
		return rows[name]
	}

	for _, record := range member.Schedulers {
		rowOf(record.Name)
	}
	for job := range member.Jobs() {
		named := job.Newest().Spec.Scheduler
		if named == nil {
			continue
		}

		if rowOf(named.Name).Jobs++; named.Fallback != "" && named.Fallback != structs.BuiltInScheduler {
			rowOf(named.Fallback).Jobs++
		}
		if tally := &job.Tally; job.Delegated() && !job.Stopped && !job.Suspended && !job.Dormant() {
			rowOf(job.Scheduler()).Waiting += max(0, job.HeldCount()-tally.Placed+tally.Unconfirmed-tally.Succeeded-tally.Failed)
		}
	}

	var sorted []structs.SchedulerStatus
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		sorted = append(sorted, *rows[name])
	}
	return sorted
}

func schedulerStatus(member *shard.Entitlement, name string) *structs.SchedulerStatus {
	record := member.Scheduler(name)
	return &structs.SchedulerStatus{
		SchedulerID: structs.SchedulerID{Entitlement: member.Name, Name: name},
		Active:      record.Active, Instance: record.Instance, Fence: record.Fence, Lease: record.Lease, Since: record.Since,
		Commits: record.Commits, Placed: record.Placed, Reserved: record.Reserved, Conflicts: record.Conflicts,
	}
}

// awaitedScheduler says who is to choose machines for the job's tasks, or is "" if that is the built-in allocator.
func (v *jobView) awaitedScheduler() string {
	if !v.job.Delegated() {
		return ""
	}

	record, named := v.entitlement.Scheduler(v.job.Scheduler()), v.job.Newest().Spec.Scheduler
	awaited := "scheduler " + record.Name + " is awaited"
	if record.Name != named.Name {
		awaited += " in place of " + named.Name
	}

	switch {
	case record.Active:
		return awaited + ", whose instance " + record.Instance + " is active"
	case record.Since.IsZero():
		awaited += ", which has never registered"
	default:
		awaited += ", which has been away since " + record.Since.UTC().Format(time.RFC3339)
	}
	if at := v.entitlement.FallsBackAt(v.job); !at.IsZero() {
		awaited += fmt.Sprintf("; %s takes over at %s", named.Fallback, at.UTC().Format(time.RFC3339))
	}
	return awaited
}

// withScheduler adds who is awaited to why there is no room, which may be "".
func (v *jobView) withScheduler(noRoom string) string {
	awaited := v.awaitedScheduler()
	if awaited != "" && noRoom != "" {
		return noRoom + "; " + awaited
	}
	return cmp.Or(noRoom, awaited)
}

// schedulerBlocker says that a stop waits because nobody would place the task again, or is "".
func (v *jobView) schedulerBlocker(task *shard.Task) string {
	cause := task.Waiting()
	replaces := cause == structs.CauseRequire || cause.Drains() || (task.Healthy() && cause.Rolls() && cause != structs.CauseMove)
	if !replaces || !v.entitlement.Unattended(v.job) || v.job.StaysPut(task) {
		return ""
	}
	return v.awaitedScheduler()
}

package delegation

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/structs"
)

// sentJob is a job as the copy has it. Its row has no specs.
type sentJob struct {
	record *shard.Job
	row    structs.SchedulerJob
}

// doubtTerms marks the jobs of each entitlement that has come, gone or changed, or whose parent has.
func (p *copying) doubtTerms() {
	if len(p.staleTerms) == 0 {
		return
	}

	for id := range p.jobs {
		if p.staleTerms[id.Entitlement] {
			p.staleJobs[id] = true
		}
	}
	for record := range p.Pool.Entitlements() {
		changed := p.staleTerms[record.Name] || p.staleTerms[record.Spec.Parent]
		if changed && p.scope.Covers(record.Name) && p.entitlement(record.Name) != nil {
			p.doubtJobs(p.entitlement(record.Name), func(*shard.Job) bool { return true })
		}
	}
	p.staleTerms = map[string]bool{}
}

func (p *copying) doubtJobs(member *shard.Entitlement, concerned func(*shard.Job) bool) {
	for job := range member.Jobs() {
		if concerned(job) {
			p.staleJobs[structs.JobID{Entitlement: member.Name, Name: job.Name}] = true
		}
	}
}

func (p *copying) copyJobs() {
	p.doubtTerms()
	for id, at := range p.wakes {
		if !at.After(p.Now) {
			p.staleJobs[id] = true
		}
	}
	if p.ownJobs {
		p.doubtJobs(p.member, func(job *shard.Job) bool { return job.Scheduler() == p.id.Name })
	}

	for _, id := range slices.SortedFunc(maps.Keys(p.staleJobs), shard.CompareJobs) {
		if p.scope.Covers(id.Entitlement) {
			p.copyJob(id)
		}
	}
	p.staleJobs, p.ownJobs = map[structs.JobID]bool{}, false
}

func (p *copying) copyJob(id structs.JobID) {
	var job *shard.Job
	member, last := p.entitlement(id.Entitlement), p.jobs[id]
	if member != nil {
		job = member.Job(id.Name)
	}
	delete(p.wakes, id)

	if last != nil && (job == nil || job.ID != last.record.ID) {
		for index, task := range last.record.Tasks() {
			if task.Placed() {
				p.send(structs.SchedulerUpdate{TaskGone: &structs.TaskID{Entitlement: id.Entitlement, Job: id.Name, Index: index}})
			}
		}
		p.send(structs.SchedulerUpdate{JobGone: &id})
		delete(p.jobs, id)
		last = nil
	}
	if job == nil {
		return
	}

	last = cmp.Or(last, &sentJob{record: &shard.Job{}})
	row := p.jobRow(id, member, job)
	if !reflect.DeepEqual(row, last.row) {
		p.send(structs.SchedulerUpdate{Job: withSpecs(row, job, last.row)})
	}
	p.copyTasks(id, member, job, last.record)
	p.jobs[id] = &sentJob{record: job, row: row}
}

func (p *copying) jobRow(id structs.JobID, member *shard.Entitlement, job *shard.Job) structs.SchedulerJob {
	row := structs.SchedulerJob{
		JobID: id, Type: job.Type(), Priority: member.Priority(job), Count: job.Count,
		Gang: job.Newest().Spec.Gang, Opportunistic: job.Opportunistic(), Scheduler: job.Scheduler(),
	}
	if id.Entitlement != p.id.Entitlement || row.Scheduler != p.id.Name {
		return row
	}

	byVersion, wake := scheduler.HandedOut(member, job, p.Now)
	if !wake.IsZero() {
		p.wakes[id] = wake
	}
	for _, number := range slices.Sorted(maps.Keys(byVersion)) {
		row.Waiting = append(row.Waiting, structs.WaitingTasks{Version: number, Indexes: byVersion[number]})
	}
	return row
}

// withSpecs adds to a row the specs that the last one did not need.
func withSpecs(row structs.SchedulerJob, job *shard.Job, last structs.SchedulerJob) *structs.SchedulerJob {
	row.Waiting = slices.Clone(row.Waiting)
	for i, waiting := range row.Waiting {
		if !slices.ContainsFunc(last.Waiting, func(w structs.WaitingTasks) bool { return w.Version == waiting.Version }) {
			row.Waiting[i].Spec = &job.Version(waiting.Version).Spec
		}
	}
	return &row
}

// copyTasks can tell a changed task by its address, since a stored one is only ever replaced.
func (p *copying) copyTasks(id structs.JobID, member *shard.Entitlement, job, last *shard.Job) {
	for index := range max(job.Span(), last.Span()) {
		task, before := job.Task(index), last.Task(index)
		ref := structs.TaskID{Entitlement: id.Entitlement, Job: id.Name, Index: index}
		if task == before && (len(p.rehomed) == 0 || !p.rehomed[ref]) {
			continue
		}

		if task.Placed() {
			p.send(structs.SchedulerUpdate{Task: taskRow(ref, member, job, task)})
		} else if before.Placed() {
			p.send(structs.SchedulerUpdate{TaskGone: &ref})
		}
	}
}

func taskRow(ref structs.TaskID, member *shard.Entitlement, job *shard.Job, task *shard.Task) *structs.SchedulerTask {
	spec := job.SpecOf(task)
	row := &structs.SchedulerTask{
		TaskID: ref, Placement: task.Placement.ID, Machine: member.Machine(task.Placement.Machine).Name,
		State: task.State(), Healthy: task.Healthy(), Borrowed: member.Borrows(task),
	}
	if !spec.Opportunistic {
		row.Reserved = spec.Resources.Reserved()
	}
	if len(spec.Ports) > 0 {
		row.Ports = map[string]int{}
	}
	for i, port := range spec.Ports {
		row.Ports[port.Name] = task.Placement.Ports[i]
	}
	if task.Operation != nil {
		row.Operation, row.Cause = structs.OperationID(task.Operation.ID), task.Operation.Cause
	}
	return row
}

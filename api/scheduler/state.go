package scheduler

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/twine/twine/structs"
)

// The records of a State. Nobody but the State may change one.
type (
	// Job is any job that the token may see.
	Job = structs.SchedulerJob
	// Task is a task that holds room on a machine.
	Task = structs.SchedulerTask
	// Machine is one that the entitlement holds or could take, or another that the token may see.
	Machine = structs.SchedulerMachine
)

// Waiting is a task that is handed to the scheduler. Spec is what it is to run.
type Waiting struct {
	Job   *Job
	Index int
	Spec  *structs.Job
}

// State is a copy of all that a scheduler's token may see. It is not safe for concurrent use.
type State struct {
	machines map[string]*Machine
	jobs     map[structs.JobID]*Job
	// awaiting are the jobs that have tasks which are handed out.
	awaiting map[structs.JobID]*Job

	tasks     map[structs.JobID]map[int]*Task
	onMachine map[string]map[structs.TaskID]*Task
	// sorted is nil from when a machine comes or goes until it is next asked for.
	sorted []*Machine
	mark   structs.SchedulerMark
}

// NewState returns an empty State. Run keeps one by itself: this is for tests, and for programs that only watch.
func NewState() *State {
	return &State{
		machines: map[string]*Machine{}, jobs: map[structs.JobID]*Job{}, awaiting: map[structs.JobID]*Job{},
		tasks: map[structs.JobID]map[int]*Task{}, onMachine: map[string]map[structs.TaskID]*Task{},
	}
}

// Apply takes in lines of the stream that api.Client.SchedulerState yields. The State keeps their records.
func (s *State) Apply(lines ...structs.SchedulerUpdate) {
	for _, line := range lines {
		switch {
		case line.Reset:
			*s = *NewState()
		case line.Machine != nil:
			s.putMachine(line.Machine)
		case line.Job != nil:
			s.putJob(line.Job)
		case line.Task != nil:
			s.removeTask(line.Task.TaskID)
			put(s.tasks, line.Task.JobID(), line.Task.Index, line.Task)
			put(s.onMachine, line.Task.Machine, line.Task.TaskID, line.Task)
		case line.MachineGone != "":
			delete(s.machines, line.MachineGone)
			s.sorted = nil
		case line.JobGone != nil:
			delete(s.jobs, *line.JobGone)
			delete(s.awaiting, *line.JobGone)
		case line.TaskGone != nil:
			s.removeTask(*line.TaskGone)
		case line.End != nil:
			s.mark = *line.End
		}
	}
}

func (s *State) putMachine(machine *Machine) {
	known := s.machines[machine.Name]
	if known == nil {
		s.machines[machine.Name], s.sorted = machine, nil
		return
	}

	machine.Facts = cmp.Or(machine.Facts, known.Facts)
	*known = *machine
}

func (s *State) putJob(job *Job) {
	if known := s.jobs[job.JobID]; known != nil {
		for _, before := range known.Waiting {
			if at := slices.IndexFunc(job.Waiting, func(w structs.WaitingTasks) bool { return w.Version == before.Version }); at >= 0 {
				job.Waiting[at].Spec = cmp.Or(job.Waiting[at].Spec, before.Spec)
			}
		}
	}

	if s.jobs[job.JobID] = job; len(job.Waiting) > 0 {
		s.awaiting[job.JobID] = job
	} else {
		delete(s.awaiting, job.JobID)
	}
}

func (s *State) removeTask(id structs.TaskID) {
	if task := s.tasks[id.JobID()][id.Index]; task != nil {
		remove(s.tasks, id.JobID(), id.Index)
		remove(s.onMachine, task.Machine, id)
	}
}

func put[Group, Key comparable](groups map[Group]map[Key]*Task, group Group, key Key, task *Task) {
	if groups[group] == nil {
		groups[group] = map[Key]*Task{}
	}
	groups[group][key] = task
}

func remove[Group, Key comparable](groups map[Group]map[Key]*Task, group Group, key Key) {
	if delete(groups[group], key); len(groups[group]) == 0 {
		delete(groups, group)
	}
}

// Machine returns the named machine, or nil.
func (s *State) Machine(name string) *Machine { return s.machines[name] }

// Machines returns them all in the order of their names. The caller must not change the list.
func (s *State) Machines() []*Machine {
	if s.sorted == nil {
		s.sorted = slices.SortedFunc(maps.Values(s.machines), func(a, b *Machine) int { return cmp.Compare(a.Name, b.Name) })
	}
	return s.sorted
}

// Job returns a job, or nil.
func (s *State) Job(id structs.JobID) *Job { return s.jobs[id] }

// Jobs returns them all, the most important first, and then by name.
func (s *State) Jobs() []*Job { return slices.SortedFunc(maps.Values(s.jobs), compareJobs) }

func compareJobs(a, b *Job) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Entitlement, b.Entitlement), cmp.Compare(a.Name, b.Name))
}

// TasksOf returns a job's tasks that hold room, by index.
func (s *State) TasksOf(job structs.JobID) []*Task {
	return slices.SortedFunc(maps.Values(s.tasks[job]), compareTasks)
}

// TasksOn returns those of a machine's tasks that the token may see, by job and index.
func (s *State) TasksOn(machine *Machine) []*Task {
	return slices.SortedFunc(maps.Values(s.onMachine[machine.Name]), compareTasks)
}

func compareTasks(a, b *Task) int {
	return cmp.Or(cmp.Compare(a.Entitlement, b.Entitlement), cmp.Compare(a.Job, b.Job), cmp.Compare(a.Index, b.Index))
}

// Waiting yields the tasks that are handed to the scheduler, those of the most important job first.
func (s *State) Waiting() iter.Seq[Waiting] {
	return func(yield func(Waiting) bool) {
		for _, job := range slices.SortedFunc(maps.Values(s.awaiting), compareJobs) {
			for _, like := range job.Waiting {
				for _, index := range like.Indexes {
					if !yield(Waiting{Job: job, Index: index, Spec: like.Spec}) {
						return
					}
				}
			}
		}
	}
}

package scheduler

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/expression"
)

// Round is one look at the State, with the placements that have been made of it. Those count in Free and Fits at once.
type Round struct {
	*State
	// Fence is the instance's. A later instance has a higher one, so it can also fence the scheduler's calls to other systems.
	Fence uint64

	session  *session
	programs map[string]*expression.Program

	// pending have not been committed. Taken is what they and the kept ones add to each machine, and doomed are their victims.
	pending []placement
	taken   map[string]structs.Resources
	doomed  map[structs.TaskID]bool

	committed bool
	kept      int
}

type placement struct {
	task    Waiting
	machine *Machine
	victims []*Task
	// adds is the task's resources, less those of its victims on the machine.
	adds structs.Resources
}

func (s *session) newRound() *Round {
	s.refusals.expire(time.Now())
	return &Round{
		State: s.state, Fence: s.Fence, session: s,
		programs: map[string]*expression.Program{}, taken: map[string]structs.Resources{}, doomed: map[structs.TaskID]bool{},
	}
}

// Free returns what is not reserved of a machine, with the round's placements.
func (r *Round) Free(machine *Machine) structs.Resources {
	return machine.Capacity.Sub(machine.Reserved).Sub(r.taken[machine.Name])
}

// Fits reports whether the machine is open to the task, meets its require and has its resources free. The cluster also
// checks ports, GPU devices, quotas and watts. After a conflict over one of those, Fits is false there for a few seconds.
func (r *Round) Fits(task Waiting, machine *Machine) bool {
	return task.Spec.Resources.Reserved().Exceeds(r.Free(machine)) == "" && r.suits(task, machine)
}

func (r *Round) suits(task Waiting, machine *Machine) bool {
	if !machine.Open || (machine.ForBorrowers && !task.Spec.Borrow) || r.session.refusals.bar(task.Job.Name, machine) {
		return false
	}

	return !slices.ContainsFunc(task.Spec.Require, func(condition string) bool {
		program, known := r.programs[condition]
		if !known {
			program, _ = expression.Condition(condition) // One that only a newer cluster can read is left to that.
			r.programs[condition] = program
		}
		return program != nil && !program.Holds(&expression.Input{Name: machine.Name, Facts: machine.Facts})
	})
}

// Victims returns less important tasks of the machine whose room would let the task fit, the least important first,
// and whether there are enough. It leaves out those that are stopping or being preempted already.
func (r *Round) Victims(task Waiting, machine *Machine) (victims []*Task, enough bool) {
	if !r.suits(task, machine) {
		return nil, false
	}

	lesser := slices.DeleteFunc(r.TasksOn(machine), func(other *Task) bool {
		job := r.Job(other.JobID())
		going := r.doomed[other.TaskID] || other.State == structs.TaskStopping || other.Cause == structs.CausePreempt
		return going || job == task.Job || job.Opportunistic || job.Type == structs.JobSystem || r.importance(other) >= task.Job.Priority
	})
	slices.SortStableFunc(lesser, func(a, b *Task) int { return cmp.Compare(r.importance(a), r.importance(b)) })

	free, wanted := r.Free(machine), task.Spec.Resources.Reserved()
	for ; wanted.Exceeds(free) != "" && len(lesser) > 0 && len(victims) < structs.MaxVictims; lesser = lesser[1:] {
		victims, free = append(victims, lesser[0]), free.Add(lesser[0].Reserved)
	}
	if wanted.Exceeds(free) != "" {
		return nil, false
	}
	return victims, true
}

// importance is a task's priority, but below all priorities if it is borrowed.
func (r *Round) importance(task *Task) int {
	priority := r.Job(task.JobID()).Priority
	if task.Borrowed {
		return priority - structs.MaxPriority - 1
	}
	return priority
}

// Place puts a task on a machine at the next commit, once any victims have made way. It checks nothing.
func (r *Round) Place(task Waiting, machine *Machine, victims ...*Task) {
	p := placement{task: task, machine: machine, victims: victims, adds: task.Spec.Resources.Reserved()}
	for _, victim := range victims {
		if victim.Machine == machine.Name && !r.doomed[victim.TaskID] {
			p.adds = p.adds.Sub(victim.Reserved)
		}
		r.doomed[victim.TaskID] = true
	}
	r.pending, r.taken[machine.Name] = append(r.pending, p), r.taken[machine.Name].Add(p.adds)
}

func (r *Round) undo(p placement) {
	r.taken[p.machine.Name] = r.taken[p.machine.Name].Sub(p.adds)
	for _, victim := range p.victims {
		delete(r.doomed, victim.TaskID)
	}
}

// Commit commits the placements since the last commit, and keeps those that still hold. A task that has a conflict is handed
// out again in the next round, and so are any beyond the limits of one commit. With no placement it does nothing.
func (r *Round) Commit(ctx context.Context) (structs.CommitPlacementsResponse, error) {
	fit, victims := 0, 0
	for ; fit < min(len(r.pending), structs.MaxChoices); fit++ {
		if victims += len(r.pending[fit].victims); victims > structs.MaxCommitVictims {
			break
		}
	}
	for _, beyond := range r.pending[fit:] {
		r.undo(beyond)
	}
	r.pending = r.pending[:fit]
	return r.commit(ctx, false)
}

// CommitAllOrNone is Commit, but keeps all of the placements or none.
func (r *Round) CommitAllOrNone(ctx context.Context) (structs.CommitPlacementsResponse, error) {
	return r.commit(ctx, true)
}

func (r *Round) commit(ctx context.Context, allOrNone bool) (structs.CommitPlacementsResponse, error) {
	sent, s := r.pending, r.session
	if r.pending = nil; len(sent) == 0 {
		return structs.CommitPlacementsResponse{}, nil
	}

	request := structs.CommitPlacementsRequest{Fence: r.Fence, AllOrNone: allOrNone}
	for _, p := range sent {
		choice := structs.Choice{Job: p.task.Job.Name, Index: p.task.Index, Machine: p.machine.Name}
		for _, victim := range p.victims {
			choice.Preempt = append(choice.Preempt, structs.Victim{TaskID: victim.TaskID, Placement: victim.Placement})
		}
		request.Placements = append(request.Placements, choice)
	}

	result, err := s.client.CommitPlacements(ctx, s.id, request, api.WriteOptions{})
	r.committed, r.kept, s.commits = true, r.kept+result.Placed+result.Reserved, max(s.commits, result.Commits)

	r.takeBack(sent, result.Conflicts)
	return result, err
}

// takeBack undoes the placements that have conflicts, which come in the same order, and remembers why.
func (r *Round) takeBack(sent []placement, conflicts []structs.Conflict) {
	for _, p := range sent {
		if len(conflicts) > 0 && conflicts[0].Job == p.task.Job.Name && conflicts[0].Index == p.task.Index {
			r.undo(p)
			r.session.refusals.note(conflicts[0], p.machine, time.Now())
			if p.task.Spec.Gang && conflicts[0].Cause == structs.ConflictTogether {
				// A gang that fits only in part would otherwise be tried in every round, and keep the room from lesser jobs.
				r.session.refusals.add(refusal{job: p.task.Job.Name}, time.Now())
			}
			conflicts = conflicts[1:]
		}
	}
}

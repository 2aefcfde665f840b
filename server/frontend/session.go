package frontend

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

type opener = func(context.Context, *structs.ExecRequest) (structs.SessionLink, error)

// FindSession says where a session would lead, or why the caller may not open it. It needs no leader.
func (f *Frontend) FindSession(
	by structs.Identity, id structs.JobID, query structs.SessionQuery, connection bool,
) (target structs.SessionTarget, _ opener, err error) {
	entitlement, job, err := f.job(id)
	if err != nil {
		return target, nil, err
	}
	index, err := f.chooseTask(id, job, query.Index)
	if err != nil {
		return target, nil, err
	}

	task := job.Task(index)
	run, machine := liveRun(id, index, task), task.Placement.Machine
	// To enter a task gives all that its spec does.
	if spec := &job.Version(task.Version).Spec; by.Role != structs.RoleAdmin {
		if err := cmp.Or(by.Role.Permits(spec), entitlement.Spec.Permits(&spec.TaskSpec)); err != nil {
			return target, nil, structs.Errorf(structs.CodeForbidden, "this token may not enter %s, which it could not have submitted: %v",
				run.Task, err)
		}
	}

	target = structs.SessionTarget{Index: index, Run: run.Run, Machine: f.machineName(machine)}
	if connection {
		if target.Port, err = findPort(run.Task, job.SpecOf(task), task.Placement.Ports, query.Port); err != nil {
			return target, nil, err
		}
	}
	if err := f.unreachable(machine); err != nil {
		return target, nil, structs.Errorf(structs.CodeConflict, "cannot reach %s on machine %s: %v", run.Task, target.Machine, err)
	}

	return target, func(ctx context.Context, exec *structs.ExecRequest) (structs.SessionLink, error) {
		f.noteSession(ctx, shard.NoteSession{Job: id, Index: index, Machine: target.Machine, Token: by.Token, Port: target.Port}, exec)
		call := &peer.SessionCall{Run: run, Exec: exec, Port: target.Port, TokenName: by.Token}
		conn, err := f.Agents.Call(ctx, machine, peer.Call{Session: call})
		if err != nil {
			return nil, structs.Errorf(structs.CodeUnavailable, "cannot reach %s on machine %s: %v", run.Task, target.Machine, err)
		}
		return peer.SessionLink{Conn: conn}, nil
	}, nil
}

// hasProcess includes a task that is being stopped, which is often the one to look into.
func hasProcess(task *shard.Task) bool {
	state := task.Placement.Run.State
	return task.Placed() && !task.Parked() && (state == structs.TaskRunning || state == structs.TaskStopping)
}

func liveRun(id structs.JobID, index int, task *shard.Task) peer.TaskRun {
	return peer.TaskRun{
		Task: structs.TaskID{Entitlement: id.Entitlement, Job: id.Name, Index: index},
		Run:  structs.RunID{Placement: task.Placement.ID, Attempt: task.Placement.Run.Attempt},
	}
}

// chooseTask prefers, when none is chosen, the first task that is to stay and can be reached.
func (f *Frontend) chooseTask(id structs.JobID, job *shard.Job, chosen *int) (int, error) {
	switch {
	case chosen == nil:
	case !job.Has(*chosen):
		return 0, shard.NoTask(id, *chosen)
	case !hasProcess(job.Task(*chosen)):
		return 0, structs.Errorf(structs.CodeConflict, "task %d of %s is not running, and `twine job status` says why", *chosen, id)
	default:
		return *chosen, nil
	}

	for index, task := range job.Tasks() {
		if !hasProcess(task) {
			continue
		}
		if task.State() == structs.TaskRunning && f.unreachable(task.Placement.Machine) == nil {
			return index, nil
		}
		chosen = cmp.Or(chosen, &index)
	}
	if chosen == nil {
		return 0, structs.Errorf(structs.CodeConflict, "no task of %s is running, and `twine job status` says why", id)
	}
	return *chosen, nil
}

// findPort returns the number that the task listens on. On the machine's network only a port of its own is the task's.
func findPort(task structs.TaskID, spec *structs.TaskSpec, assigned []int, wanted string) (int, error) {
	number, err := strconv.ParseUint(wanted, 10, 16)
	numbered := err == nil && number > 0

	var numbers []int
	var choices []string
	for i, port := range spec.Ports {
		inner := cmp.Or(port.To, assigned[i])
		if port.Name == wanted || wanted == "" && len(spec.Ports) == 1 {
			return inner, nil
		}
		numbers, choices = append(numbers, inner), append(choices, fmt.Sprintf("%s (%d)", port.Name, inner))
	}

	switch list := strings.Join(choices, ", "); {
	case numbered && (spec.Bridged() || slices.Contains(numbers, int(number))):
		return int(number), nil
	case len(choices) == 0:
		return 0, structs.Errorf(structs.CodeNotFound, `%s has no port: give its job one, such as port "http" {}`, task)
	case wanted == "":
		return 0, structs.Errorf(structs.CodeInvalid, "%s has several ports, so name one: %s", task, list)
	default:
		return 0, structs.Errorf(structs.CodeNotFound, "%s has no port %.64q; it has %s", task, wanted, list)
	}
}

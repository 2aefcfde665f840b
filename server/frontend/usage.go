package frontend

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

const (
	// maxUsageMachines bounds the connections that one request for usage opens.
	maxUsageMachines = 1000
	// usageTimeout bounds the wait for one machine, so that the others' figures come before the client gives up.
	usageTimeout = 8 * time.Second
)

// measured is the runs of one machine, and where each is in the answer.
type measured struct {
	runs []peer.TaskRun
	rows []int
}

// JobUsage asks the machines of a job's running tasks what those use. Nothing is stored.
func (f *Frontend) JobUsage(ctx context.Context, id structs.JobID, indexes []int) (structs.JobUsage, error) {
	usage := structs.JobUsage{Name: id.Name, Entitlement: id.Entitlement}
	_, job, err := f.job(id)
	if err != nil {
		return usage, err
	}
	chosen := map[int]bool{}
	for _, index := range indexes {
		if chosen[index] = true; !job.Has(index) {
			return usage, shard.NoTask(id, index)
		}
	}

	machines := map[string]measured{}
	for index, task := range job.Tasks() {
		if !hasProcess(task) || len(chosen) > 0 && !chosen[index] {
			continue
		}
		run, machine := liveRun(id, index, task), task.Placement.Machine
		machines[machine] = measured{runs: append(machines[machine].runs, run), rows: append(machines[machine].rows, len(usage.Tasks))}
		usage.Tasks = append(usage.Tasks, structs.TaskUsage{
			Index: index, Run: run.Run, Machine: f.machineName(machine), Resources: job.SpecOf(task).Resources,
		})
	}
	if len(machines) > maxUsageMachines {
		return usage, structs.Errorf(structs.CodeTooLarge,
			"the tasks are on %d machines, and one request reads at most %d: choose tasks with -index", len(machines), maxUsageMachines)
	}

	var asking sync.WaitGroup
	for machine, on := range machines {
		asking.Go(func() {
			used, err := f.measure(ctx, machine, on.runs)
			for i, row := range on.rows {
				if task := &usage.Tasks[row]; err != nil {
					task.Problem = fmt.Sprintf("cannot measure on machine %s: %v", task.Machine, err)
				} else if task.Used = used[i]; task.Used == nil {
					task.Problem = "it is not running"
				}
			}
		})
	}
	asking.Wait()

	usage.Time = time.Now().UTC()
	return usage, ctx.Err()
}

func (f *Frontend) measure(ctx context.Context, machine string, runs []peer.TaskRun) ([]*structs.Usage, error) {
	if err := f.unreachable(machine); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, usageTimeout)
	defer cancel()

	conn, err := f.Agents.Call(ctx, machine, peer.Call{Usage: &peer.UsageCall{Runs: runs}})
	if err != nil {
		return nil, err
	}

	var result peer.UsageResult
	switch err := conn.Receive(&result, usageTimeout); {
	case result.Problem != "":
		return nil, errors.New(result.Problem)
	case err != nil || len(result.Used) != len(runs):
		return nil, errors.New("its agent gave no figures")
	}
	return result.Used, nil
}

//go:build chaos

package chaos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const (
	convergeWithin = 5 * time.Minute
	// restFor is how long the processes must then stay as they are.
	restFor = 5 * time.Second
)

// converge waits, with no write and no operator, until the cluster is whole and the machines run exactly what it says.
func (r *run) converge() {
	r.cluster.AwaitWithin(convergeWithin, "the cluster has converged", func() error {
		r.nemesis.tend()

		before, err := r.settledProcesses()
		if err = cmp.Or(err, r.checkServers(), r.checkMachines()); err != nil {
			return err
		}
		r.nemesis.wait(restFor)
		after, err := r.settledProcesses()
		return cmp.Or(err, harness.Expect(slices.Equal(before, after), "the processes were %v, and then %v", before, after))
	})
}

// current turns a stale answer into a complaint.
func current[V any](value V, meta api.Meta, err error) (V, error) {
	return value, cmp.Or(err, harness.Expect(!meta.Stale, "the answer is stale"))
}

func (r *run) checkServers() error {
	ctx, client := r.t.Context(), r.cluster.Client()

	servers, err := current(client.Servers(ctx, api.ReadOptions{}))
	if err != nil || len(servers) != len(r.cluster.Servers) || slices.ContainsFunc(servers, func(s structs.Server) bool { return !s.Up }) {
		return cmp.Or(err, fmt.Errorf("the servers are %+v", servers))
	}

	all, err := current(client.Shards(ctx, api.ReadOptions{}))
	var held []string
	for _, shard := range all {
		if held = append(held, shard.Entitlements...); shard.Leader == "" || len(shard.Migrations) > 0 || len(shard.Servers) != shard.Replicas {
			return fmt.Errorf("a shard is %+v", shard)
		}
	}
	slices.Sort(held)
	return cmp.Or(err, harness.Expect(slices.Equal(held, entitlements), "the shards hold %v", held))
}

func (r *run) checkMachines() error {
	machines, err := current(r.cluster.Client().Machines(r.t.Context(), structs.MachineQuery{}, api.ReadOptions{}))
	held := map[string]int{}
	for _, machine := range machines {
		if machine.State != structs.MachineReady || machine.Next != "" {
			return fmt.Errorf("a machine is %+v", machine)
		}
		if held[machine.Entitlement]++; machine.Entitlement != "" && held[machine.Entitlement] > machineQuota {
			return fmt.Errorf("%s holds more machines than its quota: %+v", machine.Entitlement, machines)
		}
	}
	return cmp.Or(err, harness.Expect(len(machines) == len(r.cluster.Agents), "the machines are %+v", machines))
}

// settledProcesses returns the tasks' processes, if they are one for each task: where its status says, and of the newest spec.
func (r *run) settledProcesses() ([]harness.Process, error) {
	var wanted []string
	for _, id := range r.jobs {
		status, err := current(r.cluster.Client().JobStatus(r.t.Context(), id, api.ReadOptions{}))
		if err != nil {
			return nil, err
		}
		if status.Rollout.State != structs.RolloutComplete || status.Healthy != status.Count || status.Updated != status.Count {
			text, _ := json.Marshal(status)
			return nil, fmt.Errorf("job %s is %s", id, text)
		}

		for _, task := range status.Tasks {
			wanted = append(wanted, fmt.Sprintln(task.Machine, task.PID, id, task.Index, task.FencingNumber, status.Spec.Env["VALUE"]))
		}
	}

	var found []string
	var processes []harness.Process
	for _, agent := range r.cluster.Agents {
		for _, process := range agent.Tasks() {
			job := process.Getenv("TWINE_ENTITLEMENT") + "/" + process.Getenv("TWINE_JOB")
			found = append(found, fmt.Sprintln(agent.Name, process.PID, job,
				process.Getenv("TWINE_TASK_INDEX"), process.Getenv("TWINE_FENCING_NUMBER"), process.Getenv("VALUE")))
			processes = append(processes, process)
		}

		// A child may have outlived its run.
		for _, process := range agent.TaskProcesses() {
			fence := process.Getenv("TWINE_FENCING_NUMBER")
			if fence != "" && !slices.ContainsFunc(processes, func(p harness.Process) bool { return p.Getenv("TWINE_FENCING_NUMBER") == fence }) {
				return nil, fmt.Errorf("process %d on %s is of the run %s, which has ended", process.PID, agent.Name, fence)
			}
		}
	}

	slices.Sort(wanted)
	slices.Sort(found)
	return processes, harness.Expect(slices.Equal(wanted, found), "the statuses name\n%v\nand the machines run\n%v", wanted, found)
}

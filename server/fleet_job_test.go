package server_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

func fleetJob(name string, cpu structs.CPU) structs.Job {
	job := service(name, 0)
	job.Type, job.Scope, job.Count = structs.JobSystem, structs.ScopeFleet, nil
	job.Resources.CPU, job.Update.MinHealthy = cpu, new(structs.Duration(0))
	job.Disruption.MaxUnavailable = structs.Budget{Percent: 25}
	return job
}

func submit(t *testing.T, client *api.Client, job structs.Job) structs.JobChange {
	t.Helper()
	return must(client.SubmitJobs(t.Context(), jobsOf(job), api.WriteOptions{}))(t).Jobs[0]
}

func awaitJob(t *testing.T, client *api.Client, name, what string, holds func(structs.JobStatus) bool) {
	t.Helper()
	eventually(t, name+" "+what, func() bool {
		status, _, err := client.JobStatus(t.Context(), jobID(name), api.ReadOptions{})
		return err == nil && holds(status)
	})
}

func TestAFleetJobIsAnOrdinaryJobOnEveryMachine(t *testing.T) {
	const machines = 12
	c := newCluster(t, 3, allowSimulated)
	if _, err := c.simulate(machines); err != nil {
		t.Fatal(err)
	}
	client, monitor := c.client(1), fleetJob("monitor", structs.Core/10)

	if plan := must(client.PlanJobs(t.Context(), jobsOf(monitor), api.WriteOptions{}))(t).Jobs[0]; plan.Start != machines {
		t.Errorf("the plan is %+v", plan)
	}
	if status := awaitRollout(t, client, submit(t, client, monitor)); status.Healthy != machines {
		t.Errorf("%d tasks are healthy", status.Healthy)
	}
	for _, machine := range must(client.AllMachines(t.Context(), structs.MachineQuery{}))(t) {
		if machine.Entitlement != "" || machine.TaskCount != 1 || machine.Reserved.CPU != structs.Core/10 {
			t.Errorf("a machine is %+v", machine)
		}
	}

	submit(t, client, service("a", 1))
	submit(t, client, service("z", 1))
	var names []string
	for _, job := range must(client.AllJobs(t.Context(), ""))(t) {
		names = append(names, job.Name)
	}
	if !slices.Equal(names, []string{"a", "monitor", "z"}) {
		t.Errorf("the jobs are %v", names)
	}

	for _, job := range []structs.Job{service("monitor", 1), fleetJob("a", structs.Core/10)} {
		_, planned := client.PlanJobs(t.Context(), jobsOf(job), api.WriteOptions{})
		_, submitted := client.SubmitJobs(t.Context(), jobsOf(job), api.WriteOptions{})
		for _, err := range []error{planned, submitted} {
			if structs.CodeOf(err) != structs.CodeConflict || !strings.Contains(err.Error(), "delete it first") {
				t.Errorf("a change of the scope of %s gave %v", job.Name, err)
			}
		}
	}

	_ = c.servers[0].Close()
	monitor.Command, monitor.Require = []string{"watch"}, []string{"datacenter == 'dc1'"}
	if status := awaitRollout(t, client, submit(t, client, monitor)); status.Updated != machines/2 || status.Placed != machines/2 {
		t.Errorf("after the update, the job is %+v", status)
	}
	awaitRollout(t, client, must(client.RestartJob(t.Context(), jobID("monitor"), structs.RestartJobRequest{}, api.WriteOptions{}))(t))

	// A delete that is sent again gets its first answer, though the job has gone.
	once := api.WriteOptions{IdempotencyKey: "once"}
	first := must(client.DeleteJob(t.Context(), jobID("monitor"), once))(t)
	eventually(t, "the job is gone", func() bool {
		_, _, err := client.JobStatus(t.Context(), jobID("monitor"), api.ReadOptions{})
		return structs.CodeOf(err) == structs.CodeNotFound
	})
	if again := must(client.DeleteJob(t.Context(), jobID("monitor"), once))(t); again.Revision != first.Revision {
		t.Errorf("the delete gave %+v, and then %+v", first, again)
	}
	awaitRollout(t, client, submit(t, client, service("monitor", 1)))
}

func TestFleetJobsComeOffWhatMachinesOffer(t *testing.T) {
	c := newCluster(t, 1, allowSimulated)
	client := c.client(0)
	monitor, web := fleetJob("monitor", structs.Core/2), service("web", 4)
	web.Resources.CPU = structs.Core / 2

	if _, err := c.simulate(2); err != nil {
		t.Fatal(err)
	}
	awaitRollout(t, client, submit(t, client, monitor))
	eventually(t, "free machines offer half", func() bool {
		return must(client.PlanJobs(t.Context(), jobsOf(web), api.WriteOptions{}))(t).Jobs[0].Start == 2
	})
	submit(t, client, web)
	awaitJob(t, client, "web", "has half of each machine", func(s structs.JobStatus) bool {
		return s.Healthy == 2 && s.Pending == 2 && strings.Contains(s.Waiting, "cpu")
	})

	awaitRollout(t, client, must(client.StopJob(t.Context(), jobID("monitor"), api.WriteOptions{}))(t))
	awaitJob(t, client, "web", "fills the machines", func(s structs.JobStatus) bool { return s.Healthy == 4 })

	if status := awaitRollout(t, client, submit(t, client, monitor)); status.Healthy != 2 {
		t.Errorf("%d tasks run on the full machines", status.Healthy)
	}
	eventually(t, "a full machine is flagged", func() bool {
		machine, _, _ := client.MachineStatus(t.Context(), "sim-000000", api.ReadOptions{})
		return len(machine.Tasks) == 3 && strings.Contains(strings.Join(machine.Warnings, ""), "offers less cpu")
	})

	// Tasks that wait do not get to a new machine before the fleet job.
	must(client.ScaleJob(t.Context(), jobID("web"), structs.ScaleJobRequest{Count: new(6)}, api.WriteOptions{}))(t)
	c.joinMachine("new").connect(c.host(0))
	awaitJob(t, client, "monitor", "is on the new machine", func(s structs.JobStatus) bool { return s.Placed == 3 })
	awaitJob(t, client, "web", "has half of it", func(s structs.JobStatus) bool { return s.Placed == 5 && s.Pending == 1 })
}

// awaitFleetTask returns the machine's one fleet task, once that is or is not to stop.
func (m *machine) awaitFleetTask(stop bool) peer.Assignment {
	m.t.Helper()
	return m.await(func(got peer.ServerMessage) bool {
		return got.FleetDesired != nil && len(got.FleetDesired.Assignments) == 1 && got.FleetDesired.Assignments[0].Stop == stop
	}).FleetDesired.Assignments[0]
}

func TestAFleetJobsUpdateKeepsItsBudgetAndPassesOverAStoppedAgent(t *testing.T) {
	c := newCluster(t, 1)
	client, monitor := c.client(0), fleetJob("monitor", structs.Core/10)
	monitor.Disruption.MaxUnavailable = structs.Budget{Number: 1}
	created := submit(t, client, monitor)

	var machines []*machine
	for _, name := range []string{"a", "b", "c"} {
		m := c.joinMachine(name)
		m.connect(c.host(0))
		task := m.awaitFleetTask(false)
		m.send(peer.AgentMessage{Reports: &peer.Reports{Machine: m.hello.Machine, Fleet: true, Reports: []peer.Report{{
			Task: task.Task, Run: structs.RunID{Placement: task.Placement}, Sequence: 1, State: structs.TaskRunning, Healthy: true,
		}}}})
		m.await(func(got peer.ServerMessage) bool { return got.Acks != nil && got.Acks.Fleet })
		machines = append(machines, m)
	}
	awaitRollout(t, client, created)

	machines[0].send(peer.AgentMessage{Goodbye: &peer.Goodbye{Machine: machines[0].hello.Machine}})
	awaitJob(t, client, "monitor", "knows of the stopped agent", func(s structs.JobStatus) bool {
		return strings.Contains(s.Tasks[0].Reason, "is stopped")
	})

	monitor.Command = []string{"watch"}
	submit(t, client, monitor)
	machines[1].awaitFleetTask(true)

	status := must(client.JobStatusWithAllTasks(t.Context(), jobID("monitor")))(t)
	if status.Healthy != 2 || status.Tasks[2].Operation.BlockedBy == "" {
		t.Errorf("during the update, the job is %+v", status)
	}
}

func TestAnEntitlementWithAFleetJobIsNotDeleted(t *testing.T) {
	client := newCluster(t, 1).client(0)
	monitor := fleetJob("monitor", structs.Core)
	monitor.Entitlement = "ops"

	if _, err := client.SubmitJobs(t.Context(), jobsOf(monitor), api.WriteOptions{}); structs.CodeOf(err) != structs.CodeNotFound {
		t.Errorf("a job of no entitlement gave %v", err)
	}
	request := structs.ApplyEntitlementsRequest{Entitlements: []structs.Entitlement{{Name: "ops"}}}
	must(client.ApplyEntitlements(t.Context(), request, api.WriteOptions{}))(t)
	submit(t, client, monitor)

	err := client.DeleteEntitlement(t.Context(), "ops", api.WriteOptions{})
	if err == nil || !strings.Contains(err.Error(), "jobs (monitor)") {
		t.Errorf("the delete gave %v", err)
	}
	if status, _, _ := client.EntitlementStatus(t.Context(), "ops", api.ReadOptions{}); status.Jobs != 1 {
		t.Errorf("the entitlement is %+v", status)
	}

	must(client.DeleteJob(t.Context(), monitor.ID(), api.WriteOptions{}))(t)
	eventually(t, "the entitlement is deleted", func() bool { return client.DeleteEntitlement(t.Context(), "ops", api.WriteOptions{}) == nil })
}

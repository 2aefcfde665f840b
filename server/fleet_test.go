package server_test

import (
	"context"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/command/sim/fleet"
	"github.com/twine/twine/server"
	"github.com/twine/twine/structs"
)

func allowSimulated(config *server.Config) { config.AllowSimulated = true }

// simulate runs a fleet until it is stopped. It returns once the fleet has joined, or with why it ended.
func (c *cluster) simulate(machines int) (stop func(), err error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), 3*patience)
	joined, ended := make(chan struct{}, 100), make(chan error, 1)
	facts := structs.Facts{Capacity: structs.Resources{CPU: structs.Core, Memory: structs.GiB}}

	go func() {
		defer close(ended)
		ended <- fleet.Run(ctx, fleet.Config{
			Shape:   fleet.Shape{Prefix: "sim", Machines: machines, Facts: facts, Regions: 1, Datacenters: 2, MSBs: 3},
			Streams: 1 + machines/peer.MaxSimulated, Join: []string{c.host(0)}, Token: c.token("agent.token"),
			Joined: func(string) { joined <- struct{}{} }, Logger: hclog.NewNullLogger(),
		})
	}()
	stop = func() {
		cancel()
		<-ended
	}
	c.t.Cleanup(stop)

	select {
	case <-joined:
	case err = <-ended:
	}
	return stop, err
}

func awaitRollout(t *testing.T, client *api.Client, change structs.JobChange) (status structs.JobStatus) {
	t.Helper()
	eventually(t, "the rollout completes", func() bool {
		status, _, _ = client.JobStatus(t.Context(), change.JobID, api.ReadOptions{Limit: 1})
		return status.Rollout.Revision == change.Revision && status.Rollout.State == structs.RolloutComplete
	})
	return status
}

func TestAFleetRunsJobsThroughAFailoverAndCanBeStartedAgain(t *testing.T) {
	c := newCluster(t, 3, allowSimulated)
	stop, err := c.simulate(peer.MaxSimulated + 100)
	if err != nil {
		t.Fatal(err)
	}

	client := c.client(1)
	changes := must(client.SubmitJobs(t.Context(), jobsOf(service("web", 2000)), api.WriteOptions{}))(t).Jobs
	if status := awaitRollout(t, client, changes[0]); status.Healthy != 2000 {
		t.Errorf("%d tasks are healthy", status.Healthy)
	}

	stop()
	if _, err := c.simulate(peer.MaxSimulated + 100); err != nil {
		t.Fatal(err)
	}
	_ = c.servers[0].Close()

	stopped := must(client.StopJob(t.Context(), jobID("web"), api.WriteOptions{}))(t)
	if status := awaitRollout(t, client, stopped); status.Placed != 0 {
		t.Errorf("%d tasks are left", status.Placed)
	}
	machines := must(client.AllMachines(t.Context(), structs.MachineQuery{}))(t)
	if len(machines) != peer.MaxSimulated+100 || !machines[0].Simulated || machines[1].Topology != "region1/dc2/msb1/row1/rack1" {
		t.Errorf("%d machines, starting with %+v", len(machines), machines[:2])
	}
}

func TestAFleetNeedsLeaveAndSpeaksOnlyForItsOwnMachines(t *testing.T) {
	t.Run("without the flag", func(t *testing.T) {
		c := newCluster(t, 1)
		if _, err := c.simulate(1); err == nil || !strings.Contains(err.Error(), "-allow-simulated") {
			t.Errorf("joining gave %v", err)
		}

		m := c.joinMachine("real")
		m.hello.SimulatedFleet = true
		m.connect(c.host(0))
		if refusal := m.awaitRefusal(); refusal.Code != structs.CodeForbidden {
			t.Errorf("a stream got %v", refusal)
		}
	})

	t.Run("with it", func(t *testing.T) {
		c := newCluster(t, 1, allowSimulated)
		if _, err := c.simulate(1); err != nil {
			t.Fatal(err)
		}

		m := c.joinMachine("real")
		m.hello.SimulatedFleet = true
		claim := func(name string) peer.AgentMessage {
			return peer.AgentMessage{Simulate: &peer.Simulate{Machines: []peer.SimulatedMachine{{Name: name, Facts: m.hello.Facts}}}}
		}
		report := peer.AgentMessage{Reports: &peer.Reports{Machine: peer.SimulatedID("sim-000000")}}

		for _, message := range []peer.AgentMessage{claim("real"), claim("sim-000000"), report} {
			m.connect(c.host(0))
			m.send(message)
			if refusal := m.awaitRefusal(); refusal.Code != structs.CodeConflict && refusal.Code != structs.CodeForbidden {
				t.Errorf("got %v", refusal)
			}
		}
	})
}

package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// Client returns the cluster's client, which has the admin's token.
func (c *Cluster) Client() *api.Client {
	c.t.Helper()

	if c.client == nil {
		c.client = c.NewClient()
	}
	return c.client
}

// NewClient returns another client, which tries these servers first.
func (c *Cluster) NewClient(first ...*Member) *api.Client {
	c.t.Helper()

	config, err := api.LoadConfig(c.Config)
	c.check(err)

	options := api.Options{Known: apiAddresses(first)}
	if c.network != nil {
		options.Proxy = c.network.proxy
	}
	client, err := api.NewClient(config, options)
	c.check(err)

	c.t.Cleanup(client.Close)
	return client
}

func apiAddresses(servers []*Member) []string {
	var addresses []string
	for _, server := range servers {
		addresses = append(addresses, api.Address(server.Address))
	}
	return addresses
}

// Dial points commands and the client at these servers, and has them forget any others that they know of.
func (c *Cluster) Dial(servers ...*Member) {
	c.t.Helper()

	config, err := api.LoadConfig(c.Config)
	c.check(err)
	config.Addresses = apiAddresses(servers)

	text, err := json.Marshal(config)
	c.check(err)
	c.WriteFile(c.Config, string(text))
	c.check(os.RemoveAll(filepath.Join(c.Home, ".cache")))
	c.client = nil
}

// fresh turns a read that may lack acknowledged writes into a complaint.
func fresh[V any](value V, meta api.Meta, err error) (V, error) {
	if err == nil && meta.Stale {
		err = structs.Errorf(structs.CodeUnavailable, "the answer is stale")
	}
	return value, err
}

// AwaitWhole waits until the Servers are the cluster's, all alive and voting, and every one of the Agents is ready.
func (c *Cluster) AwaitWhole() {
	c.t.Helper()

	c.Await("the servers have met", func() error {
		servers, err := fresh(c.Client().Servers(c.t.Context(), api.ReadOptions{}))
		if err != nil {
			return err
		}

		absent := func(member *Member) bool {
			return !slices.ContainsFunc(servers, func(s structs.Server) bool {
				return s.Name == member.Name && s.Address == member.Address && s.Up && s.Voter
			})
		}
		return Expect(len(servers) == len(c.Servers) && !slices.ContainsFunc(c.Servers, absent), "%+v", servers)
	})

	c.Await("every server votes in every shard", func() error {
		shards, err := fresh(c.Client().Shards(c.t.Context(), api.ReadOptions{}))
		short := slices.ContainsFunc(shards, func(s structs.Shard) bool { return len(s.Servers) < len(c.Servers) })
		return Expect(err == nil && !short, "%+v, %v", shards, err)
	})

	// The cluster may not have missed a member that has been restarted, so each must speak for itself.
	for _, server := range c.Servers {
		server.Says("server is ready")
	}
	for _, agent := range c.Agents {
		agent.Says("connected to the cluster")
		c.AwaitMachine(agent, structs.MachineReady)
	}
}

// AwaitMachine waits until the agent's machine is in the state.
func (c *Cluster) AwaitMachine(agent *Member, state structs.MachineState) structs.MachineStatus {
	c.t.Helper()

	var status structs.MachineStatus
	c.Await(fmt.Sprintf("%s is %s", agent.Name, state), func() (err error) {
		if status, err = fresh(c.Client().MachineStatus(c.t.Context(), agent.Name, api.ReadOptions{})); err != nil {
			return err
		}
		return Expect(status.State == state, "%+v", status.MachineSummary)
	})
	return status
}

// Leader returns the server that leads the shard of the default entitlement, and so schedules its jobs.
func (c *Cluster) Leader() *Member {
	c.t.Helper()

	var name string
	c.Await("the shard has a leader", func() error {
		shards, err := fresh(c.Client().Shards(c.t.Context(), api.ReadOptions{}))
		for _, shard := range shards {
			if err == nil && slices.Contains(shard.Entitlements, structs.DefaultEntitlement) {
				name = shard.Leader
			}
		}
		return Expect(name != "", "%+v, %v", shards, err)
	})
	return c.Member(name)
}

// RootLeader returns the server that leads the root group.
func (c *Cluster) RootLeader() *Member {
	c.t.Helper()

	var name string
	c.Await("root has a leader", func() error {
		servers, err := fresh(c.Client().Servers(c.t.Context(), api.ReadOptions{}))
		for _, server := range servers {
			if err == nil && server.Leader {
				name = server.Name
			}
		}
		return Expect(name != "", "%+v, %v", servers, err)
	})
	return c.Member(name)
}

// JobID reads "ENTITLEMENT/NAME", or the name of a job of the default entitlement.
func JobID(name string) structs.JobID {
	if entitlement, job, qualified := strings.Cut(name, "/"); qualified {
		return structs.JobID{Entitlement: entitlement, Name: job}
	}
	return structs.JobID{Entitlement: structs.DefaultEntitlement, Name: name}
}

// Job returns the status of a job, once a leader can vouch for it.
func (c *Cluster) Job(name string) structs.JobStatus {
	c.t.Helper()
	return c.AwaitJob(name, "can be read", func(structs.JobStatus) bool { return true })
}

// AwaitJob waits until the job's status meets the condition, and returns it.
func (c *Cluster) AwaitJob(name, what string, condition func(structs.JobStatus) bool) structs.JobStatus {
	c.t.Helper()

	var status structs.JobStatus
	c.Await("job "+name+" "+what, func() (err error) {
		options := api.ReadOptions{Limit: structs.MaxPageLimit}
		status, err = fresh(c.Client().JobStatus(c.t.Context(), JobID(name), options))
		if err != nil || condition(status) {
			return err
		}

		text, _ := json.Marshal(status)
		return fmt.Errorf("its status is %s", text)
	})
	return status
}

// Events returns the events that are kept and match the query.
func (c *Cluster) Events(query structs.EventQuery) []structs.Event {
	c.t.Helper()

	var events []structs.Event
	for event, err := range c.Client().Events(c.t.Context(), query) {
		c.check(err)
		events = append(events, event)
	}
	return events
}

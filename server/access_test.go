package server_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/structs"
)

func TestOnlyAnAPITokenOpensTheAPI(t *testing.T) {
	c := newCluster(t, 1)
	tokens := []string{"twine_api_guess", "guess"}
	for _, file := range []string{"server.token", "agent.token"} {
		tokens = append(tokens, strings.TrimSpace(must(c.token(file)())(t)))
	}

	for _, token := range tokens {
		if status := c.get("/v1/jobs", token); status != 401 {
			t.Errorf("%.12s... got status %d", token, status)
		}
	}
	if status := c.get("/v1/jobs", c.admin().Token); status != 200 {
		t.Errorf("the admin token got status %d", status)
	}
}

func TestAJoinTokenGrantsOnlyItsOwnRole(t *testing.T) {
	c := newCluster(t, 1)
	agentToken := must(c.token("agent.token")())(t)
	pin := must(peer.ParseJoinToken(agentToken))(t).Pin

	for name, token := range map[string]string{
		"an agent's":           agentToken,
		"an agent's rewritten": strings.Replace(agentToken, "twine_agent_", "twine_server_", 1),
		"a made-up one":        peer.NewJoinToken(peer.RoleServer, pin).String(),
	} {
		_, err := peer.Enroll(t.Context(), peer.EnrollConfig{
			Role: peer.RoleServer, Hosts: []string{c.host(0)}, Token: func() (string, error) { return token, nil },
			Request: peer.JoinRequest{Name: "other", Address: "127.0.0.2", FeatureLevel: 1},
		})
		if err == nil {
			t.Errorf("%s token made a server", name)
		}
	}
}

func TestAnAgentSpeaksOnlyForItsOwnMachine(t *testing.T) {
	c := newCluster(t, 1)
	victim := c.joinMachine("victim")
	victim.connect(c.host(0))
	must(c.client(0).SubmitJobs(t.Context(), jobsOf(service("web", 1)), api.WriteOptions{}))(t)
	assignment := victim.awaitTasks(1).Assignments[0]

	other := c.joinMachine("other")
	for _, message := range []peer.AgentMessage{
		{Reports: &peer.Reports{Machine: victim.hello.Machine}},
		{Goodbye: &peer.Goodbye{Machine: victim.hello.Machine}},
	} {
		other.connect(c.host(0))
		other.awaitTasks(0)
		other.send(message)
		if refusal := other.awaitRefusal(); refusal.Code != structs.CodeForbidden {
			t.Errorf("got %v", refusal)
		}
	}

	// Reports are taken only from a machine that the shard holds.
	other.connect(c.host(0))
	must(c.client(0).ScaleJob(t.Context(), jobID("web"), structs.ScaleJobRequest{Count: new(2)}, api.WriteOptions{}))(t)
	other.awaitTasks(1)
	other.report(assignment)
	if status := must(c.client(0).JobStatusWithAllTasks(t.Context(), jobID("web")))(t); status.Running != 0 {
		t.Error("a report on another machine's task was taken")
	}
	victim.report(assignment)
	if status := must(c.client(0).JobStatusWithAllTasks(t.Context(), jobID("web")))(t); status.Running != 1 {
		t.Error("an acknowledged report is not in the state")
	}

	other.hello = victim.hello
	other.connect(c.host(0))
	if refusal := other.awaitRefusal(); refusal.Code != structs.CodeForbidden {
		t.Errorf("a hello as another machine got %v", refusal)
	}
	if _, err := other.dial(c.host(0), peer.ProtocolRPC); err == nil {
		t.Error("an agent may call as a server")
	}
}

func TestANameIsTakenOverOnlyFromItsAddressAndTheOldAgentIsDismissed(t *testing.T) {
	c := newCluster(t, 1)
	old := c.joinMachine("web1")
	old.connect(c.host(0))
	must(c.client(0).SubmitJobs(t.Context(), jobsOf(service("web", 1)), api.WriteOptions{}))(t)
	before := old.awaitTasks(1)

	_ = old.conn.Close()
	eventually(t, "the machine is down", func() bool {
		return must(c.client(0).AllMachines(t.Context(), structs.MachineQuery{}))(t)[0].State == structs.MachineDown
	})
	if _, err := c.tryJoin("web1", old.hello.Address, peertest.Address(), 2*time.Second); err == nil {
		t.Fatal("a namesake took the machine by claiming its address")
	}

	reinstalled := must(c.tryJoin("web1", old.hello.Address, netip.MustParseAddr(old.hello.Address), patience))(t)
	reinstalled.connect(c.host(0))
	reinstalled.awaitTasks(1)

	old.connect(c.host(0))
	if dismissal := old.awaitTasks(0); dismissal.Stamp.Compare(before.Stamp) <= 0 || old.awaitRefusal().Code != structs.CodeForbidden {
		t.Errorf("the old agent was sent %+v", dismissal)
	}
}

func TestAStreamOutlivesAnElectionAndSendsEachSpecOnce(t *testing.T) {
	c := newCluster(t, 3)
	m := c.joinMachine("m")
	m.connect(c.host(2))

	must(c.client(1).SubmitJobs(t.Context(), jobsOf(service("web", 1)), api.WriteOptions{}))(t)
	first := m.awaitTasks(1)
	_ = c.servers[0].Close()

	must(c.client(1).ScaleJob(t.Context(), jobID("web"), structs.ScaleJobRequest{Count: new(2)}, api.WriteOptions{}))(t)
	second := m.awaitTasks(2)
	if second.Stamp.Compare(first.Stamp) <= 0 || len(first.Specs) != 1 || len(second.Specs) != 0 {
		t.Errorf("first %+v, then %+v", first, second)
	}
}

func TestNoFrameHoldsMoreSpecsThanCouldFitAtTheirLargest(t *testing.T) {
	c := newCluster(t, 1)
	var jobs []structs.Job
	for i := range 150 {
		job := service(fmt.Sprint("job", i), 1)
		job.Command, job.Resources = []string{job.Name}, structs.TaskResources{CPU: 1, Memory: structs.MinMemory}
		jobs = append(jobs, job)
	}
	must(c.client(0).SubmitJobs(t.Context(), structs.SubmitJobsRequest{Jobs: jobs}, api.WriteOptions{}))(t)

	m, specs := c.joinMachine("m"), 0
	m.connect(c.host(0))
	m.await(func(message peer.ServerMessage) bool {
		inFrame := len(message.Specs)
		if message.Desired != nil {
			inFrame = len(message.Desired.Specs)
		}
		if specs += inFrame; inFrame*int(structs.MaxJobBytes) > peer.MaxServerFrameBytes {
			t.Errorf("a frame has %d specs", inFrame)
		}
		return specs == len(jobs)
	})
}

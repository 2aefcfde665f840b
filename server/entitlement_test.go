package server_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// teams is a cluster with simulated machines of one core and 1GiB, dealt out over six MSBs. Four tasks fill one.
type teams struct {
	*cluster
	client *api.Client
}

func newTeams(t *testing.T, servers, machines int) *teams {
	c := newCluster(t, servers, allowSimulated)
	if _, err := c.simulate(machines); err != nil {
		t.Fatal(err)
	}

	client := c.client(servers - 1)
	eventually(t, "all machines are listed", func() bool {
		return len(must(client.AllMachines(t.Context(), structs.MachineQuery{}))(t)) == machines
	})
	return &teams{cluster: c, client: client}
}

func ofMachines(name string, count int) structs.Entitlement {
	return structs.Entitlement{Name: name, Quotas: []structs.Quota{{Machines: &count}}}
}

func ofCPU(name, parent string, cpu structs.CPU) structs.Entitlement {
	return structs.Entitlement{Name: name, Parent: parent, Quotas: []structs.Quota{{CPU: &cpu}}}
}

func request(specs ...structs.Entitlement) structs.ApplyEntitlementsRequest {
	return structs.ApplyEntitlementsRequest{Entitlements: specs}
}

func (c *teams) apply(request structs.ApplyEntitlementsRequest) structs.ApplyEntitlementsResponse {
	c.t.Helper()
	return must(c.client.ApplyEntitlements(c.t.Context(), request, api.WriteOptions{}))(c.t)
}

func (c *teams) refuse(request structs.ApplyEntitlementsRequest, field string, texts ...string) {
	c.t.Helper()
	_, err := c.client.ApplyEntitlements(c.t.Context(), request, api.WriteOptions{})
	c.wantConflict(err, field, texts...)
}

func (c *teams) wantConflict(err error, field string, texts ...string) {
	c.t.Helper()
	if structs.CodeOf(err) != structs.CodeConflict || structs.AsError(err).Field != field ||
		slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(err.Error(), text) }) {
		c.t.Fatalf("got %#v, want a conflict about %q with %q", structs.AsError(err), field, texts)
	}
}

func (c *teams) run(entitlement, name string, count int) structs.JobChange {
	c.t.Helper()
	job := service(name, count)
	job.Entitlement = entitlement
	return must(c.client.SubmitJobs(c.t.Context(), jobsOf(job), api.WriteOptions{}))(c.t).Jobs[0]
}

func (c *teams) status(name string) structs.EntitlementStatus {
	c.t.Helper()
	status, _, err := c.client.EntitlementStatus(c.t.Context(), name, api.ReadOptions{})
	return must(status, err)(c.t)
}

func (c *teams) await(name, what string, holds func(structs.EntitlementStatus) bool) (status structs.EntitlementStatus) {
	c.t.Helper()
	eventually(c.t, what, func() bool {
		status = c.status(name)
		return holds(status)
	})
	return status
}

func (c *teams) delete(name string) error {
	return c.client.DeleteEntitlement(c.t.Context(), name, api.WriteOptions{})
}

func TestAnEntitlementIsUsableAtOnceAndShowsHowItStands(t *testing.T) {
	c := newTeams(t, 3, 6)
	applied := c.apply(request(ofMachines("search", 2), ofMachines("ads", 4)))
	if got := fmt.Sprint(applied.Entitlements, applied.Warnings); got != "[{search created} {ads created}] []" {
		t.Errorf("applied %s", got)
	}

	c.run("search", "web", 10)
	status := c.await("search", "the quota is full", func(s structs.EntitlementStatus) bool { return s.Used.Tasks == 8 })
	if status.Held.Machines != 2 || status.Held.RRU != 2*structs.WholeRRU || status.Loans.Machines != 0 || status.Jobs != 1 ||
		status.Waiting.Tasks != 2 || status.Waiting.Memory != 512*structs.MiB || status.Quotas[0].Held != status.Held {
		t.Errorf("status is %+v", status)
	}

	worst := structs.DomainLoss{Level: "region", Domain: "region1", Machines: 2, Tasks: 8, Shortfall: "2 machines anywhere, by 2 machines"}
	unrelated := func(loss structs.DomainLoss) bool { return loss.Machines == 0 }
	if status.Losses[0] != worst || slices.ContainsFunc(status.Losses, unrelated) {
		t.Errorf("with every machine promised, the losses are %+v", status.Losses)
	}

	page, meta, err := c.client.Entitlements(t.Context(), api.ReadOptions{Limit: 2})
	if all := must(c.client.AllEntitlements(t.Context()))(t); err != nil || len(page) != 2 || meta.NextPage == "" ||
		len(all) != 3 || all[2].Used != status.Used {
		t.Errorf("listed %+v, and a page of %d: %v", all, len(page), err)
	}

	if warnings := c.run("ads", "web", 1).Warnings; !strings.Contains(fmt.Sprint(warnings), "search/web") {
		t.Errorf("a namesake gave the warnings %q", warnings)
	}
}

func TestPromisesThatCannotBeKeptNeedConfirming(t *testing.T) {
	c := newTeams(t, 1, 6)
	c.apply(request(ofMachines("search", 4)))

	greedy := request(ofCPU("small", "default", structs.Core), ofMachines("tall", 2))
	c.refuse(greedy, structs.ConfirmOverbook, "tall is short by 1 machine")
	if all := must(c.client.AllEntitlements(t.Context()))(t); len(all) != 2 {
		t.Errorf("a refusal left %+v", all)
	}

	safe := ofMachines("search", 6)
	safe.Buffer = structs.BufferMSB
	c.refuse(request(safe), structs.ConfirmOverbook, "without msb region1/dc1/msb1, search would be short by 1 machine")

	greedy.Overbook = true
	if warnings := fmt.Sprint(c.apply(greedy).Warnings, c.status("tall").Warnings); strings.Count(warnings, "tall is short") != 2 {
		t.Errorf("overbooking warned %s", warnings)
	}

	c.apply(request(ofMachines("tall", 2)))
	c.apply(request(ofMachines("search", 3)))
	if warnings := c.status("tall").Warnings; len(warnings) > 0 {
		t.Errorf("it can be kept now, yet: %q", warnings)
	}
}

func TestConcurrentAppliesCannotPromiseAMachineTwice(t *testing.T) {
	c := newTeams(t, 1, 4)

	var running sync.WaitGroup
	codes := make([]structs.Code, 10)
	for i := range codes {
		running.Go(func() {
			_, err := c.client.ApplyEntitlements(t.Context(), request(ofMachines(fmt.Sprint("team", i), 1)), api.WriteOptions{})
			codes[i] = structs.CodeOf(err)
		})
	}
	running.Wait()

	slices.Sort(codes)
	if want := append(make([]structs.Code, 4), slices.Repeat([]structs.Code{structs.CodeConflict}, 6)...); !slices.Equal(codes, want) {
		t.Errorf("the answers were %q", codes)
	}
}

func TestTeamsOfASmallClusterShareAMachine(t *testing.T) {
	c := newTeams(t, 1, 1)
	const share = structs.Core / 5

	c.refuse(request(ofCPU("a", "", share), ofCPU("b", "", share)), structs.ConfirmOverbook, `parent = "default"`)
	c.apply(request(ofCPU("a", "default", share), ofCPU("b", "default", share)))
	c.run("a", "one", 3)
	c.run("b", "two", 1)

	parent := c.await("default", "both run", func(s structs.EntitlementStatus) bool { return s.Used.Tasks == 3 })
	if *parent.Promised[0].CPU != 2*share || parent.Quotas[0].Used.Tasks != 3 || parent.Held.Machines != 1 ||
		parent.Jobs != 2 || parent.Waiting.Tasks != 1 || !slices.Equal(parent.Children, []string{"a", "b"}) {
		t.Errorf("the parent has %+v", parent)
	}
	if child := c.status("a"); child.Held.Machines != 0 || child.Quotas[0].Used.CPU != share || child.Losses[0].Tasks != 2 {
		t.Errorf("a child has %+v", child)
	}
}

func TestAShrinkThatStopsTasksNeedsConfirming(t *testing.T) {
	c := newTeams(t, 1, 6)
	c.apply(request(ofMachines("search", 4)))
	awaitRollout(t, c.client, c.run("search", "web", 16))

	smaller := request(ofMachines("search", 3))
	c.refuse(smaller, structs.ConfirmShrink, "4 tasks", "search/web", "by force after recall_deadline")
	if status := c.status("search"); *status.Promised[0].Machines != 4 {
		t.Errorf("a refusal left %+v", status)
	}

	smaller.Shrink = true
	if warnings := c.apply(smaller).Warnings; !strings.Contains(fmt.Sprint(warnings), "search/web") {
		t.Errorf("shrinking warned %q", warnings)
	}
	c.apply(request(ofMachines("search", 5)))
}

func TestAnEntitlementIsDeletedOnlyWhenEmptyAndGivesItsMachinesBack(t *testing.T) {
	c := newTeams(t, 1, 2)
	c.apply(request(ofMachines("search", 2), ofCPU("index", "search", structs.Core)))
	job := c.run("index", "web", 2)
	awaitRollout(t, c.client, job)

	c.wantConflict(c.delete("default"), "", "cannot be deleted")
	c.wantConflict(c.delete("search"), "", "children", "index")
	c.wantConflict(c.delete("index"), "", "jobs", "web")

	must(c.client.DeleteJob(t.Context(), job.JobID, api.WriteOptions{}))(t)
	c.await("index", "the job has gone", func(s structs.EntitlementStatus) bool { return s.Jobs == 0 })
	for _, name := range []string{"index", "search"} {
		eventually(t, name+" is deleted", func() bool { return structs.CodeOf(c.delete(name)) == structs.CodeNotFound })
	}
	if machines := must(c.client.AllMachines(t.Context(), structs.MachineQuery{}))(t); machines[0].Entitlement+machines[1].Entitlement != "" {
		t.Errorf("the machines are %+v", machines)
	}

	c.apply(request(ofMachines("search", 1)))
	awaitRollout(t, c.client, c.run("search", "again", 1))
}

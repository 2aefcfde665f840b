package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func wantTexts(t *testing.T, got any, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(got), text) {
			t.Errorf("no %q in %v", text, got)
		}
	}
}

func TestADryRunAnswersAsTheApplyDoesAndChangesNothing(t *testing.T) {
	c := newTeams(t, 1, 6)
	c.apply(request(ofMachines("search", 2), ofMachines("same", 1)))
	awaitRollout(t, c.client, c.run("search", "web", 1))

	lost := structs.Entitlement{Name: "lost", Datacenters: []string{"dc1", "dc9", "region1/dc1", "mars/dc1"}}
	lost.Quotas = []structs.Quota{{Region: "mars", Type: "gen9", Machines: new(0)}}
	change := request(structs.Entitlement{Name: "search", Policy: "pack"}, ofMachines("same", 1), lost)
	change.MachineTypes, change.DryRun = []structs.MachineType{{Name: "gen5", RRU: 1500}}, true

	dry := c.apply(change)
	wantTexts(t, dry, "[{search updated} {same unchanged} {lost created}] [{gen5 created}]", `{policy  "pack"} {quotas[0].machines 2 }`,
		"search has running tasks and loses all", "region mars,", "type gen9,", "datacenter dc9,", "datacenter mars/dc1,", "type gen5,")
	if len(dry.Warnings) != 6 || len(c.status("search").Promised) != 1 {
		t.Errorf("the dry run warned %q, and left %+v", dry.Warnings, c.status("search"))
	}

	change.DryRun = false
	if real := c.apply(change); fmt.Sprint(real) != fmt.Sprint(dry) {
		t.Errorf("the dry run gave %v, and the apply %v", dry, real)
	}
}

func TestAJobInTheWrongEntitlementIsPointedOut(t *testing.T) {
	c := newTeams(t, 1, 2)
	c.apply(request(ofMachines("search", 1)))
	c.run("search", "web", 1)

	_, _, err := c.client.JobStatus(t.Context(), jobID("web"), api.ReadOptions{})
	wantTexts(t, err, "job default/web does not exist: did you mean search/web?")

	web := service("web", 1)
	web.Near = []structs.Affinity{{Job: "db"}, {Job: "cache"}}
	warnings := must(c.client.PlanJobs(t.Context(), jobsOf(web, service("db", 1)), api.WriteOptions{}))(t).Jobs[0].Warnings
	if wantTexts(t, warnings, "beside search/web", "names job default/cache, which does not exist"); len(warnings) != 2 {
		t.Errorf("the plan warned %q", warnings)
	}

	fleet := submit(t, c.client, fleetJob("monitor", 100))
	_, err = c.client.MoveJob(t.Context(), fleet.JobID, structs.MoveJobRequest{To: "search"}, api.WriteOptions{})
	c.wantConflict(err, "", "is a fleet job")
	if jobs := must(c.client.AllJobs(t.Context(), "default"))(t); jobs[0].Scope != structs.ScopeFleet {
		t.Errorf("listed %+v", jobs)
	}
}

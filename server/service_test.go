package server_test

import (
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

func TestServicesAreListedWithinAScopeAndCounted(t *testing.T) {
	c := newTenant(t, 1, structs.RoleViewer)
	c.report(peer.Report{Run: c.run(0).Run, Sequence: 1, State: structs.TaskRunning, Healthy: true})

	jobs := []structs.Job{jobIn("mine", "web", 1), jobIn("mine", "idle", 0), jobIn("default", "other", 0)}
	for i := range jobs {
		jobs[i].Ports = []structs.Port{{Name: "http"}}
	}
	c.submit(jobs...)
	for _, assignment := range c.machine.awaitTasks(2).Assignments {
		if assignment.Task.Job == "web" {
			c.machine.report(assignment)
		}
	}

	eventually(t, "one service is healthy", func() bool { return c.metric(0, `twine_services{entitlement="mine",state="healthy"}`) == "1" })
	if empty := c.metric(0, `twine_services{entitlement="mine",state="empty"}`); empty != "1" {
		t.Errorf("%s services are empty", empty)
	}

	client := c.clientOf(c.run(0))
	first, meta, err := client.Services(t.Context(), "", api.ReadOptions{Limit: 1})
	if err != nil || len(first) != 1 || first[0].Name != "idle" {
		t.Fatalf("the first page is %+v, %v", first, err)
	}
	second, meta, err := client.Services(t.Context(), "", api.ReadOptions{Limit: 1, Page: meta.NextPage})
	if err != nil || len(second) != 1 || second[0].Name != "web" || second[0].EndpointCount != 1 || meta.NextPage != "" {
		t.Errorf("the second page is %+v, %+v, %v", second, meta, err)
	}
}

package command

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

// furnishEntitlements gives a cluster entitlements in use, and a fleet that can promise from 2 to 100 machines.
func furnishEntitlements(s *apitest.State) {
	s.Review = reviewByMachines

	machine := structs.Amount{Machines: 1, RRU: 1500, CPU: 32 * structs.Core, Memory: 64 * structs.GiB}
	tasks := func(count int) structs.Demand {
		return structs.Demand{}.With(count, structs.Amount{CPU: 2 * structs.Core, Memory: 4 * structs.GiB})
	}
	east := structs.Quota{Region: "east", Type: "gen5", Machines: new(20)}
	west := structs.Quota{Region: "west", Machines: new(4), CPU: new(100 * structs.Core)}
	share := structs.Quota{Memory: new(32 * structs.GiB)}

	search := structs.EntitlementStatus{
		EntitlementSummary: structs.EntitlementSummary{
			Name: "search", Shard: "first", Jobs: 3, Promised: []structs.Quota{east, west},
			Held: machine.Times(19), Loans: machine, Used: tasks(260), Borrowed: tasks(10), Waiting: tasks(5),
		},
		Spec: structs.Entitlement{
			Quotas: []structs.Quota{east, west}, Buffer: structs.BufferMSB, Policy: "pack", MaxPriority: new(80),
		}.WithDefaults(),
		Children: []string{"crawl"}, Incoming: 2, Outgoing: 1, Warnings: []string{"the fleet is short\x1b[2J"},
		Quotas: []structs.QuotaStatus{
			{Promised: east, Held: machine.Times(15), Used: tasks(200)}, {Promised: west, Held: machine.Times(4), Used: tasks(50)},
		},
		Losses: []structs.DomainLoss{{Level: "region", Domain: "east", Machines: 15, Tasks: 200, Shortfall: "machines in east"}},
	}
	for i := range 5 {
		search.Losses = append(search.Losses, structs.DomainLoss{Level: "msb", Domain: fmt.Sprint("east/dc1/msb", i), Machines: 3, Tasks: 40})
	}

	s.Entitlements["search"] = search
	s.Entitlements["crawl"] = structs.EntitlementStatus{
		EntitlementSummary: structs.EntitlementSummary{
			Name: "crawl", Parent: "search", Shard: "first", Jobs: 1, Promised: []structs.Quota{share}, Used: tasks(6),
		},
		Quotas: []structs.QuotaStatus{{Promised: share, Used: tasks(6)}},
	}
	s.Entitlements["default"] = structs.EntitlementStatus{EntitlementSummary: structs.EntitlementSummary{Name: "default", Shard: "first"}}
}

func reviewByMachines(request structs.ApplyEntitlementsRequest) (warnings []string, refusal error) {
	for _, entitlement := range request.Entitlements {
		for _, quota := range entitlement.Quotas {
			switch {
			case quota.Machines == nil:
			case *quota.Machines > 100 && !request.Overbook:
				return nil, &structs.Error{Code: structs.CodeConflict, Field: structs.ConfirmOverbook, Message: "short:\n  of machines"}
			case *quota.Machines > 100:
				warnings = append(warnings, "overbooked")
			case *quota.Machines < 2 && !request.Shrink:
				return nil, &structs.Error{Code: structs.CodeConflict, Field: structs.ConfirmShrink, Message: "3 tasks would stop"}
			}
		}
	}
	return warnings, nil
}

func TestAPlanNamesWhatOtherJobsWouldLose(t *testing.T) {
	plan := structs.JobPlan{JobID: structs.JobID{Entitlement: "search", Name: "web"}, Start: 4, Machines: 2}
	plan.Recall = []structs.JobTasks{{JobID: structs.JobID{Entitlement: "default", Name: "old"}, Tasks: 1}}
	for i := range fewJobs + 2 {
		plan.Preempt = append(plan.Preempt, structs.JobTasks{JobID: structs.JobID{Entitlement: "search", Name: fmt.Sprint("j", i)}, Tasks: 3})
	}

	var text strings.Builder
	printPlan(&console{out: &text}, plan)
	for _, want := range []string{
		"search would take 2 machines\n", "3 tasks of search/j0 would be preempted\n", "6 tasks of 2 other jobs would be preempted\n",
		"1 task of default/old would be stopped by a recall",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in\n%s", want, &text)
		}
	}
}

func TestABorrowedTaskSaysWhenItMustMakeWay(t *testing.T) {
	now := time.Date(2030, 1, 5, 10, 0, 0, 0, time.UTC)
	task := structs.TaskStatus{State: structs.TaskRunning, Borrowed: true, Operation: &structs.Operation{
		Cause: "preempt", BlockedBy: "the budget", Deadline: now.Add(5 * time.Minute),
	}}
	if got := strings.Join(explainTask(task, now), "; "); got != "waiting to be preempted: the budget; the stop overrides the budget in 5m" {
		t.Errorf("got %q", got)
	}

	var text strings.Builder
	if err := printTasks(&console{out: &text}, structs.JobService, []structs.TaskStatus{task}, now); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(text.String(), "BORROWED\n") || !strings.HasSuffix(text.String(), " yes\n") {
		t.Errorf("got\n%s", &text)
	}
}

func TestManyAppliedAndManyChildrenAreSummedUp(t *testing.T) {
	applied := make([]structs.Applied, fewApplied+1)
	applied[0].Outcome, applied[1].Outcome, applied[2].Outcome = structs.OutcomeCreated, structs.OutcomeUpdated, structs.OutcomeUpdated

	var text strings.Builder
	applied[1].Name = "ads"
	reportApplied(&console{out: &text}, "entitlement", applied, map[string][]structs.FieldChange{"ads": {{Field: "policy", New: `"pack"`}}})
	if text.String() != "entitlement ads: updated\n  + policy = \"pack\"\n21 entitlements: 1 created, 2 updated, 0 unchanged\n" {
		t.Errorf("got %q", &text)
	}
	if got := firstOf(strings.Split("abcdefghijkl", ""), shownEntitlements, ", "); !strings.HasSuffix(got, "i, j and 2 more") {
		t.Errorf("got %q", got)
	}
}

func TestALossTableSaysWhosePromiseItIsAndHidesNoLoneRow(t *testing.T) {
	status := structs.EntitlementStatus{Short: true, Losses: slices.Repeat([]structs.DomainLoss{{Level: "msb"}}, shownLosses+1)}
	status.Parent = "search"

	var text strings.Builder
	if err := printLosses(&console{out: &text}, &status); err != nil {
		t.Fatal(err)
	}
	if got := text.String(); !strings.Contains(got, "PARENT-PROMISE\n") || strings.Count(got, "no worse\n") != shownLosses+1 {
		t.Errorf("got\n%s", got)
	}
}

func TestUseIsNoShareOfAPromiseThatIsNoCeiling(t *testing.T) {
	status := structs.EntitlementStatus{
		Children: []string{"ads"}, Quotas: []structs.QuotaStatus{{Promised: structs.Quota{CPU: new(4 * structs.Core)}}},
	}
	status.Used.CPU = 7 * structs.Core
	if got := fmt.Sprint(entitlementFields(&status), capacityTable(&status)); strings.Contains(got, "%") ||
		!strings.Contains(got, "none of its own") {
		t.Error(got)
	}
}

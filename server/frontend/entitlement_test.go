package frontend

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

func TestMetricsAreInWholeUnitsAndLeaveOutWhatIsNotPromised(t *testing.T) {
	summary := structs.EntitlementSummary{
		Promised: []structs.Quota{{Region: "a", Machines: new(2), GPU: new(structs.GPU(0))}, {Region: "b", Machines: new(3)}},
		Held:     structs.Amount{Machines: 1, RRU: 1500, CPU: 8 * structs.Core, Memory: 1024},
		Waiting:  structs.Demand{Tasks: 2, CPU: structs.Core / 2, GPU: structs.WholeGPU / 4, Power: 40 * structs.Watt},
	}

	got := measures(summary)
	for measure, want := range map[string]figures{
		"promised": {heldMachinesGauge: 5, gpuGauge: 0},
		"held":     {heldMachinesGauge: 1, heldRRUGauge: 1.5, cpuGauge: 8, memoryGauge: 1024, gpuGauge: 0},
		"waiting":  {demandGauge: 2, cpuGauge: 0.5, memoryGauge: 0, gpuGauge: 0.25, wattsGauge: 40},
	} {
		if !maps.Equal(got[measure], want) {
			t.Errorf("%s is %v", measure, got[measure])
		}
	}

	summary.Parent = "parent"
	if got := measures(summary); got["held"] != nil || got["loans"] != nil {
		t.Errorf("a child has machines: %v", got)
	}
}

func TestOnlyANewJobIsWarnedOfItsNamesakes(t *testing.T) {
	w := shardtest.New(t)
	var changes []structs.JobChange
	submit := func(entitlement, name string) {
		w.SetTerms(structs.Entitlement{Name: entitlement})
		job := shardtest.Service(name, 1)
		job.Entitlement = entitlement

		var submitted []structs.JobChange
		w.Do(&shard.SubmitJobs{Entitlement: entitlement, Jobs: []structs.Job{job.WithDefaults()}}, &submitted)
		changes = append(changes, submitted...)
	}

	for _, entitlement := range []string{"a", "b", "c", "d", "e"} {
		submit(entitlement, "web")
	}
	submit("a", "alone")
	submit("a", "web")
	warnOfNamesakes(changes, slices.Collect(w.State().Entitlements()))

	for i, want := range map[int]string{0: "beside b/web, c/web, d/web;", 4: "beside a/web, b/web, c/web;", 5: "", 6: ""} {
		_, got, _ := strings.Cut(strings.Join(changes[i].Warnings, "\n"), "this is a new job ")
		if !strings.HasPrefix(got, want) || (want == "") != (got == "") {
			t.Errorf("%s was warned: %q", changes[i].JobID, got)
		}
	}
}

func TestAShrinkNamesTheJobsThatLoseMost(t *testing.T) {
	var stops []structs.JobTasks
	for tasks := 1; tasks <= maxShrunk+2; tasks++ {
		stops = append(stops, structs.JobTasks{JobID: structs.JobID{Entitlement: "e", Name: fmt.Sprint("j", tasks)}, Tasks: tasks})
	}

	got := describeStops(stops)
	if !strings.HasPrefix(got, "78 tasks beyond the new quotas or datacenters: 12 of e/j12, 11 of e/j11") ||
		!strings.HasSuffix(got, "3 of e/j3, and some of 2 more jobs") {
		t.Error(got)
	}
}

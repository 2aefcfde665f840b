package frontend

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/preview"
	"github.com/twine/twine/server/promise"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// maxShrunk bounds the jobs that one message names.
const maxShrunk = 10

const howStopped = "; tasks are stopped within their jobs' disruption budgets, and by force after recall_deadline, " +
	"and start again if there is room"

// checkApply refuses a request that does not suit the state, or lacks a confirmation. What is confirmed becomes a warning.
func (f *Frontend) checkApply(
	ctx context.Context, state *root.State, request structs.ApplyEntitlementsRequest,
) (warnings []string, err error) {
	if err := state.CheckApply(request.Entitlements, request.MachineTypes); err != nil {
		return nil, err
	}
	if err := f.checkOpen(state, request.Entitlements); err != nil {
		return nil, err
	}

	before := promisesOf(state)
	verdict := promise.Review(f.machinesUp(state), before, before.With(request.Entitlements, request.MachineTypes))
	warnings = view.Shortfalls(verdict.Shortfalls)
	if verdict.Remedy != "" {
		warnings = append(warnings, verdict.Remedy)
	}
	if len(warnings) > 0 && !request.Overbook {
		return nil, unconfirmed(structs.ConfirmOverbook, strings.Join(warnings, "; "))
	}
	warnings = append(warnings, verdict.Warnings...)

	stops, err := f.stops(ctx, state, request)
	switch {
	case err != nil:
		return nil, err
	case len(stops) == 0:
		return warnings, nil
	case !request.Shrink:
		return nil, unconfirmed(structs.ConfirmShrink, "this would stop "+describeStops(stops)+howStopped)
	}
	return append(warnings, "this stops "+describeStops(stops)+howStopped), nil
}

func unconfirmed(confirmation, message string) error {
	return &structs.Error{Code: structs.CodeConflict, Field: confirmation, Message: message}
}

// checkOpen refuses an entitlement that is being deleted, unless it changes: only a change calls a deletion off.
func (f *Frontend) checkOpen(state *root.State, specs []structs.Entitlement) error {
	for _, spec := range specs {
		record := state.Entitlement(spec.Name)
		if record == nil || changes(record, spec) {
			continue
		}
		if held := f.adopted(record); held != nil && held.Closed() && held.Revision == record.Revision {
			return structs.Errorf(structs.CodeConflict, "entitlement %s is being deleted: apply it again once it has gone", spec.Name)
		}
	}
	return nil
}

func changes(record *root.Entitlement, spec structs.Entitlement) bool {
	return !bytes.Equal(fsm.Marshal(record.Spec), fsm.Marshal(spec))
}

// stops returns the tasks that the request would put beyond their quotas or datacenters.
func (f *Frontend) stops(
	ctx context.Context, state *root.State, request structs.ApplyEntitlementsRequest,
) (all []structs.JobTasks, _ error) {
	retimes := slices.ContainsFunc(request.MachineTypes, func(t structs.MachineType) bool { return t.RRU != state.RRU(t.Name) })
	command := root.ApplyEntitlements{Entitlements: request.Entitlements, MachineTypes: request.MachineTypes}

	for _, held := range f.Replicas.Shards() {
		// An entitlement that is new or as it was has nothing to stop.
		if !retimes && !slices.ContainsFunc(request.Entitlements, func(spec structs.Entitlement) bool {
			record := state.Entitlement(spec.Name)
			return record != nil && record.Shard == held.Name && changes(record, spec)
		}) {
			continue
		}

		stage := preview.Stage{Root: f.Replicas.Root.Store, Shard: held.Store, Name: held.Name}
		stops, err := preview.Stops(ctx, stage, time.Now(), command)
		if err != nil {
			return nil, err
		}
		all = append(all, stops...)
	}
	return all, nil
}

// describeStops returns such as "5 tasks beyond the new quotas or datacenters: 4 of search/web, 1 of search/db".
func describeStops(stops []structs.JobTasks) string {
	slices.SortStableFunc(stops, func(a, b structs.JobTasks) int { return b.Tasks - a.Tasks })

	var jobs []string
	total := 0
	for i, job := range stops {
		if total += job.Tasks; i < maxShrunk {
			jobs = append(jobs, fmt.Sprintf("%d of %s", job.Tasks, job.JobID))
		}
	}
	if len(stops) > maxShrunk {
		jobs = append(jobs, fmt.Sprintf("and some of %d more jobs", len(stops)-maxShrunk))
	}

	noun := "tasks"
	if total == 1 {
		noun = "task"
	}
	return fmt.Sprintf("%d %s beyond the new quotas or datacenters: %s", total, noun, strings.Join(jobs, ", "))
}

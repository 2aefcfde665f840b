package httpapi

import (
	"errors"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// The functions here take out of an answer what it says of entitlements beyond a token's scope.

// hinted is an error whose advice names other entitlements.
type hinted interface {
	error
	WithoutHint() error
}

func scopeError(scope structs.Scope, err error) error {
	if full, is := errors.AsType[hinted](err); is && scope != nil {
		return full.WithoutHint()
	}
	return err
}

// scopeOperation hides the entitlement or job that waits for a stop. A maintenance window is nobody's.
func scopeOperation(scope structs.Scope, operation *structs.Operation) *structs.Operation {
	if operation == nil || operation.Cause == structs.CauseMaintenance {
		return operation
	}

	shown := *operation
	if entitlement, _, _ := strings.Cut(shown.For, "/"); !scope.Covers(entitlement) {
		shown.For = ""
	}
	return &shown
}

// scopeVictims sums the tasks of other entitlements in one last entry that has no name.
func scopeVictims(scope structs.Scope, victims []structs.JobTasks) (shown []structs.JobTasks) {
	var others structs.JobTasks
	for _, victim := range victims {
		if scope.Covers(victim.Entitlement) {
			shown = append(shown, victim)
		} else {
			others.Tasks += victim.Tasks
		}
	}

	if others.Tasks > 0 {
		shown = append(shown, others)
	}
	return shown
}

func scopeMachine(scope structs.Scope, machine structs.MachineSummary) structs.MachineSummary {
	if scope != nil {
		machine.Next, machine.Warnings = "", nil // A warning may name any task that is there.
	}
	return machine
}

func scopeMachineStatus(scope structs.Scope, name string, status structs.MachineStatus) (structs.MachineStatus, error) {
	if !scope.Covers(status.Entitlement) {
		return structs.MachineStatus{}, structs.Errorf(structs.CodeNotFound,
			"entitlement %s holds no machine %s: see `twine machine list`", strings.Join(scope, ", "), name)
	}

	status.MachineSummary = scopeMachine(scope, status.MachineSummary)
	foreign := func(task structs.MachineTask) bool { return !scope.Covers(task.Entitlement) }
	status.Tasks = slices.DeleteFunc(slices.Clone(status.Tasks), foreign)
	status.Volumes = slices.DeleteFunc(slices.Clone(status.Volumes), func(v structs.VolumeStatus) bool { return !scope.Covers(v.Entitlement) })
	return status, nil
}

package agent

import (
	"context"
	"slices"
	"testing"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/structs"
)

func TestCallsAreOrderedWithinAPlacementOnly(t *testing.T) {
	first, second := reconcile.Key{}, reconcile.Key{Run: structs.RunID{Attempt: 1}}
	other := reconcile.Key{Run: structs.RunID{Placement: 1}}

	var made []string
	calls, release := newCalls(), make(chan struct{})
	calls.add("start", first, func(context.Context) {
		<-release
		made = append(made, "start")
	})
	for range 3 {
		calls.add("stop", first, func(context.Context) { made = append(made, "stop") })
	}
	calls.add("start", second, func(context.Context) { made = append(made, "next") })
	calls.add("start", other, func(context.Context) { close(release) })
	calls.finish()

	if want := []string{"start", "stop", "next"}; !slices.Equal(made, want) || len(calls.queues) > 0 {
		t.Errorf("calls = %v, want %v; %d queues are left", made, want, len(calls.queues))
	}
}

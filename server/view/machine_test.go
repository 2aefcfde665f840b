package view_test

import (
	"slices"
	"testing"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

func TestARebootIsNotCalledAStoppedAgent(t *testing.T) {
	for state, want := range map[structs.HostState]string{
		structs.HostDone:      "its agent is stopped, so it takes no new tasks",
		structs.HostRebooting: "it is rebooting, so it takes no new tasks",
	} {
		record := &broker.Machine{Facts: &structs.Facts{}, Restarting: true, Profiled: &broker.Host{State: state}}
		if got := view.MachineSummary(replica.Standing{Record: record}).Warnings; !slices.Equal(got, []string{want}) {
			t.Errorf("a machine whose host is %s has the warnings %q", state, got)
		}
	}
}

package supervisor

import (
	"strings"
	"testing"

	"github.com/twine/twine/agent/guesttest"
)

// TestGuestProvesCgroupV2 runs the tests that involve cgroups on a kernel that has only v2.
func TestGuestProvesCgroupV2(t *testing.T) {
	guest := guesttest.New(t)
	t.Parallel()
	guest.AddTests("tests", ".")

	tests := []string{
		"RootEnforcesLimits", "RootKillsAllOfATaskThatRunsOutOfMemory", "RootGivesEachEntitlementAUser",
		"EveryWayOfEndingLeavesNothing", "ClientReplacesAKilledSupervisor", "AdoptedExitHasItsCodeOrIsLost",
		"CrashBeforeTheProcessIsRecorded", "StopKillsEverythingAfterTheTimeout",
		"ChildrenEndWithTheMainProcessAndNoOthers", "ExecRunsBesideTheTask", "ExecIsKilledWithItsChildren",
		"TaskIsNotExemptFromTheOOMKiller", "SampleCountsEveryProcessOfTheRun", "RootCapsCPUAndReleasesIt",
		"RootMeasuresTrafficAndStalls",
		"ASuspensionOutlastsItsSupervisorAndEndsWithAStop", "RootPutsAnOpportunisticRunLastAndAnEvictionCutsItsStopShort",
		"RootTellsAnOpportunisticRunsOwnLimitFromTheMachines",
	}
	output, code := guest.Run("ip link set lo up; tests -test.v -test.timeout 5m -test.run '^Test(" + strings.Join(tests, "|") + ")$'")

	if code != 0 || strings.Count(output, "\n--- PASS") != len(tests) || !strings.Contains(output, "cgroups are v2") {
		t.Fatalf("want %d tests passed on cgroup v2; got exit code %d and\n%s", len(tests), code, output)
	}
}

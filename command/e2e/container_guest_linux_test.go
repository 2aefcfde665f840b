package e2e

import (
	"strings"
	"testing"

	"github.com/twine/twine/agent/guesttest"
)

// TestContainersOnCgroupV2 runs those tests of containers that depend on cgroups in a guest. It boots from a disk, since
// runc cannot leave an initial file system.
func TestContainersOnCgroupV2(t *testing.T) {
	t.Parallel()
	guest := guesttest.New(t)
	guest.InstallKernels("overlay")
	guest.AddSystemProgram("runc", "runc")
	guest.AddSystemProgram("nginx", "nginx-light")
	guest.AddProgram("twine", "github.com/twine/twine")
	guest.AddTests("tests", ".")
	guest.AddFile("bin/ldd", "#!/bin/sh\n[ \"$1\" = /bin/nginx ] && LD_TRACE_LOADED_OBJECTS=1 exec \"$1\"\n")

	tests := []string{"AnImageIsRunReachedUpdatedEnteredAndStopped", "AContainerThatRunsOutOfMemoryIsReportedSo"}
	output, code := guest.RunFromDisk("set -e; modprobe overlay; ip link set lo up; mkdir -m 755 /work\n" +
		"TMPDIR=/work TWINE_E2E_BINARY=/bin/twine tests -test.v -test.parallel 1 -test.run '^Test(" + strings.Join(tests, "|") + ")$'")

	if code != 0 || strings.Count(output, "\n--- PASS") != len(tests) || !strings.Contains(output, "cgroups are v2") {
		t.Fatalf("want %d tests passed on cgroup v2; got exit code %d and\n%s", len(tests), code, output)
	}
	t.Log(output)
}

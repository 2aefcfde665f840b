package supervisor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twine/twine/agent/driver/cgroup"
	"github.com/twine/twine/structs"
)

func TestRootCapsCPUAndReleasesIt(t *testing.T) {
	m := newRootMachine(t)
	bounded := shell("bounded", "while :; do :; done")
	bounded.Spec.Resources.CPUMax = structs.Core / 5
	keys := []Key{m.start(shell("free", "while :; do :; done")), m.start(bounded)}

	controller, file, none := "", "cpu.max", "max"
	if m.Info().Cgroups == cgroup.V1 {
		controller, file, none = "cpu", "cpu.cfs_quota_us", "-1"
	}
	dirs := []string{cgroupsOf(t, m.running(keys[0]).PID)[controller], cgroupsOf(t, m.running(keys[1]).PID)[controller]}

	// This is what runc makes for a container.
	inner := filepath.Join(dirs[1], cgroup.ContainerPrefix+"main")
	if m.Info().Cgroups == cgroup.V1 {
		must(t, os.Mkdir(inner, 0o755))
		must(t, os.WriteFile(filepath.Join(inner, file), []byte("20000"), 0o644))
	}

	capBoth := func(cpu structs.CPU, want ...string) []*Sample {
		t.Helper()
		must(t, m.Cap(m.context(), []Cap{{Key{}, cpu}, {keys[0], cpu}, {keys[1], cpu}}))
		for i, dir := range dirs {
			if got := strings.Fields(readFile(t, dir, file))[0]; got != want[i] {
				t.Fatalf("under a cap of %s, %s has the quota %s, want %s", cpu, keys[i], got, want[i])
			}
		}
		samples, err := m.Sample(m.context(), keys)
		must(t, err)
		return samples
	}

	if got := capBoth(structs.Core/2, "50000", "20000"); got[0].Cap != structs.Core/2 || got[1].Cap != 0 || got[1].CPUMax != structs.Core/5 {
		t.Errorf("got %+v and %+v", got[0], got[1])
	}
	before := capBoth(1, "1000", "1000")[0].Throttled

	m.crash()
	m.connect()
	eventually(t, "the kernel throttles the task", func() bool {
		samples, err := m.Sample(m.context(), keys)
		must(t, err)
		return samples[0] != nil && samples[1] != nil && samples[0].Throttled > before && samples[0].Cap == structs.Core/100
	})

	if got := capBoth(0, none, "20000"); got[0].Cap != 0 || got[1].Cap != 0 {
		t.Errorf("after the release, got %+v and %+v", got[0], got[1])
	}
	if m.Info().Cgroups == cgroup.V1 && readFile(t, inner, file) != "20000" {
		t.Errorf("the container is left with the quota %s", readFile(t, inner, file))
	}
}

package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/agent/driver/cgroup"
	"github.com/twine/twine/structs"
)

func opportunistic(spec RunSpec) RunSpec {
	spec.Spec.Opportunistic, spec.Spec.Resources.CPU, spec.Spec.Resources.Memory = true, structs.Core, 64*structs.MiB
	return spec
}

// suspend repeats its request as an agent does, since one that comes while the run starts is passed over.
func (m *machine) suspend(t *testing.T, key Key) {
	eventually(t, "the run is suspended", func() bool {
		must(t, m.Suspend(m.context(), key, true))
		state, _ := m.state(key)
		return state.Suspended
	})
}

func TestASuspensionOutlastsItsSupervisorAndEndsWithAStop(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("clock", `trap 'exit 7' TERM; while :; do echo tick; sleep 0.01; done & wait`))
	m.printed(key, "tick")

	m.suspend(t, key)
	m.crash()
	m.connect()
	m.await(key, "still suspended", func(state RunState) bool { return state.Suspended })

	ticks := 0
	eventually(t, "the clock stands still", func() bool {
		ticks = len(m.lines(key))
		time.Sleep(time.Second)
		return len(m.lines(key)) == ticks
	})
	must(t, m.Suspend(m.context(), key, false))
	eventually(t, "the clock goes on", func() bool { return len(m.lines(key)) > ticks })

	m.suspend(t, key)
	if exit := m.stop(key); strings.Contains(exit.Message, "killed") {
		t.Errorf("the run did not hear its signal: %+v", exit)
	}
}

func TestRootPutsAnOpportunisticRunLastAndAnEvictionCutsItsStopShort(t *testing.T) {
	m := newRootMachine(t)
	spec := opportunistic(shell("guest", `trap '' TERM; sleep 1000 & echo child $!; wait`))
	spec.Spec.StopTimeout = new(structs.Duration(time.Hour))
	key := m.start(spec)

	for _, pid := range []int{m.running(key).PID, m.printedPID(key, "child ")} {
		eventually(t, fmt.Sprintf("process %d has the highest score", pid), func() bool {
			return strings.TrimSpace(readFile(t, fmt.Sprint("/proc/", pid), "oom_score_adj")) == "1000"
		})
	}
	controller, file := "", "cpu.weight"
	if m.Info().Cgroups == cgroup.V1 {
		controller, file = "cpu", "cpu.shares"
	}
	dir := cgroupsOf(t, m.running(key).PID)[controller]
	idle, err := os.ReadFile(filepath.Join(dir, "cpu.idle"))
	if len(strings.TrimSpace(readFile(t, dir, file))) > 1 || err == nil && idle[0] != '1' {
		t.Errorf("it has the weight %q, and cpu.idle %q", readFile(t, dir, file), idle)
	}

	must(t, m.Stop(m.context(), key, structs.ExitStopped, ""))
	must(t, m.Stop(m.context(), key, structs.ExitEvicted, "go"))
	m.ended(key)
}

func TestRootTellsAnOpportunisticRunsOwnLimitFromTheMachines(t *testing.T) {
	m := newRootMachine(t)
	if exit := m.ended(m.start(opportunistic(shell("greedy", "sleep 0.2; tail /dev/zero")))); exit.Cause != structs.ExitOutOfMemory {
		t.Errorf("at its own limit, it ended as %+v", exit)
	}

	spec := opportunistic(shell("squeezed", "sleep 0.2; tail /dev/zero"))
	spec.Spec.Resources.Memory = structs.GiB
	limit := filepath.Join("/sys/fs/cgroup", m.Info().CgroupTree, "memory.max")
	if m.Info().Cgroups == cgroup.V1 {
		limit = filepath.Join("/sys/fs/cgroup/memory", m.Info().CgroupTree, "memory.limit_in_bytes")
	}
	must(t, os.WriteFile(limit, []byte("128M"), 0))
	if exit := m.ended(m.start(spec)); exit.Cause != structs.ExitEvicted {
		t.Errorf("at the limit of all runs, it ended as %+v", exit)
	}
}

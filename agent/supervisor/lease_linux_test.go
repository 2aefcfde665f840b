package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

// family ignores its stop signal, and has a child in its own group and one in another.
const family = `trap "" TERM; sleep 3600 & echo near $!; setsid sh -c 'echo far $$; exec sleep 3600' & wait`

// startLeased returns a run's processes.
func (m *machine) startLeased(lease time.Duration) (key Key, pids []int) {
	spec := shell("leased", family)
	spec.Spec.Lease, spec.Spec.StopTimeout, spec.LeaseUntil = structs.Duration(lease), new(structs.Duration(time.Hour)), BootClock()+lease

	key = m.start(spec)
	return key, []int{m.running(key).PID, m.printedPID(key, "near "), m.printedPID(key, "far ")}
}

func (m *machine) awaitTethered(groups int) {
	m.t.Helper()
	eventually(m.t, "the groups are tethered", func() bool { return asyncDescriptors(m.Info().PID) == 2*groups })
}

func TestARunIsKilledWhenItsExtendedLeaseRunsOutEvenWhileItStops(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	key, pids := m.startLeased(5 * time.Second)

	until := BootClock() + 6*time.Second
	must(t, m.Extend(m.context(), key, until))
	must(t, m.Extend(m.context(), key, BootClock()))
	must(t, m.Stop(m.context(), key, structs.ExitStopped, ""))

	wantExit(t, m.ended(key), structs.ExitLeaseLost, 137, "its lease of 5s ran out")
	if early := until - BootClock(); early > 0 {
		t.Errorf("it was killed %s early", early)
	}
	for _, pid := range pids {
		awaitDeath(t, pid)
	}
	m.awaitTethered(0)
}

func TestARunWhoseLeaseHasRunOutDoesNotStart(t *testing.T) {
	t.Parallel()
	m, spec := newMachine(t), shell("late", "echo started")
	spec.Spec.Lease, spec.LeaseUntil = structs.MinLease, BootClock()

	wantExit(t, m.ended(m.start(spec)), structs.ExitLeaseLost, noCode, "before it started")
	wantLines(t, m.lines(spec.Key()))
}

func TestOnlyALeasedRunDiesWithItsSupervisor(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	plain := m.running(m.start(shell("plain", "exec sleep 3600")))
	key, pids := m.startLeased(time.Hour)
	m.awaitTethered(2)

	m.crash()
	for _, pid := range pids {
		awaitDeath(t, pid)
	}

	m.connect()
	wantExit(t, m.ended(key), structs.ExitLeaseLost, noCode, "killed with its supervisor")
	if !alive(plain.PID) {
		t.Error("a run with no lease has died too")
	}
}

func TestASupervisorThatIsStoppedCannotKeepARunPastItsLease(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, pids := m.startLeased(5 * time.Second)
	m.awaitTethered(2)

	m.Close()
	must(t, syscall.Kill(m.Info().PID, syscall.SIGSTOP))
	for _, pid := range pids {
		awaitDeath(t, pid)
	}
}

// asyncDescriptors counts those of a process that have O_ASYNC.
func asyncDescriptors(pid int) (count int) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	for _, path := range paths {
		var position, flags int
		info, _ := os.ReadFile(path)
		if _, err := fmt.Sscanf(string(info), "pos: %d\nflags: %o", &position, &flags); err == nil && flags&syscall.O_ASYNC != 0 {
			count++
		}
	}
	return count
}

package guard

import (
	"slices"
	"testing"
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/structs"
)

const mib = structs.MiB

// machine has four cores and 1 GiB, all reserved by the run "owner", and the opportunistic runs "old" and "new".
type machine struct {
	Guard

	look Look
	now  time.Time
	// cores is what each run would take.
	cores map[string]float64
}

func newMachine() *machine {
	whole, part := structs.Slack{CPU: 4 * structs.Core, Memory: structs.GiB}, structs.Slack{CPU: structs.Core, Memory: 256 * mib}
	m := &machine{look: Look{Capacity: whole}, now: time.Unix(1, 0), cores: map[string]float64{"owner": 1, "old": 1, "new": 1}}
	for i, name := range []string{"owner", "old", "new"} {
		key := reconcile.Key{Task: structs.TaskID{Job: name}, Run: structs.RunID{Placement: uint64(i)}}
		m.look.Runs = append(m.look.Runs, Run{Key: key, Request: part, Opportunistic: i > 0, Memory: 200 * mib})
	}
	m.look.Runs[0].Request = whole
	return m
}

// expect lets time pass, and checks the last orders.
func (m *machine) expect(t *testing.T, period time.Duration, want ...string) {
	t.Helper()
	var orders Orders
	for end := m.now.Add(period); m.now.Before(end); m.now = m.now.Add(time.Second) {
		for i := range m.look.Runs {
			if run := &m.look.Runs[i]; !run.Suspended {
				run.CPUTime += time.Duration(m.cores[run.Key.Task.Job] * float64(time.Second))
			}
		}

		before := orders.Suspended
		orders = m.Step(m.now, m.look)
		for i := range m.look.Runs {
			if run := &m.look.Runs[i]; slices.Contains(before, run.Key) || slices.Contains(orders.Suspended, run.Key) {
				run.Suspended = slices.Contains(orders.Suspended, run.Key)
			}
		}
	}

	var got []string
	for _, eviction := range orders.Evict {
		got = append(got, "evict "+eviction.Key.Task.Job)
	}
	for _, key := range orders.Suspended {
		got = append(got, "suspend "+key.Task.Job)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the orders are %q, want %q", got, want)
	}
}

func TestRunsAreEvictedNewestFirstBeforeTheMemoryIsGone(t *testing.T) {
	m := newMachine()
	for owner := &m.look.Runs[0]; owner.Memory < 570*mib; owner.Memory += 10 * mib {
		m.expect(t, time.Second)
	}

	m.look.Runs[0].Memory = 580 * mib
	m.expect(t, 5*time.Second, "evict new")
	m.look.Runs[0].Memory = structs.GiB
	m.expect(t, time.Second, "evict new", "evict old")
}

func TestAnOwnerThatGrowsFastIsGivenMoreHeadroom(t *testing.T) {
	m := newMachine()
	m.expect(t, time.Second)
	m.look.Runs[0].Memory = 350 * mib
	m.expect(t, time.Second, "evict new")
}

func TestMemoryThatOtherProgramsTakeEvictsOnlyAsManyAsItMust(t *testing.T) {
	m := newMachine()
	m.look.Available = new(100 * mib)
	m.expect(t, time.Second, "evict new")

	// It can no longer be measured, and the kernel has yet to get its memory back.
	m.look.Runs[2].Memory = 0
	m.expect(t, 3*time.Second, "evict new")
}

func TestRunsAreSuspendedWhileTheOwnerNeedsTheCPUAndEvictedIfThatLasts(t *testing.T) {
	m := newMachine()
	m.cores["new"] = 2
	m.expect(t, time.Minute)

	m.cores["owner"], m.cores["new"] = 2.5, 1
	m.expect(t, time.Second)
	m.expect(t, time.Minute, "suspend new")

	m.cores["owner"] = 1
	m.expect(t, time.Second)
	m.look.Runs[2].Suspended = false

	m.cores["owner"] = 4
	m.expect(t, MaxSuspension, "suspend new", "suspend old")
	m.expect(t, 2*time.Second, "evict new", "evict old", "suspend new", "suspend old")
}

func TestARunThatAUserHasSuspendedIsNotEvictedForCPU(t *testing.T) {
	m := newMachine()
	m.look.Runs, m.look.Runs[1].Suspended, m.cores["owner"] = m.look.Runs[:2], true, 5
	m.expect(t, 2*MaxSuspension)
}

package profile

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/twine/twine/structs"
)

// stepping calls step before and after each write to the machine.
type stepping struct {
	kind

	step func()
}

func (s stepping) apply(ctx context.Context, key, value string) error {
	s.step()
	defer s.step()
	return s.kind.apply(ctx, key, value)
}

func (s stepping) undo(ctx context.Context, key, original string) error {
	s.step()
	defer s.step()
	return s.kind.undo(ctx, key, original)
}

// killedSwitches have one key that only the old profile sets, one that both do, and some that only the new one does.
func killedSwitches() (old structs.HostSettings, next map[string]structs.HostSettings) {
	old, next = sysctls("net.core.somaxconn", "8192", "vm.swappiness", "1"), map[string]structs.HostSettings{}
	for _, raid := range []string{"stripe", "broken"} {
		next[raid] = structs.HostSettings{
			Sysctl: map[string]string{"net.core.somaxconn": "100"}, Hugepages: structs.Hugepages{"2MiB": 64},
			Hook: map[string]string{"raid": raid},
		}
	}
	return old, next
}

// switchUntilKilled is the child's part. It sends itself SIGKILL at the given step.
func switchUntilKilled(t *testing.T, dir string, settings structs.HostSettings, steps int) {
	r := &rig{t: t, dir: dir}
	r.open()
	step := func() {
		if steps--; steps < 0 {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}

	r.wrap(func(k kind) kind { return stepping{k, step} })
	save := r.save
	r.save = func(content []byte) error {
		step()
		defer step()
		return save(content)
	}
	r.begin(t.Context(), r.next(settings))
}

// Each write to the machine or the disk has a step before it and one after it, in a switch that succeeds and in one that rolls back.
func TestAKillAtEachStepLeavesTheOldProfileOrTheNew(t *testing.T) {
	old, next := killedSwitches()
	if dir := os.Getenv("KILLED_DIR"); dir != "" {
		steps, _ := strconv.Atoi(os.Getenv("KILLED_AT"))
		switchUntilKilled(t, dir, next[os.Getenv("KILLED_SWITCH")], steps)
		return
	}

	files := map[string]map[string]string{
		old.Hash():                 {somaxconn: "8192", swappiness: "1"},
		new(next["stripe"]).Hash(): {somaxconn: "100", smallPool: "64", "hook/raid": "stripe"},
	}
	for name := range next {
		for _, rebooted := range []bool{false, true} {
			kills, mixed := 0, 0
			for ; ; kills++ {
				r := newRig(t)
				r.switchTo(old)
				if !r.killAt(kills, name) {
					break
				}
				if got := r.changed(); !maps.Equal(got, files[old.Hash()]) && !maps.Equal(got, files[new(next["stripe"]).Hash()]) {
					mixed++
				}

				if rebooted {
					r.reboot()
				}
				r.restart()
				want, whole := files[r.Host().InForce]
				if !whole {
					t.Fatalf("after a kill at step %d of %s the host is %+v", kills, name, r.Host())
				}
				r.expectChanged(want)
				r.switchTo(structs.HostSettings{})
				r.expectChanged(nil)
			}

			t.Logf("%s, rebooted %t: %d kills, of which %d left the machine between the profiles", name, rebooted, kills, mixed)
			if mixed == 0 {
				t.Errorf("no kill came in the middle of %s", name)
			}
		}
	}
}

// killAt reports whether the switch had so many steps.
func (r *rig) killAt(step int, name string) bool {
	child := exec.Command(os.Args[0], "-test.run=^"+r.t.Name()+"$")
	child.Env = append(os.Environ(), "KILLED_DIR="+r.dir, "KILLED_SWITCH="+name, "KILLED_AT="+strconv.Itoa(step))
	output, err := child.CombinedOutput()
	if err != nil && (child.ProcessState == nil || child.ProcessState.Exited()) {
		r.t.Fatalf("the child: %v\n%s", err, output)
	}
	return err != nil
}

package profile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func TestTheOriginalsOutliveAChainOfProfiles(t *testing.T) {
	r := newRig(t)
	r.switchTo(sysctls("net.core.somaxconn", "8192", "vm.swappiness", "1"))
	r.restart()
	r.switchTo(sysctls("net.core.somaxconn", "100"))
	r.expectChanged(map[string]string{somaxconn: "100"})

	r.switchTo(structs.HostSettings{})
	r.expectChanged(nil)
}

func TestAFailureRollsBack(t *testing.T) {
	for cause, edit := range map[string]func(*structs.HostSettings){
		"sysctl vm.nonsense does not exist on this machine": func(s *structs.HostSettings) { s.Sysctl["vm.nonsense"] = "1" },
		`cannot set hook raid to "broken": hook exited with 3: the controller refuses`: func(s *structs.HostSettings) {
			s.Hook = map[string]string{"raid": "broken"}
		},
		"the hook has no parameter fans":           func(s *structs.HostSettings) { s.Hook = map[string]string{"fans": "fast"} },
		`irq_affinity: no interrupt is named "a*"`: func(s *structs.HostSettings) { s.IRQAffinity = map[string]string{"a*": "1", "b*": "1"} },
		"kernel cannot be changed":                 func(s *structs.HostSettings) { s.Kernel = "6.12" },
		"not a name within proc/sys":               func(s *structs.HostSettings) { s.Sysctl["net.//.//.cpuinfo"] = "1" },
	} {
		r, old := newRig(t), sysctls("net.core.somaxconn", "8192")
		r.must(os.RemoveAll(r.at("proc/irq/26")))
		r.switchTo(old)

		next := sysctls("vm.swappiness", "1")
		next.TransparentHugepages = "never"
		edit(&next)
		r.begin(t.Context(), r.next(next))
		r.expectFailed(cause, &old)
		r.expectChanged(map[string]string{somaxconn: "8192"})

		r.restart()
		r.expectFailed(cause, &old)
	}
}

// deaf takes a write without error, and changes nothing.
type deaf struct{ kind }

func (deaf) apply(context.Context, string, string) error { return nil }
func (deaf) undo(context.Context, string, string) error  { return nil }

func (r *rig) wrap(wrapper func(kind) kind) {
	for i, k := range r.kinds {
		r.kinds[i] = wrapper(k)
	}
}

func TestAWriteThatHasNoEffectIsFoundOut(t *testing.T) {
	r := newRig(t)
	r.wrap(func(k kind) kind { return deaf{k} })
	r.begin(t.Context(), r.next(sysctls("vm.swappiness", "1")))
	r.expectFailed(`sysctl vm.swappiness is "60", not "1"`, &structs.HostSettings{})

	r.restart()
	r.switchTo(sysctls("vm.swappiness", "1"))
	r.wrap(func(k kind) kind { return deaf{k} })
	r.begin(t.Context(), r.next(structs.HostSettings{}))
	r.expectFailed(`cannot put sysctl vm.swappiness back to "60": it is "1"`, new(sysctls("vm.swappiness", "1")))
}

func TestAMachineThatCannotRollBackIsUnsoundUntilItsNextSwitch(t *testing.T) {
	r := newRig(t)
	r.put("hook/raid", "broken")
	r.switchTo(structs.HostSettings{Hook: map[string]string{"raid": "stripe"}, TransparentHugepages: "never"})
	r.must(os.Remove(r.at(thpFile)))

	r.begin(t.Context(), r.next(structs.HostSettings{}))
	r.expectFailed("; and the rollback failed: transparent_hugepages does not exist", nil)
	r.switchTo(structs.HostSettings{Hook: map[string]string{"raid": "mirror"}})
}

func TestNothingIsChangedUnlessTheOriginalsAreStored(t *testing.T) {
	r := newRig(t)
	r.save = func([]byte) error { return errors.New("the disk is full") }
	r.wrap(func(k kind) kind { return stepping{k, func() { t.Error("the machine was written to") }} })

	r.begin(t.Context(), r.next(sysctls("vm.swappiness", "1")))
	r.expectFailed("the disk is full", &structs.HostSettings{})
}

func TestAfterARebootTheProfileIsAppliedAgain(t *testing.T) {
	r, tuned := newRig(t), sysctls("net.core.somaxconn", "8192")
	tuned.Hook = map[string]string{"raid": "stripe"}
	r.switchTo(tuned)

	// The operator has changed what the machine starts with.
	r.reboot()
	r.put(somaxconn, "512")
	if r.open(); r.Host().InForce != "" {
		t.Fatal("the settings count as in force before they are applied")
	}
	r.resume(t.Context())
	r.expectDone(tuned)
	r.expectChanged(map[string]string{somaxconn: "8192", "hook/raid": "stripe"})

	r.switchTo(structs.HostSettings{})
	r.expectChanged(map[string]string{somaxconn: "512"})
}

func TestDriftIsMendedAndCounted(t *testing.T) {
	r, tuned := newRig(t), sysctls("net.core.somaxconn", "8192")
	r.switchTo(tuned)
	r.put(somaxconn, "1")
	r.put(swappiness, "1")

	r.check(t.Context())
	r.check(t.Context())
	r.expectChanged(map[string]string{somaxconn: "8192", swappiness: "1"})
	if status := r.told[len(r.told)-1].Status; status.Drifts != 1 || status.Drift != `sysctl net.core.somaxconn is "1", not "8192"` {
		t.Errorf("the status is %+v", status)
	}

	r.must(os.Remove(r.at(somaxconn)))
	for range maxUnmended {
		r.expectDone(tuned)
		r.check(t.Context())
	}
	r.expectFailed("it has drifted, and cannot be mended", nil)
}

// rebootDuring ends the agent when the step has asked for a reboot, and boots the image, or with "" the one that was asked for.
func (r *rig) rebootDuring(step func(context.Context), image string) {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()

	announced := false
	r.atFarewell = func() { announced = r.told[len(r.told)-1].Status.State == structs.HostRebooting }
	asked := filepath.Join(r.dir, "next-image")
	r.wrap(func(k kind) kind {
		return stepping{k, func() {
			if _, err := os.Stat(asked); err == nil {
				cancel()
			}
		}}
	})
	step(ctx)

	content, err := os.ReadFile(asked)
	if err != nil || !announced {
		r.t.Fatalf("want a reboot announced (%t) and then asked for (%v)", announced, err)
	}
	r.must(os.Remove(asked))
	if r.reboot(); image == "" {
		image = strings.TrimSpace(string(content))
	}
	r.put("hook/os_image", image)
	r.open()
}

func (r *rig) switching(settings structs.HostSettings) func(context.Context) {
	return func(ctx context.Context) { r.begin(ctx, r.next(settings)) }
}

func TestASwitchGoesOnAfterItsReboot(t *testing.T) {
	r, next := newRig(t), sysctls("vm.swappiness", "1")
	next.OSImage = "next"

	r.rebootDuring(r.switching(next), "")
	r.now = func() time.Time { return r.record.BeganAt.Add(4 * time.Minute) }
	r.resume(t.Context())
	r.expectDone(next)
	r.expectChanged(map[string]string{swappiness: "1", "hook/os_image": "next"})
	if took := r.Host().Status.Took.Std(); took != 4*time.Minute {
		t.Errorf("it took %s", took)
	}

	r.rebootDuring(r.switching(structs.HostSettings{}), "")
	r.resume(t.Context())
	r.expectDone(structs.HostSettings{})
	r.expectChanged(nil)
}

func TestFallingBackIsAFailure(t *testing.T) {
	r, old := newRig(t), structs.HostSettings{OSImage: "old"}
	r.rebootDuring(r.switching(old), "")
	r.resume(t.Context())

	// The rollback needs a reboot of its own.
	r.rebootDuring(r.switching(structs.HostSettings{OSImage: "next"}), "rescue")
	r.rebootDuring(r.resume, "")
	r.resume(t.Context())
	r.expectFailed(`it did not come up, and the machine fell back to "rescue"`, &old)
}

func TestARebootThatNeverComesIsAFailure(t *testing.T) {
	r := newRig(t)
	r.rebootWait = 0
	r.begin(t.Context(), r.next(structs.HostSettings{OSImage: "next"}))
	r.expectFailed("the machine has not rebooted", &structs.HostSettings{})
}

func TestAMachineThatKeepsGoingDownIsNotRebootedForEver(t *testing.T) {
	r, next := newRig(t), structs.HostSettings{OSImage: "next"}
	r.rebootDuring(r.switching(next), "")
	r.resume(t.Context())

	crash := func() {
		r.reboot()
		r.put("hook/os_image", "stable")
		r.open()
	}
	for range maxRevivals {
		crash()
		r.rebootDuring(r.resume, "")
		r.resume(t.Context())
		r.expectDone(next)
	}
	crash()
	r.resume(t.Context())
	r.expectFailed("has gone down with it 3 times in a row", nil)
}

func TestASwitchInPlaceNeverReboots(t *testing.T) {
	r, same := newRig(t), structs.HostSettings{OSImage: "stable"}
	r.switchTo(same)
	r.atFarewell = func() { t.Fatal("it reboots") }

	inPlace := func() {
		next := r.next(same)
		next.InPlace = true
		r.begin(t.Context(), next)
	}
	inPlace()
	r.expectDone(same)

	r.put("hook/os_image", "other")
	inPlace()
	r.expectFailed(`os_image is "other", not "stable"`, nil)
}

func TestAnEphemeralAgentGivesTheSettingsBack(t *testing.T) {
	r := newRig(t)
	r.switchTo(sysctls("vm.swappiness", "1"))
	r.GiveBack(t.Context())
	r.expectChanged(nil)

	r.restart()
	r.expectChanged(map[string]string{swappiness: "1"})
}

func TestStoredFormats(t *testing.T) {
	r := newRig(t)
	store := func(content string) { r.must(os.WriteFile(filepath.Join(r.dir, recordFile), []byte(content), 0o600)) }

	r.put(swappiness, "1")
	store(`{"format": 1, "generation": 3, "status": {"serial": 7, "state": "switching"}, "have": {"sysctl": {"vm.swappiness": "1"}},
		"want": {"transparent_hugepages": "never"}, "have_boot_id": "first", "originals_boot_id": "first",
		"originals": [{"kind": "sysctl", "key": "vm.swappiness", "value": "60", "set": "1"}]}`)
	r.restart()
	r.expectChanged(map[string]string{thpFile: "never"})

	store(`{"format": 1, "sta`)
	r.restart()
	if _, err := os.Stat(filepath.Join(r.dir, recordFile+".damaged")); err != nil {
		t.Errorf("the damaged file was not set aside: %v", err)
	}

	store(`{"format": 2}`)
	if _, err := Open(r.machine.Config); err == nil || !strings.Contains(err.Error(), "run a newer release") {
		t.Errorf("a newer format gives %v", err)
	}
}

// BenchmarkSysctlSwitch includes both writes to the disk.
func BenchmarkSysctlSwitch(b *testing.B) {
	r := newRig(b)
	for i := 0; b.Loop(); i++ {
		r.switchTo(sysctls("net.core.somaxconn", strconv.Itoa(i)))
	}
}

func TestAMachineWithVolumesIsNotInstalledAnew(t *testing.T) {
	r := newRig(t)
	r.machine.MayErase = func() error { return errors.New("the machine has volumes") }
	r.switching(structs.HostSettings{OSImage: "next"})(t.Context())
	r.expectFailed("the machine has volumes", &structs.HostSettings{})
}

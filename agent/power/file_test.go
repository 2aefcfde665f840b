package power

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

func TestAnOrderIsStoredOnlyWhenItHasReallyChanged(t *testing.T) {
	dir, now := t.TempDir(), time.Unix(1000, 0)
	file, err := openOrderFile(dir)
	must(t, err)

	for i, step := range []struct {
		after         time.Duration
		priority      int
		watts, stored structs.Watts
	}{
		{0, low, 100 * watt, 100 * watt},
		{time.Minute, low, 95 * watt, 100 * watt},
		{time.Second, low, 50 * watt, 50 * watt},
		{time.Second, low, 20 * watt, 50 * watt},
		{rewriteInterval, low, 20 * watt, 20 * watt},
		{0, high, 21 * watt, 21 * watt},
	} {
		now = now.Add(step.after)
		must(t, file.keep(now, peer.PowerOrder{Share: 300 * watt, Caps: []capping.Cap{{Priority: step.priority, Watts: step.watts}}}))

		again, err := openOrderFile(dir)
		if must(t, err); again.saved.Caps[0].Watts != step.stored {
			t.Errorf("step %d: %+v is stored, want %s", i, again.saved, step.stored)
		}
	}
}

func newZone(t *testing.T, enabled string) string {
	zone := filepath.Join(t.TempDir(), "sys/class/powercap/intel-rapl:0")
	must(t, os.MkdirAll(zone, 0o755))
	must(t, os.WriteFile(filepath.Join(zone, "constraint_0_power_limit_uw"), []byte("165000000\n"), 0o644))
	must(t, os.WriteFile(filepath.Join(zone, "enabled"), []byte(enabled+"\n"), 0o644))
	return zone
}

func wantLimit(t *testing.T, zone string, want int64) {
	t.Helper()
	if got, err := sensors.ReadNumber(zone, "constraint_0_power_limit_uw"); err != nil || got != want {
		t.Errorf("the limit is %d, %v; want %d", got, err, want)
	}
}

func TestRAPLLimitsAreRestoredAfterACrash(t *testing.T) {
	dir, zone := t.TempDir(), newZone(t, "1")
	limits, err := openRAPLLimits(dir, false)
	must(t, err)
	must(t, limits.set(map[string]structs.Watts{zone: 900 * watt}))
	wantLimit(t, zone, 165_000_000)
	must(t, limits.set(map[string]structs.Watts{zone: 80 * watt}))

	limits, err = openRAPLLimits(dir, false)
	if must(t, err); limits.inForce() != 80*watt {
		t.Errorf("the next agent finds %s in force", limits.inForce())
	}
	must(t, limits.set(map[string]structs.Watts{zone: 70 * watt}))
	wantLimit(t, zone, 70_000_000)

	must(t, limits.restore())
	wantLimit(t, zone, 165_000_000)
	if left, _ := os.ReadDir(dir); len(left) > 0 || limits.inForce() != 0 {
		t.Errorf("%v is left, and %s in force", left, limits.inForce())
	}
}

func TestNoRAPLLimitIsWrittenThatCouldNotBeRestoredOrWouldNotHold(t *testing.T) {
	damaged := t.TempDir()
	must(t, os.WriteFile(filepath.Join(damaged, originalsFileName), []byte("{"), 0o600))

	for name, test := range map[string]struct {
		dir, enabled string
		forbidden    bool
	}{
		"forbidden":        {t.TempDir(), "1", true},
		"disabled":         {t.TempDir(), "0", false},
		"no place to save": {filepath.Join(t.TempDir(), "gone"), "1", false},
		"damaged record":   {damaged, "1", false},
	} {
		zone := newZone(t, test.enabled)
		limits, _ := openRAPLLimits(test.dir, test.forbidden)
		if limits.set(map[string]structs.Watts{zone: 80 * watt}) == nil {
			t.Errorf("%s: the limit was set", name)
		}
		wantLimit(t, zone, 165_000_000)
	}
}

func TestALinkToTheRealRootIsTheRealRoot(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Symlink("/", filepath.Join(dir, "link")))
	if isRealRoot(dir) || !isRealRoot(filepath.Join(dir, "link")) {
		t.Error("want only the link taken for the real root")
	}
}

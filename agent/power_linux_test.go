package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

// orderPower forgets the last report, so that the next to be awaited is a later one.
func (r *rig) orderPower(order peer.PowerOrder) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.power = nil
	must(r.t, r.stream.Send(peer.ServerMessage{Power: &order}, patience))
}

func (r *rig) awaitPower(what string, wanted func(*peer.PowerReport) bool) (found peer.PowerReport) {
	r.t.Helper()
	r.eventually(what, func() bool {
		if r.power != nil {
			found = *r.power
		}
		return r.power != nil && wanted(&found)
	})
	return found
}

func TestTheMeterUnderTheHostRootIsReported(t *testing.T) {
	r := newRig(t)
	r.config.Host.Root, r.config.Power = t.TempDir(), structs.PowerRange{Idle: 100 * structs.Watt, Peak: 300 * structs.Watt}
	meter := filepath.Join(r.config.Host.Root, "sys/class/hwmon/hwmon3")
	must(t, os.MkdirAll(meter, 0o755))
	must(t, os.WriteFile(filepath.Join(meter, "name"), []byte("power_meter\n"), 0o644))
	must(t, os.WriteFile(filepath.Join(meter, "power1_average"), []byte("123000000\n"), 0o644))
	r.start()

	r.awaitPower("a first report", func(report *peer.PowerReport) bool { return report.Machine == r.hello.Machine })
	r.orderPower(peer.PowerOrder{Share: 300 * structs.Watt})
	got := r.awaitPower("a measured report", func(report *peer.PowerReport) bool { return report.Source == structs.PowerMeasured })
	if got.Watts != 123*structs.Watt || r.hello.Facts.Power != r.config.Power {
		t.Errorf("got %+v, and the facts have %+v", got, r.hello.Facts.Power)
	}

	must(t, os.WriteFile(filepath.Join(meter, "power1_average"), []byte("0\n"), 0o644))
	got = r.awaitPower("a complaint", func(report *peer.PowerReport) bool { return strings.Contains(report.Problem, "reads 0W") })
	if got.Source != structs.PowerEstimated || got.Watts < 100*structs.Watt {
		t.Errorf("it falls back on %+v", got)
	}
}

func TestABusyTaskIsCappedAndReleasedAndItsShareOutlivesTheAgent(t *testing.T) {
	r := newRig(t)
	r.config.Host.Root, r.config.CPU = t.TempDir(), 2*structs.Core
	r.config.Power = structs.PowerRange{Idle: 100 * structs.Watt, Peak: 300 * structs.Watt}
	low, high := shell("low", 1, "while :; do :; done"), shell("high", 2, forever)
	r.desire(low, high)
	r.start()
	keys := []supervisor.Key{{Task: low.Task, Run: r.await(low, healthy).Run}, {Task: high.Task, Run: r.await(high, healthy).Run}}

	client, err := supervisor.Connect(t.Context(), supervisor.Config{Dir: r.config.supervisorDir()})
	must(t, err)
	defer client.Close()
	if client.Info().Cgroups == "" {
		t.Skip("needs writable cgroups")
	}
	capOf := func(i int) structs.CPU {
		samples, err := client.Sample(t.Context(), keys)
		must(t, err)
		return samples[i].Cap
	}

	order := peer.PowerOrder{Share: 400 * structs.Watt, Priorities: map[string]int{"default/low": 10, "default/high": 90}}
	order.Caps = []capping.Cap{{Priority: 10, Watts: 5 * structs.Watt}}
	r.orderPower(order)
	r.awaitPower("a class that presses on its cap", func(report *peer.PowerReport) bool {
		return len(report.Classes) == 2 && report.Classes[0].Throttled && !report.Classes[1].Throttled
	})
	if capOf(0) < structs.Core/50 || capOf(0) > structs.Core/10 || capOf(1) != 0 {
		t.Errorf("the caps are %s and %s", capOf(0), capOf(1))
	}

	order.Caps = nil
	r.orderPower(order)
	r.eventually("the release", func() bool { return capOf(0) == 0 })

	order.Share = 110 * structs.Watt
	r.orderPower(order)
	r.eventually("the share to be stored", func() bool {
		stored, _ := os.ReadFile(filepath.Join(r.config.DataDir, "power.json"))
		return strings.Contains(string(stored), `"share":110`)
	})
	must(t, r.stop())
	r.stopServer()
	must(t, client.Cap(t.Context(), []supervisor.Cap{{Key: keys[0]}}))

	r.start()
	r.eventually("a cap of its own", func() bool { return capOf(0) > 0 })
}

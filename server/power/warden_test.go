package power

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

const (
	rack = "r/d/m/w/k"
	watt = structs.Watt
)

// site has a rack of a and b with a limit of 400 W, where a batch of priority 10 runs beside a service of 90.
type site struct {
	*pooltest.World
	*Warden

	now time.Time
	// priority is that of the work which is reported.
	priority int
}

func newSite(t *testing.T) *site {
	s := &site{World: pooltest.New(t), Warden: NewWarden(), now: time.Unix(1e9, 0), priority: 10}
	rated := func(facts *structs.Facts) { facts.Power = structs.PowerRange{Idle: 60 * watt, Peak: 300 * watt} }
	s.JoinAs(rack, rated, "a", "b")
	for name, priority := range map[string]int{"low": 10, "high": 90} {
		job := pooltest.Service(name, 2, 1)
		job.Priority, job.Resources.Power = &priority, 50*watt
		s.Run(job)
	}
	s.JoinAs("r/d/m/w/other", rated, "c")
	s.Root.Do(&root.ApplyPower{Domains: []structs.PowerDomain{{Path: rack, Limit: 400 * watt}}}, nil)
	s.Wait(time.Minute)
	return s
}

func (s *site) shards(string) *shard.State { return s.Shard.State() }

// draw has the machines report for a time, and returns what was done meanwhile.
func (s *site) draw(span time.Duration, fixed, low structs.Watts, throttled bool, machines ...string) (done string) {
	for end := s.now.Add(span); s.now.Before(end); s.now = s.now.Add(time.Second) {
		for _, machine := range machines {
			classes := []capping.Class{{Priority: s.priority, Watts: low * watt, Throttled: throttled}}
			reading := capping.Reading{Watts: (fixed + low) * watt, Classes: classes}
			s.Hear(s.now, []peer.PowerReport{{Machine: machine, Reading: reading, Source: structs.PowerMeasured}})
		}

		s.Warden.Step(s.now, s.Root.State())
		for _, change := range s.News(s.now) {
			done += fmt.Sprintf("capped %t, over %t; ", change.Capped, change.Over)
		}
		if command := s.Shed(s.now, s.Root.State(), s.shards)["default"]; command != nil {
			for _, task := range command.Tasks {
				done += fmt.Sprintf("%s %s; ", task.Relocation.Cause, task.Task.Job)
			}
		}
	}
	return done
}

func (s *site) rack() structs.PowerStatus {
	tree := Status(s.Root.State(), s.shards, s.Sights(s.Root.State(), s.shards), false)
	return tree[len(tree)-1]
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Fatalf("got %q, want %q", fmt.Sprint(got), want)
	}
}

func TestCapsComeFirstThenMovesAndStopsLast(t *testing.T) {
	s := newSite(t)
	expect(t, s.draw(time.Minute, 100, 50, false, "a", "b"), "")

	expect(t, s.draw(time.Second, 100, 150, false, "a", "b"), "capped true, over false; ")
	caps, _ := s.Caps("a")
	expect(t, caps, "[{10 90W}]")

	expect(t, s.draw(50*time.Second, 100, 90, true, "a", "b"), "")
	expect(t, s.draw(45*time.Second, 100, 90, true, "a", "b"), "power low; power low; ")
	expect(t, s.draw(30*time.Second, 230, 1, true, "a", "b"), "capped true, over true; overload low; overload low; ")
	expect(t, s.draw(10*time.Second, 100, 10, false, "a", "b"), "capped true, over false; capped false, over false; ")
}

func TestAMachineWithNoReadingCountsForWhatItReserves(t *testing.T) {
	s := newSite(t)
	s.draw(time.Second, 60, 10, false, "a", "b")
	expect(t, []any{s.rack().Drawn, s.rack().Source}, "[140W measured]")

	s.draw(10*time.Second, 60, 10, false, "a")
	b := s.Root.State().Machines.Get("b").Power
	expect(t, []any{s.rack().Drawn - b.Allowance, s.rack().Source}, "[130W partly_measured]")

	s.draw(10*time.Second, 0, 0, false)
	expect(t, []any{s.rack().Drawn, s.rack().Reserved, s.rack().Source}, "[320W 320W estimated]")
}

func TestAMeterCorrectsTheMachinesUntilItIsStale(t *testing.T) {
	s := newSite(t)
	meter := func(watts structs.Watts) error {
		return s.Meter(s.now, s.Root.State(), []structs.PowerReading{{Path: rack, Watts: watts * watt}})
	}
	for _, absurd := range []structs.Watts{0, 9000} {
		if err := meter(absurd); err == nil || !strings.Contains(err.Error(), "from 120W to 600W") {
			t.Errorf("%d W: %v", absurd, err)
		}
	}

	expect(t, meter(420), "<nil>")
	expect(t, s.draw(time.Second, 100, 50, false, "a", "b"), "capped true, over false; ")
	s.draw(time.Second, 100, 30, true, "a", "b")
	expect(t, s.rack().Drawn, "380W")
	s.draw(MeterFreshness, 100, 30, false, "a", "b")
	expect(t, s.rack().Drawn, "260W")

	s.draw(10*time.Second, 100, 30, false, "a")
	expect(t, meter(250), "<nil>")
	s.draw(time.Second, 100, 30, false, "a")
	expect(t, s.rack().Drawn, "250W")
}

func TestASilentMachineIsLeftItsShare(t *testing.T) {
	s := newSite(t)
	for limit, want := range map[structs.Watts]string{500: "[{10 137.5W}]", 240: "[{10 14W}]"} {
		s.Root.Do(&root.ApplyPower{Domains: []structs.PowerDomain{{Path: rack, Limit: limit * watt}}}, nil)
		s.draw(time.Second, 100, 200, false, "a")
		caps, _ := s.Caps("a")
		expect(t, caps, want)
	}
}

func TestOneReadingOfAMeterStopsNoTask(t *testing.T) {
	s := newSite(t)
	reading := []structs.PowerReading{{Path: rack, Watts: 900 * watt}}
	expect(t, s.Meter(s.now, s.Root.State(), reading), "<nil>")
	expect(t, s.draw(40*time.Second, 100, 1, true, "a", "b"), "capped true, over false; capped true, over true; ")

	expect(t, s.Meter(s.now, s.Root.State(), reading), "<nil>")
	expect(t, s.draw(time.Second, 100, 1, true, "a", "b"), "overload low; overload low; ")
}

func TestUnimportantGPUsStopWhenTheyStarveImportantWork(t *testing.T) {
	s := newSite(t)
	s.JoinAs(rack, func(facts *structs.Facts) {
		facts.Power, facts.Capacity.GPU = structs.PowerRange{Idle: 10 * watt, Peak: 300 * watt}, structs.WholeGPU
		facts.GPUs = []structs.GPUDevice{{Number: 0}}
	}, "g")
	job := pooltest.Service("train", 1, 1)
	job.Priority, job.Resources.Power, job.Resources.GPU = new(20), 50*watt, structs.WholeGPU
	s.Run(job)
	s.ExpectPlaced("train", 1)

	s.priority = 90
	expect(t, s.draw(20*time.Second, 128, 1, true, "a", "b", "g"), "capped true, over false; overload train; ")
}

func TestSharesComeToTheLimit(t *testing.T) {
	machines := &newSite(t).Root.State().Machines
	expect(t, (Share(&machines.Grid, machines.Get("a")) + Share(&machines.Grid, machines.Get("b"))).Rounded(), "400W")
}

func TestWhatIsAmissWithALimitIsSaidWithItsFigures(t *testing.T) {
	s := newSite(t)
	for domain, want := range map[structs.PowerDomain]string{
		{Path: rack, Limit: 100 * watt}:        "[the limit of r/d/m/w/k, 100W, is below the 120W that its machines draw when idle] []",
		{Path: "r/d", Limit: 390 * watt}:       "[the limit of r/d/m/w/k, 400W, is above the 390W of r/d, which it lies in] []",
		{Path: "r/e", Limit: structs.Kilowatt}: "[power domain r/e matches none of the 3 machines (a is in r/d/m/w/k)] []",
		{Path: rack, Limit: 125 * watt}: "[] [the machines of r/d/m/w/k draw 120W of its 125W when idle, " +
			"so its tasks will have little, and caps that begin there will not end]",
		{Path: rack, Limit: 200 * watt}: "[] [r/d/m/w/k has reserved 320W, which is more than 200W: " +
			"its tasks go on, and are capped if they draw too much]",
	} {
		expect(t, fmt.Sprint(Check(s.Root.State(), s.shards, &structs.ApplyPowerRequest{Domains: []structs.PowerDomain{domain}})), want)
	}
}

func TestAnAbsurdReportBecomesTheModel(t *testing.T) {
	model := structs.PowerModel{PowerRange: structs.PowerRange{Idle: 60 * watt, Peak: 300 * watt}}
	reading := capping.Reading{Classes: []capping.Class{{Priority: 900, Watts: structs.Megawatt}}}
	got := credible(peer.PowerReport{Reading: reading, Source: structs.PowerMeasured, CPU: 5000}, model)
	expect(t, []any{got.Watts, got.Source, got.Classes}, "[300W estimated [{100 300W false}]]")
}

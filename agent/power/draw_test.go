package power

import (
	"strings"
	"testing"

	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

func TestWhatIsBelieved(t *testing.T) {
	const modelled = 225_400
	measured, partly, estimated := structs.PowerMeasured, structs.PowerPartlyMeasured, structs.PowerEstimated

	for name, test := range map[string]struct {
		sensors.Readings

		watts   structs.Watts
		source  structs.PowerSource
		problem string
	}{
		"a meter before RAPL": {sensors.Readings{Meter: known(250 * watt), RAPL: known(120 * watt)}, 250 * watt, measured, ""},
		"RAPL and the rest":   {sensors.Readings{RAPL: known(120 * watt)}, 120*watt + 60*watt + 18_810, partly, ""},
		"zero":                {sensors.Readings{Meter: known(0)}, modelled, estimated, "reads 0W"},
		"negative":            {sensors.Readings{Meter: known(-5 * watt)}, modelled, estimated, "reads -5W"},
		"far below idle":      {sensors.Readings{Meter: known(9 * watt)}, modelled, estimated, "reads 9W"},
		"far above the peak":  {sensors.Readings{RAPL: known(900 * watt)}, modelled, estimated, "RAPL reads 900W"},
		"failing":             {sensors.Readings{Meter: sensors.Figure{Problem: "broken"}}, modelled, estimated, "broken"},
	} {
		w := newWorld(t, testFacts)
		w.add("low", 8*structs.Core)
		w.sense = func(int) sensors.Readings { return test.Readings }

		got := w.run(2)
		explained := strings.Contains(got.Problem, test.problem) && (got.Problem == "") == (test.problem == "")
		if got.Watts != test.watts || got.Source != test.source || !explained {
			t.Errorf("%s: got %+v, want %s, %s and %q", name, got, test.watts, test.source, test.problem)
		}
	}
}

func TestAnEstimatedModelYieldsToAMeterAndLearnsFromIt(t *testing.T) {
	w := newWorld(t, structs.Facts{Capacity: structs.Resources{CPU: 2 * structs.Core}})
	w.add("low", structs.Core)
	meter := known(180 * watt)
	w.sense = func(int) sensors.Readings { return sensors.Readings{Meter: meter} }
	if got := w.run(200); got.Watts != 180*watt || got.Source != structs.PowerMeasured {
		t.Errorf("got %+v", got)
	}

	meter = known(400 * watt)
	w.run(1)
	meter = known(0)
	got := w.run(1)
	if wantNear(t, "the corrected model", got.Watts, 180*watt); got.Source != structs.PowerEstimated {
		t.Errorf("got %+v", got)
	}
}

func TestAMeterIsFrozenOnlyIfTheLoadMovesWithoutIt(t *testing.T) {
	w := newWorld(t, testFacts)
	busy, meter := w.add("low", 0), known(100*watt)
	w.sense = func(int) sensors.Readings { return sensors.Readings{Meter: meter} }
	if got := w.run(1000); got.Source != structs.PowerMeasured {
		t.Errorf("on a steady machine, got %+v", got)
	}

	busy.wants = 16 * structs.Core
	if got := w.run(int(frozenAfter/peer.PowerInterval) + 1); got.Watts < 360*watt || !strings.Contains(got.Problem, "stays at 100W") {
		t.Errorf("got %+v", got)
	}

	meter = known(390 * watt)
	if got := w.run(1); got.Watts != 390*watt || got.Problem != "" {
		t.Errorf("once it moves, got %+v", got)
	}
}

func TestGPUsAreInTheDrawAndInNoClass(t *testing.T) {
	facts := structs.Facts{Capacity: structs.Resources{CPU: 16 * structs.Core, GPU: 2 * structs.WholeGPU}}
	model := structs.PowerModelOf(&facts, nil)
	w := newWorld(t, facts)
	w.add("low", 16*structs.Core).Reserved.GPU = structs.WholeGPU

	if got := w.run(2); got.Watts != model.Idle+(80+270)*watt || got.Classes[0].Watts != 80*watt {
		t.Errorf("by the model, got %+v", got)
	}
	w.sense = func(int) sensors.Readings { return sensors.Readings{GPUs: known(160 * watt)} }
	if got := w.run(1); got.Watts != model.Idle+(80+100)*watt || got.Classes[0].Watts != 80*watt || got.Source != structs.PowerPartlyMeasured {
		t.Errorf("by nvidia-smi, got %+v", got)
	}
}

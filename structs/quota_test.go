package structs

import (
	"encoding/json"
	"testing"
)

func fromJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%.80s: %v", text, err)
	}
	return value
}

func TestAMachineCountsAgainstTheMostExactQuota(t *testing.T) {
	quotas := []Quota{{Type: "gen5"}, {Region: "east", Type: "gen6"}, {Region: "east"}, {}}
	for _, test := range []struct {
		region, machineType string
		want                int
	}{{"east", "gen6", 1}, {"east", "gen5", 2}, {"east", "", 2}, {"west", "gen5", 0}, {"west", "gen6", 3}, {"west", "", 3}} {
		if got := QuotaFor(quotas, test.region, test.machineType); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}

	if got := QuotaFor(quotas[:3], "west", ""); got != -1 {
		t.Errorf("a machine that no quota is for counts against %d", got)
	}
}

func TestHowManyMachinesAQuotaAdmits(t *testing.T) {
	machine := Amount{Machines: 1, RRU: 1500, CPU: 8 * Core, Memory: 16 * GiB}
	for text, want := range map[string]int{
		`{"machines": 3}`:               3,
		`{"machines": 0, "cpu": 8}`:     0,
		`{"machines": 3, "cpu": 1}`:     3,
		`{"rru": 4.5}`:                  3,
		`{"rru": 4.499}`:                2,
		`{"rru": 3, "machines": 5}`:     2,
		`{"cpu": 16}`:                   2,
		`{"cpu": 16.001}`:               3,
		`{"cpu": 1, "memory": "40GiB"}`: 3,
		`{"cpu": 8, "gpu": 4}`:          1,
		`{"gpu": 4}`:                    0,
	} {
		quota, held := fromJSON[Quota](t, text), Amount{}
		for held.Machines < 100 && quota.Admits(held, machine) {
			held = held.Add(machine)
		}
		if held != machine.Times(want) {
			t.Errorf("%s admits %+v, want %d machines", text, held, want)
		}
	}
}

func TestWhatATaskIsShortOf(t *testing.T) {
	used, task := Amount{CPU: 3 * Core, Memory: 3 * GiB, GPU: WholeGPU}, AmountOf(Resources{CPU: Core, Memory: GiB})
	for text, want := range map[string]string{
		`{"machines": 0}`:                  "",
		`{"cpu": 4, "memory": "4GiB"}`:     "",
		`{"cpu": 3.999, "memory": "1GiB"}`: "cpu",
		`{"memory": "3.9GiB"}`:             "memory",
		`{"gpu": 0}`:                       "",
	} {
		if quota := fromJSON[Quota](t, text); quota.Short(used, task) != want {
			t.Errorf("%s: got %q, want %q", text, quota.Short(used, task), want)
		}
	}

	if quota := (Quota{GPU: new(WholeGPU)}); quota.Short(used, Amount{GPU: 1}) != "gpu" {
		t.Error("a share fits in a quota that is used up")
	}
}

func TestAQuotaInWords(t *testing.T) {
	quota := fromJSON[Quota](t, `{"region": "east", "type": "gen5", "machines": 0, "rru": "1.5", "cpu": 2, "memory": "1GiB", "gpu": 0.5}`)
	if got := quota.Size() + " " + quota.Where(); got != "machines 0, rru 1.5, cpu 2, memory 1GiB, gpu 0.5 of type gen5 in east" {
		t.Errorf("got %q", got)
	}
}

func TestRRUAndMachineTypes(t *testing.T) {
	for text, want := range map[string]RRU{"0": 0, "0.001": 1, "1.5": 1500, "1.2346": 1235, "1e11": maxQuotaRRU} {
		if got, err := ParseRRU(text); err != nil || got != want || fromJSON[RRU](t, got.String()) != want {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{"-1": "negative", "2x": "unit", "1e13": "too many", "0.0001": "smallest", "NaN": "not"} {
		_, err := ParseRRU(text)
		wantInvalid(t, text, err, want)
	}

	for typed, field := range map[*MachineType]string{
		{Name: "a b", RRU: WholeRRU}: "name", {Name: "g"}: "rru", {Name: "g", RRU: maxMachineRRU + 1}: "rru",
		{Name: "g", RRU: 1, PowerIdle: 2, PowerPeak: 2}: "power_peak", {Name: "g", RRU: 1, PowerCurve: []Watts{1, 5, 4}}: "power_curve",
		{Name: "g", RRU: 1, PowerCurve: []Watts{1}}: "power_curve", {Name: "g", RRU: 1, PowerIdle: 1, PowerCurve: []Watts{1, 2}}: "power_curve",
	} {
		machineType := *typed
		if err := AsError(machineType.Validate()); err == nil || err.Field != field {
			t.Errorf("%+v: got %v", machineType, err)
		}
	}
}

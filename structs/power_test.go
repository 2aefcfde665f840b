package structs

import (
	"fmt"
	"testing"
)

func TestWatts(t *testing.T) {
	good := map[string]string{"40W": "40W", "40": "40W", "12 kW": "12kW", "1500w": "1.5kW", "2.5MW": "2.5MW", "0.25W": "0.25W"}
	for text, want := range good {
		if got, err := ParseWatts(text); err != nil || got.String() != want {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
	bad := map[string]string{"5mW": "W, kW or MW", "3kVA": "W, kW or MW", "-1W": "negative", "1e30": "more than", "": "is not"}
	for text, want := range bad {
		_, err := ParseWatts(text)
		wantInvalid(t, text, err, want)
	}
}

func TestAModelComesFromFlagsThenTypeThenSize(t *testing.T) {
	curved := &MachineType{PowerCurve: []Watts{100 * Watt, 250 * Watt, 300 * Watt}}
	for _, test := range []struct {
		own         PowerRange
		machineType *MachineType
		want        string
	}{
		{PowerRange{}, nil, "estimated 21W 55W 101W"},
		{PowerRange{}, curved, "type 100W 250W 300W"},
		{PowerRange{Peak: 500 * Watt}, curved, "stated 100W 400W 500W"},
		{PowerRange{Peak: 100 * Watt}, nil, "stated 21W 54W 100W"},
		{PowerRange{Idle: 400 * Watt}, curved, "stated 400W 460W 480W"},
	} {
		model := PowerModelOf(&Facts{Power: test.own, Capacity: Resources{CPU: 16 * Core}}, test.machineType)
		got := fmt.Sprint(model.Source, " ", model.Draw(0).Rounded(), model.Draw(FullLoad/2).Rounded(), model.Draw(FullLoad).Rounded())
		if got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestPowerRequestsThatAreRefused(t *testing.T) {
	for want, request := range map[string]ApplyPowerRequest{
		"names no":       {},
		"not a path":     {Domains: []PowerDomain{{Path: "east//m", Limit: Watt}}},
		"there are five": {Domains: []PowerDomain{{Path: "a/b/c/d/e/f", Limit: Watt}}},
		"is missing":     {Domains: []PowerDomain{{Path: "east"}}},
		"not a ratio":    {Domains: []PowerDomain{{Path: "east", Limit: Watt, Overcommit: 0.5}}},
		"named twice":    {Domains: []PowerDomain{{Path: "east", Limit: Watt}}, Remove: []string{"east"}},
	} {
		wantInvalid(t, want, request.Validate(), want)
	}
}

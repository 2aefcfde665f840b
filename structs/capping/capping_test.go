package capping

import (
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/twine/twine/structs"
)

const w = structs.Watt

func at(second int) time.Time { return time.Unix(int64(second), 0) }

// reading is of a machine that idles at 100W. Its classes have the priorities 0, 1 and so on.
func reading(classes ...structs.Watts) Reading {
	r := Reading{Watts: 100 * w}
	for priority, watts := range classes {
		r.Watts, r.Classes = r.Watts+watts, append(r.Classes, Class{Priority: priority, Watts: watts})
	}
	return r
}

func throttled(r Reading) Reading {
	r.Classes[0].Throttled = true
	return r
}

func rack(limit structs.Watts, machines ...int) []Domain {
	return []Domain{{Path: "rack", Limit: limit, Machines: machines}}
}

func TestTheLowestPriorityGivesWayFirst(t *testing.T) {
	for name, test := range map[string]struct {
		readings []Reading
		want     [][]Cap
		priority int
	}{
		"at the trigger": {[]Reading{reading(200*w, 200*w), reading(180*w, 200*w)}, [][]Cap{nil, nil}, 0},
		"in proportion":  {[]Reading{reading(600*w, 200*w), reading(100*w, 200*w)}, [][]Cap{{{0, 300 * w}}, {{0, 50 * w}}}, 0},
		"then the next": {
			[]Reading{reading(50*w, 400*w, 450*w), reading(50*w, 200*w)},
			[][]Cap{{{0, 0}, {1, 200 * w}}, {{0, 0}, {1, 100 * w}}}, 1,
		},
		"idle is too much": {[]Reading{reading(10*w, 10*w), {Watts: 2000 * w}}, [][]Cap{{{0, 0}, {1, 0}}, nil}, 1},
	} {
		caps, verdicts := new(Controller).Step(at(0), rack(1000*w, 0, 1), test.readings)
		if !reflect.DeepEqual(caps, test.want) || verdicts[0].Priority != test.priority {
			t.Errorf("%s: the caps are %v, up to priority %d; want %v", name, caps, verdicts[0].Priority, test.want)
		}
	}
}

func TestUnmeteredDrawCountsAgainstTheLimit(t *testing.T) {
	domains := rack(1000*w, 0)
	domains[0].Unmetered = 500 * w

	caps, verdicts := new(Controller).Step(at(0), domains, []Reading{reading(500 * w)})
	want := Verdict{Drawn: 1100 * w, CappedSince: at(0), OverSince: at(0), ShortSince: at(0)}
	if caps[0][0].Watts != 350*w || verdicts[0] != want {
		t.Errorf("the caps are %v, and the verdict is %+v", caps, verdicts[0])
	}
}

func TestCapsEndOnlyAfterAnUnbrokenCalm(t *testing.T) {
	var c Controller
	draws := []structs.Watts{900, 700, 700, 700, 820, 700, 700, 700, 700, 700, 700, 870}
	for second, draw := range draws {
		caps, verdicts := c.Step(at(second), rack(1000*w, 0), []Reading{reading(draw * w)})

		capped, short := second < 10, second == 0
		if (caps[0] != nil) != capped || verdicts[0].CappedSince.Equal(at(0)) != capped || verdicts[0].ShortSince.IsZero() == short {
			t.Errorf("after %d s the caps are %v, and the verdict is %+v", second, caps, verdicts[0])
		}
		if capped && caps[0][0].Watts != 850*w {
			t.Errorf("after %d s the cap is %v, not all that is left", second, caps[0])
		}
	}
}

func TestWorkThatPressesOnItsCapIsNeverLetLoose(t *testing.T) {
	var c Controller
	for second := range 60 {
		if caps, _ := c.Step(at(second), rack(1000*w, 0), []Reading{throttled(reading(750 * w))}); caps[0] == nil {
			t.Fatalf("the cap ended after %d s", second)
		}
	}
}

func TestANewControllerTakesOverCaps(t *testing.T) {
	if caps, _ := new(Controller).Step(at(0), rack(1000*w, 0), []Reading{throttled(reading(10 * w))}); caps[0] == nil {
		t.Error("a class that was throttled has no cap")
	}
}

func TestADomainThatWentAwayIsForgotten(t *testing.T) {
	var c Controller
	c.Step(at(0), rack(1000*w, 0), []Reading{reading(2000 * w)})
	c.Step(at(1), nil, nil)
	if caps, _ := c.Step(at(2), rack(1000*w, 0), []Reading{reading(850 * w)}); caps[0] != nil {
		t.Errorf("the caps are %v", caps)
	}
}

func TestAParentCountsWhatItsChildrenHaveCut(t *testing.T) {
	domains := append(rack(1000*w, 0), Domain{Path: "row", Limit: 2000 * w, Machines: []int{0, 1}})
	caps, _ := new(Controller).Step(at(0), domains, []Reading{reading(3000 * w), reading(800 * w)})
	if want := [][]Cap{{{0, 850 * w}}, nil}; !reflect.DeepEqual(caps, want) {
		t.Errorf("the caps are %v, want %v", caps, want)
	}
}

func TestOneStepBringsEveryDomainWithinItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		watts := func(least, most int) structs.Watts {
			return structs.Watts(rapid.IntRange(least, most).Draw(t, "watts")) * w
		}
		readings := make([]Reading, 4)
		for i := range readings {
			readings[i] = reading(watts(0, 300), watts(0, 300), watts(0, 300))
			readings[i].Classes[0].Throttled = rapid.Bool().Draw(t, "throttled")
		}
		domains := []Domain{
			{Path: "a", Limit: watts(200, 2000), Machines: []int{0, 1}},
			{Path: "b", Limit: watts(200, 2000), Machines: []int{2, 3}},
			{Path: "row", Limit: watts(400, 4000), Machines: []int{0, 1, 2, 3}},
		}

		caps, _ := new(Controller).Step(at(0), domains, readings)
		for _, domain := range domains {
			var drawn structs.Watts
			for _, machine := range domain.Machines {
				drawn += readings[machine].Watts
				for _, each := range caps[machine] {
					drawn -= max(0, readings[machine].Classes[each.Priority].Watts-each.Watts)
				}
			}
			if drawn > domain.Limit {
				t.Fatalf("%s draws %s of %s under the caps %v", domain.Path, drawn, domain.Limit, caps)
			}
		}
	})
}

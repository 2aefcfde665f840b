package promise_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twine/twine/server/promise"
	"github.com/twine/twine/structs"
)

// group is so many like machines. Each has 4GiB for every core.
type group struct {
	count             int
	place, kind       string
	cores, gpuDevices int
}

func fleetOf(t testing.TB, groups ...group) *promise.Fleet {
	fleet := &promise.Fleet{}
	for _, g := range groups {
		place, err := structs.ParseTopology(g.place)
		if err != nil {
			t.Fatal(err)
		}
		for range g.count {
			fleet.Add(place, g.kind, structs.Resources{
				CPU: structs.CPU(g.cores) * structs.Core, Memory: structs.Bytes(g.cores) * 4 * structs.GiB,
				GPU: structs.GPU(g.gpuDevices) * structs.WholeGPU,
			})
		}
	}
	return fleet
}

type (
	spec  = structs.Entitlement
	quota = structs.Quota
)

func machines(n int) quota { return quota{Machines: &n} }
func cores(n int) quota    { return quota{CPU: new(structs.CPU(n) * structs.Core)} }
func gpus(n int) quota     { return quota{GPU: new(structs.GPU(n) * structs.WholeGPU)} }
func rru(n float64) quota  { return quota{RRU: new(structs.RRU(n * float64(structs.WholeRRU)))} }

func in(region string, q quota) quota   { q.Region = region; return q }
func ofType(kind string, q quota) quota { q.Type = kind; return q }

func top(name string, quotas ...quota) spec { return spec{Name: name, Quotas: quotas} }
func child(parent, name string, quotas ...quota) spec {
	return spec{Name: name, Parent: parent, Quotas: quotas}
}
func buffered(e spec) spec               { e.Buffer = structs.BufferMSB; return e }
func pinned(e spec, pins ...string) spec { e.Datacenters = pins; return e }

var speeds = []structs.MachineType{{Name: "fast", RRU: 3 * structs.WholeRRU}}

func promises(specs ...spec) promise.Promises {
	return promise.Promises{Entitlements: append([]spec{{Name: structs.DefaultEntitlement}}, specs...), MachineTypes: speeds}
}

func text(shortfalls []promise.Shortfall) string {
	var lines []string
	for _, shortfall := range shortfalls {
		lines = append(lines, shortfall.String())
	}
	return strings.Join(lines, "\n")
}

var (
	twoRegions = []group{{60, "east/dc1/m1", "", 8, 0}, {40, "east/dc2/m1", "fast", 32, 4}, {100, "west/dc1/m1", "", 8, 0}}
	threeMSBs  = []group{{4, "east/dc1/m1", "", 8, 0}, {6, "east/dc1/m2", "", 8, 0}, {4, "east/dc1/m3", "", 8, 0}}
)

type reviewCase struct {
	name          string
	fleet         []group
	before, after []spec
	want          string
}

func review(t *testing.T, cases []reviewCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			verdict := promise.Review(fleetOf(t, c.fleet...), promises(c.before...), promises(c.after...))
			if got := text(verdict.Shortfalls); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestAPromiseForAnywhereMakesWay(t *testing.T) {
	loose := top("a", machines(160))
	review(t, []reviewCase{
		{"for a region", twoRegions, []spec{top("a", machines(100))}, []spec{top("a", machines(100)), top("b", in("west", machines(100)))}, ""},
		{"for a type", twoRegions, []spec{loose}, []spec{loose, top("b", ofType("fast", machines(40)))}, ""},
		{"for a pin", twoRegions, []spec{loose}, []spec{loose, pinned(top("b", machines(40)), "east/dc1")}, ""},
		{"for GPUs", twoRegions, []spec{top("a", cores(1280))}, []spec{top("a", cores(1280)), top("b", gpus(160))}, ""},
		{"for cores", twoRegions, []spec{loose}, []spec{loose, top("b", cores(1280))}, ""},
		{"but gives nothing up", twoRegions, []spec{loose}, []spec{loose, top("b", in("west", machines(41)))},
			"b is short by 1 machine in west: it is promised 41 machines, and the fleet has 100 machines there, " +
				"of which other promises take 60 machines (a)"},
	})
}

func TestWhatAQuotaCounts(t *testing.T) {
	fast := []group{{3, "east/dc1/m1", "fast", 8, 0}}
	review(t, []reviewCase{
		{"rru as far as machines fit", fast, nil, []spec{top("a", rru(11.9))}, ""},
		{"rru with room for another machine", fast, nil, []spec{top("a", rru(12))},
			"a is short by 3 rru anywhere: it is promised 12 rru, and the fleet has 9 rru there"},
		{"rru that no machine fits in", fast, nil, []spec{top("a", rru(2))},
			"a is short by 2 rru anywhere: it is promised 2 rru, and the fleet has 0 rru there " +
				"(only machines of at most 2 rru fit in the quota, and all are faster)"},
		{"the first of machines and rru", fast, nil, []spec{top("a", quota{Machines: new(50), RRU: rru(6).RRU}), top("b", machines(1))}, ""},
		{"machines and not the cpu beside them", fast, nil, []spec{top("a", quota{Machines: new(3), CPU: cores(999).CPU})}, ""},
		{"every size", fast, nil, []spec{top("a", quota{CPU: cores(1).CPU, Memory: new(100 * structs.GiB)})},
			"a is short by 4GiB of memory anywhere: it is promised 100GiB of memory, and the fleet has 96GiB of memory there"},
		{"nothing for zero", nil, nil, []spec{top("a", machines(0)), top("b", gpus(0))}, ""},
		{"a machine against one quota only", fast, nil, []spec{top("a", machines(1), ofType("fast", machines(1)))},
			"a is short by 1 machine anywhere: it is promised 1 machine, and the fleet has 0 machines there " +
				"(machines are up in east/dc1, of type fast)"},
		{"no fleet", nil, nil, []spec{top("a", machines(1))},
			"a is short by 1 machine anywhere: it is promised 1 machine, and the fleet has 0 machines there (no machine is up)"},
	})
}

func TestBuffers(t *testing.T) {
	safe := buffered(top("a", machines(8)))
	review(t, []reviewCase{
		{"holds", threeMSBs, nil, []spec{safe}, ""},
		{"names the worst MSB", threeMSBs, nil, []spec{buffered(top("a", machines(11)))},
			"without msb east/dc1/m2, a would be short by 3 machines anywhere: it is promised 11 machines, " +
				"and the fleet would have 8 machines there"},
		{"is not for others to take", threeMSBs, []spec{safe}, []spec{safe, top("b", machines(1))},
			"without msb east/dc1/m2, a would be short by 1 machine anywhere: it is promised 8 machines, " +
				"and the fleet would have 8 machines there, of which other promises take 1 machine"},
		{"is checked when it is added", threeMSBs, []spec{top("a", machines(9))}, []spec{buffered(top("a", machines(9)))},
			"without msb east/dc1/m2, a would be short by 1 machine anywhere: it is promised 9 machines, " +
				"and the fleet would have 8 machines there"},
		{"ignores what others lose elsewhere", append([]group{{5, "west/dc1/m1", "", 8, 0}}, threeMSBs...),
			nil, []spec{buffered(top("a", in("east", machines(8)))), top("b", in("west", machines(5)))}, ""},
	})
}

func TestChildren(t *testing.T) {
	one := []group{{1, "east/dc1/m1", "", 8, 0}}
	review(t, []reviewCase{
		{"share a machine", one, nil, []spec{child("default", "a", cores(4)), child("default", "b", in("east", cores(4)))}, ""},
		{"are summed", one, nil, []spec{child("default", "a", cores(4)), child("default", "b", cores(5))},
			"the children of default are short by 1 cpu anywhere: they are promised 9 cpu together, and the fleet has 8 cpu there"},
		{"hold whole machines against others", one, []spec{child("default", "a", cores(1))},
			[]spec{child("default", "a", cores(1)), top("b", machines(1))},
			"b is short by 1 machine anywhere: it is promised 1 machine, and the fleet has 1 machine there, " +
				"of which other promises take 1 machine (default)"},
		{"nest", twoRegions, nil, []spec{child("default", "a", in("west", cores(800))), child("default", "b", cores(1761))},
			"the children of default are short by 1 cpu anywhere: they are promised 2561 cpu together, and the fleet has 2560 cpu there"},
		{"fit a parent's cpu", twoRegions, nil, []spec{top("p", cores(10)), child("p", "a", cores(6)), child("p", "b", cores(5))},
			"the children of p are short by 1 cpu anywhere: they are promised 11 cpu together, and its quotas cover at most 10 cpu"},
		{"fit a parent's machines", twoRegions, nil, []spec{top("p", machines(2)), child("p", "a", cores(65))},
			"the children of p are short by 1 cpu anywhere: they are promised 65 cpu together, and its quotas cover at most 64 cpu"},
		{"fit a parent's rru", twoRegions, nil, []spec{top("p", rru(7)), child("p", "a", cores(72))}, ""},
		{"fit a parent's region", twoRegions, nil, []spec{top("p", in("east", cores(10))), child("p", "a", in("west", cores(1)))},
			"the children of p are short by 1 cpu in west: they are promised 1 cpu together, and its quotas cover at most 0 cpu"},
		{"keep a parent from shrinking", twoRegions, []spec{top("p", cores(10)), child("p", "a", cores(6))},
			[]spec{top("p", cores(5)), child("p", "a", cores(6))},
			"the children of p are short by 1 cpu anywhere: they are promised 6 cpu together, and its quotas cover at most 5 cpu"},
	})
}

func TestOnlyNewOrWorseShortfallsCount(t *testing.T) {
	over, unsafe := top("z", in("west", machines(150))), buffered(top("z", in("west", machines(50))))
	overdrawn := child("default", "z", in("west", cores(9000)))
	review(t, []reviewCase{
		{"another region", twoRegions, []spec{over}, []spec{over, top("a", machines(100))}, ""},
		{"a shrink", twoRegions, []spec{over}, []spec{top("z", in("west", machines(120)))}, ""},
		{"a broken buffer elsewhere", twoRegions, []spec{unsafe}, []spec{unsafe, top("a", in("east", machines(9)))}, ""},
		{"a sibling elsewhere", twoRegions, []spec{overdrawn}, []spec{overdrawn, child("default", "a", cores(9))}, ""},
		{"growth", twoRegions, []spec{over}, []spec{top("z", in("west", machines(151)))},
			"z is short by 51 machines in west: it is promised 151 machines, and the fleet has 100 machines there"},
	})

	before := promises(top("a", rru(280)), top("b", machines(1)))
	slower := before.With([]spec{top("b")}, []structs.MachineType{{Name: "fast", RRU: structs.WholeRRU}})
	got := text(promise.Review(fleetOf(t, twoRegions...), before, slower).Shortfalls)
	if !strings.HasPrefix(got, "a is short by 80 rru") {
		t.Errorf("slowing a type down gave %q", got)
	}
}

func TestSmallClustersAreToldToShare(t *testing.T) {
	for _, c := range []struct {
		machines        int
		after           []spec
		remedy, warning bool
	}{
		{1, []spec{top("a", cores(4)), top("b", cores(4))}, true, false},
		{1, []spec{top("a", cores(4)), top("b", cores(5))}, false, false},
		{1, []spec{top("a", machines(1)), top("b", cores(1))}, false, false},
		{3, []spec{top("a", cores(2))}, false, true},
		{3, []spec{top("a", cores(7))}, false, false},
		{3, []spec{child("default", "a", cores(2))}, false, false},
		{500, []spec{top("a", cores(2))}, false, false},
	} {
		verdict := promise.Review(fleetOf(t, group{c.machines, "east", "", 8, 0}), promises(), promises(c.after...))
		const advice = `parent = "default"`
		if strings.Contains(verdict.Remedy, advice) != c.remedy || strings.Contains(fmt.Sprint(verdict.Warnings), advice) != c.warning {
			t.Errorf("%d machines and %+v: %+v", c.machines, c.after, verdict)
		}
	}
}

func TestAssess(t *testing.T) {
	fleet := fleetOf(t, threeMSBs...)
	all := promises(buffered(top("a", machines(6))), top("b", machines(3)), child("b", "c", cores(1)))

	outlook := promise.Assess(fleet, all, "c")
	want := "map[{datacenter east/dc1}:3 machines anywhere, by 3 machines {msb east/dc1/m2}:3 machines anywhere, by 1 machine " +
		"{region east}:3 machines anywhere, by 3 machines]"
	if got := fmt.Sprint(outlook.Losses); got != want || len(outlook.Shortfalls) > 0 {
		t.Errorf("a child has %s and %v", got, outlook.Shortfalls)
	}
	if got := text(promise.Assess(fleet, all, "a").Shortfalls); !strings.HasPrefix(got, "without msb east/dc1/m2, a would be short by 1 ") {
		t.Errorf("a broken buffer gave %q", got)
	}

	for _, name := range []string{"a", "b"} {
		got := text(promise.Assess(fleet, promises(top("a", machines(8)), top("b", machines(8))), name).Shortfalls)
		if !strings.HasPrefix(got, name+" is short by 2 machines") {
			t.Errorf("of two rivals, %s has %q", name, got)
		}
	}
	if outlook := promise.Assess(fleet, all, "default"); len(outlook.Losses)+len(outlook.Shortfalls) > 0 {
		t.Errorf("with no promise there is %+v", outlook)
	}
}

func TestALossIsBlamedOnlyForWhatItTakes(t *testing.T) {
	fleet := fleetOf(t, group{1, "east/dc1/m1", "", 8, 8}, group{2, "east/dc1/m2", "", 8, 0}, group{3, "west/dc1/m1", "", 8, 0})
	west, small := promise.Domain{Level: "region", Path: "west"}, promise.Domain{Level: "msb", Path: "east/dc1/m1"}

	outlook := promise.Assess(fleet, promises(top("ml", gpus(8)), top("web", machines(5))), "ml")
	if outlook.Losses[west] != "" || outlook.Losses[small] == "" || outlook.Short {
		t.Errorf("the one machine with GPUs is in the east, yet: %+v", outlook)
	}

	outlook = promise.Assess(fleet, promises(top("web", machines(10))), "web")
	if got := outlook.Losses[small]; got != "10 machines anywhere, by 1 machine more" || !outlook.Short {
		t.Errorf("a promise that is short already has %+v", outlook)
	}
}

package root_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

func TestStoredFormatsStillOpen(t *testing.T) {
	log := founded(t)
	facts := structs.Facts{Capacity: structs.Resources{CPU: 1500, Memory: structs.GiB}, Labels: map[string]string{"disk": "ssd"}}
	simulated := root.SimulatedMachine{ID: "s", Description: broker.Description{Name: "sim", Facts: facts}}

	apply := applying(log, promised("org", 1), structs.Entitlement{Name: "kid", Parent: "org"}, promised("gone", 1))
	apply.MachineTypes = []structs.MachineType{{Name: "gen5", RRU: 1500}}

	window := structs.ScheduleMaintenanceRequest{After: new(structs.Duration(0)),
		Duration: structs.DefaultWindowLead, Loses: structs.LosesPower}
	window.MachineSelector = named("sim")

	tuned := structs.Profile{Name: "tuned", HostSettings: structs.HostSettings{TransparentHugepages: "never"}}.WithDefaults()
	team, tunable := structs.Entitlement{Name: "team", Profile: "tuned", Warm: structs.Warm{Predict: true}}, facts
	tunable.Host.Can = map[string][]string{structs.SettingTHP: {"never"}}

	racked := facts
	racked.Topology = structs.Topology{Region: "r", Datacenter: "d", MSB: "m", Row: "w", Rack: "k"}
	limit := structs.PowerDomain{Path: "r/d/m/w/k", Limit: 500 * structs.Watt}

	for _, command := range []root.Command{
		&root.JoinServer{Server: server("y", "two", "10.0.0.2")},
		&root.JoinServer{Server: server("x", "three", "10.0.0.3")},
		&root.DescribeServer{Server: server("y", "two", "10.0.0.9")},
		&root.RemoveServer{Name: "three"},
		&root.RegisterMachine{ID: "m", KeyID: "k", Description: broker.Description{Name: "web", Address: "10.0.1.1", Facts: facts}},
		&root.RegisterSimulated{KeyID: "f", Machines: []root.SimulatedMachine{simulated}},
		apply,
		&root.RemoveEntitlement{Name: "gone", Revision: 4},
		&root.ClaimMachines{Claims: []root.Claim{
			{Entitlement: "default", Borrow: at("m", 0)},
			{Entitlement: "org", Recall: at("m", 1), SetNeeds: true, Needs: []root.Need{{Require: []string{"true"}}}},
		}},
		&root.SettleMachines{Entitlement: "default", Lost: at("m", 1)},
		&root.JudgeMachines{Verdicts: []fsm.Verdict{{Machine: "s", Down: true}}},
		&root.CordonMachines{Request: structs.CordonMachinesRequest{MachineSelector: named("web"), Reason: "fan"}},
		&root.UndrainMachines{Selector: named("web")},
		&root.DrainMachines{Request: structs.DrainMachinesRequest{
			CordonMachinesRequest: structs.CordonMachinesRequest{MachineSelector: named("web")}, Fleet: true,
		}},
		&root.ScheduleWindow{Request: window},
		&root.ReportFaults{Machine: "s", Faults: []structs.Fault{{Check: "disk", Reason: "read-only", Drain: true}}},
		&root.CancelWindow{Number: 1},
		&root.ScheduleWindow{Request: window},
		&root.AdvanceWindow{Number: 2, To: structs.WindowPreparing},
		&root.RegisterMachine{ID: "o", KeyID: "o", Description: broker.Description{Name: "old", Address: "10.0.1.2", Facts: facts}},
		&root.JudgeMachines{Verdicts: []fsm.Verdict{{Machine: "o", Down: true}}},
		&root.RemoveMachines{Selector: named("old", "web")},

		&root.ApplyProfiles{Profiles: []structs.Profile{tuned, structs.Profile{Name: "gone"}.WithDefaults()}},
		&root.DeleteProfile{Name: "gone"},
		&root.RevertProfile{Name: "tuned", Version: 1},
		&root.ApplyEntitlements{Entitlements: []structs.Entitlement{team.WithDefaults()}},
		&root.RegisterMachine{ID: "t", KeyID: "t", Description: broker.Description{Name: "tunable", Address: "10.0.1.3", Facts: tunable}},
		&root.SteerProfiles{Warm: []root.Warming{{Ticket: at("t", 0)[0], Entitlement: "team"}}},
		&root.ReportHost{Machine: "t", Status: structs.HostStatus{Serial: 1, State: structs.HostDone, Took: 1}},
		&root.ClaimMachines{Claims: []root.Claim{{Entitlement: "team", Borrow: at("t", 0)}}},
		&root.ReportHost{Machine: "t", Status: structs.HostStatus{Serial: 1, State: structs.HostFailed, Reason: "drifted"}},

		&root.RegisterMachine{ID: "p", KeyID: "p", Description: broker.Description{Name: "fed", Address: "10.0.1.4", Facts: racked}},
		&root.ApplyPower{Domains: []structs.PowerDomain{limit, {Path: "gone", Limit: limit.Limit}}},
		&root.ApplyPower{Remove: []string{"gone"}},
		&root.ClaimMachines{Claims: []root.Claim{
			{Entitlement: "default", Borrow: at("p", 0), Allow: []root.Allowance{{Machine: "p", Watts: 2 * structs.Watt}}},
		}},
		&root.SettleMachines{Entitlement: "default", Reserved: []root.Allowance{{Machine: "p", Watts: structs.Watt, Serial: 1}}},
		&root.AnnouncePower{Changes: []root.PowerChange{{Path: limit.Path, Drawn: limit.Limit, Capped: true}}},

		&root.CreateShard{Request: structs.CreateShardRequest{Name: "second", Replicas: 3}},
		&root.CreateShard{Request: structs.CreateShardRequest{Name: "third", Replicas: 5}},
		&root.DeleteShard{Name: "third"},
		&root.OpenShard{Name: "second"},
		&root.ReseatShards{Lost: []string{"y"}},
		&root.BeginMigration{Entitlement: "org", To: "second"},
		&root.EndMigration{Entitlement: "org", ID: 1},
	} {
		if opening, ok := command.(*root.OpenShard); ok {
			opening.ID = log.State().Shard(opening.Name).ID
		}
		if applied, ok := command.(*root.ApplyEntitlements); ok {
			applied.Basis = log.State().Promises
		}
		log.Do(command, nil)
	}

	for _, command := range accessHistory() {
		log.Do(command, nil)
	}

	if sum := log.State().Machines.Grid.Sum(limit.Path); sum.Allowed != 2*structs.Watt {
		t.Errorf("the rack has %+v", sum)
	}

	contents := func(state *root.State) []any {
		return []any{
			state.Cluster, state.Servers(), state.Token("h", root.UseJoinMachine), slices.Collect(state.Shards()),
			slices.Collect(state.Entitlements()), slices.Collect(state.Machines.All()), slices.Collect(state.MachineTypes()), state.Counters,
			slices.Collect(state.Machines.Removals()), slices.Collect(state.Windows()), slices.Collect(state.Profiles()),
			state.Taken("team", time.Time{}, log.Now), slices.Collect(state.Machines.Grid.Limits.Values()), state.Machines.Grid.Sum(limit.Path),
			slices.Collect(state.APITokens()), state.OIDC,
		}
	}
	for name, store := range log.Fixtures(root.NewStore) {
		if !reflect.DeepEqual(contents(store.State()), contents(log.State())) {
			t.Errorf("%s opens as another state", name)
		}
	}
}

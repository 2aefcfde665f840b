package root_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

func named(names ...string) structs.MachineSelector { return structs.MachineSelector{Names: names} }

func draining(request structs.DrainMachinesRequest, names ...string) *root.DrainMachines {
	request.Names = names
	return &root.DrainMachines{Request: request}
}

func registering(id, name string) *root.RegisterMachine {
	return &root.RegisterMachine{ID: id, KeyID: id, Description: broker.Description{Name: name, Address: "address of " + id}}
}

// withMachines returns a cluster in which default holds a, and b is free.
func withMachines(t *testing.T) *fsmtest.Log[root.State] {
	log := founded(t)
	log.Do(registering("a", "a"), nil)
	log.Do(registering("b", "b"), nil)
	log.Do(&root.ClaimMachines{Claims: []root.Claim{{Entitlement: "default", Borrow: at("a", 0)}}}, nil)
	return log
}

func expectRefusal(log *fsmtest.Log[root.State], command root.Command, code structs.Code, phrase string) {
	log.T.Helper()
	if err := log.Try(fsm.Origin{}, command, nil); structs.CodeOf(err) != code || !strings.Contains(err.Error(), phrase) {
		log.T.Errorf("%s gives %v, want %s with %q", command.Kind(), err, code, phrase)
	}
}

func TestMachinesAreSelectedByNamesOrByLabelsAndPlace(t *testing.T) {
	log := founded(t)
	for name, place := range map[string]string{"a": "eu/dc1/m/w/r1", "b": "eu/dc1/m/w/r10", "c": "eu/dc2/m/w/r1"} {
		command := registering(name, name)
		command.Description.Facts.Topology, _ = structs.ParseTopology(place)
		command.Description.Facts.Labels = map[string]string{"own": name}
		log.Do(command, nil)
	}

	for _, each := range []struct {
		selector structs.MachineSelector
		want     string
	}{
		{named("c", "a", "c"), "a c"},
		{structs.MachineSelector{Topology: "eu/dc1"}, "a b"},
		{structs.MachineSelector{Topology: "rack=r1"}, "a c"},
		{structs.MachineSelector{Topology: "rack=r1", Labels: map[string]string{"own": "c"}}, "c"},
		{structs.MachineSelector{Labels: map[string]string{"other": ""}}, ""},
		{structs.MachineSelector{Topology: "eu/dc"}, ""},
		{named("a", "missing"), ""},
	} {
		var change structs.MachineChange
		err := log.Try(fsm.Origin{}, &root.UndrainMachines{Selector: each.selector}, &change)
		if got := strings.Join(change.Machines, " "); got != each.want || (structs.CodeOf(err) == structs.CodeNotFound) != (each.want == "") {
			t.Errorf("%+v selects %q, %v; want %q", each.selector, got, err, each.want)
		}
	}
}

func TestADrainKeepsItsTermsUnlessTheyAreGivenAnew(t *testing.T) {
	log := withMachines(t)
	began := log.Now
	expect := func(command root.Command, key string, deadline time.Time) {
		t.Helper()
		log.Pass(time.Minute)
		if err := log.Try(fsm.Origin{Key: key}, command, nil); err != nil {
			t.Fatal(err)
		}
		got := log.State().Machines.Get("a").Unavailable
		if len(got) != 1 || !got.Drain() || got.Reason() != "fan" || !got.Deadline().Equal(deadline) {
			t.Fatalf("after %s: %+v, want the deadline %s", command.Kind(), got, deadline)
		}
	}

	cordon := &root.CordonMachines{Request: structs.CordonMachinesRequest{MachineSelector: named("a"), Reason: "fan"}}
	hour := draining(structs.DrainMachinesRequest{Deadline: new(structs.Duration(time.Hour))}, "a")

	log.Do(cordon, nil)
	expect(draining(structs.DrainMachinesRequest{}, "a"), "", began.Add(11*time.Minute))
	expect(draining(structs.DrainMachinesRequest{}, "a"), "", began.Add(11*time.Minute))
	expect(cordon, "", began.Add(11*time.Minute))
	expect(hour, "key", began.Add(64*time.Minute))
	expect(hour, "key", began.Add(64*time.Minute))
	expect(draining(structs.DrainMachinesRequest{NoDeadline: true}, "a"), "", time.Time{})
	expect(draining(structs.DrainMachinesRequest{}, "a"), "", time.Time{})
}

func TestACordonedMachineIsNeitherGrantedNorRecalledNorCountedOn(t *testing.T) {
	log := withMachines(t)
	log.Do(applying(log, promised("org", 2)), nil)
	log.Do(&root.CordonMachines{Request: structs.CordonMachinesRequest{MachineSelector: named("a", "b")}}, nil)

	var result root.ClaimResult
	log.Do(&root.ClaimMachines{Claims: []root.Claim{{Entitlement: "org", Own: at("b", 0), Recall: at("a", 1)}}}, &result)
	if machines := &log.State().Machines; result.Kept != 0 || machines.Get("b").Dependable() || !machines.Get("a").Dependable() {
		t.Errorf("root kept %d steps, and has %+v and %+v", result.Kept, machines.Get("a"), machines.Get("b"))
	}
}

func TestOnlyAMachineThatIsDownOrDrainedIsRemoved(t *testing.T) {
	log := withMachines(t)
	both := &root.RemoveMachines{Selector: named("a", "b")}

	expectRefusal(log, both, structs.CodeConflict, "first run `twine machine drain a`")
	log.Do(draining(structs.DrainMachinesRequest{}, "a"), nil)
	expectRefusal(log, both, structs.CodeConflict, "a is still draining")
	log.Do(&root.SettleMachines{Entitlement: "default", Release: []root.Release{{Ticket: at("a", 1)[0]}}}, nil)
	expectRefusal(log, both, structs.CodeConflict, "b is neither down nor drained")

	log.Do(&root.RemoveMachines{Selector: named("a")}, nil)
	expectRefusal(log, registering("a", "a"), structs.CodeForbidden, "was removed")
	log.Do(registering("new", "a"), nil)

	machines := &log.State().Machines
	if seeds := machines.Seeds(machines.Get("b"), 5); !slices.Equal(seeds, []string{"address of new"}) || machines.Removed("a").Epoch <= 2 {
		t.Errorf("the seeds are %v, and the removal is %+v", seeds, machines.Removed("a"))
	}
}

func TestASimulatedMachineReturnsOnlyWithAnotherFleetAndAtAHigherEpoch(t *testing.T) {
	log := founded(t)
	simulate := func(key string, names ...string) {
		command := &root.RegisterSimulated{KeyID: key}
		for _, name := range names {
			command.Machines = append(command.Machines, root.SimulatedMachine{ID: name, Description: broker.Description{Name: name}})
		}
		log.Do(command, nil)
	}
	remove := func(names ...string) {
		log.Do(draining(structs.DrainMachinesRequest{}, names...), nil)
		log.Do(&root.RemoveMachines{Selector: named(names...)}, nil)
	}

	simulate("first", "s")
	remove("s")
	if simulate("first", "s"); log.State().Machines.Get("s") != nil {
		t.Fatal("its own fleet brought it back")
	}
	if simulate("second", "s"); log.State().Machines.Get("s").Epoch == 0 || log.State().Machines.Removed("s") != nil {
		t.Fatalf("it is back as %+v", log.State().Machines.Get("s"))
	}

	remove("s")
	log.Pass(time.Second)
	var names []string
	for i := range broker.MaxRemovals {
		names = append(names, fmt.Sprint("m", i))
	}
	simulate("second", names...)
	remove(names...)
	if machines := &log.State().Machines; machines.Removed("s") != nil || machines.Removed("m0") == nil {
		t.Error("the oldest removal is not the one that was forgotten")
	}
}

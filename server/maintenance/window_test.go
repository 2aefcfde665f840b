package maintenance_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func empty(t *testing.T) *story { return tell(t, pooltest.Service("db", 0, 1), "") }

func (s *story) expectRefusal(command root.Command, phrase string) {
	s.T.Helper()
	if err := s.Root.Try(fsm.Origin{}, command, nil); err == nil || !strings.Contains(err.Error(), phrase) {
		s.T.Fatalf("got %v, want a refusal with %q", err, phrase)
	}
}

func TestAWindowGoesThroughItsStatesAndCoversMachinesThatJoinItsRack(t *testing.T) {
	s := empty(t)
	s.schedule(structs.LosesPower)
	s.Join("rack=r1", "c")

	for _, step := range []struct {
		state structs.WindowState
		lasts time.Duration
	}{{"scheduled", untilLead}, {"preparing", lead}, {"active", duration}, {"returning", grace}, {"complete", 0}} {
		machines := &s.Root.State().Machines
		expect(t, "the state", s.Root.State().Window(1).Spec.State, step.state)
		for _, name := range []string{"a", "c"} {
			expect(t, "whether "+name+" is in service", machines.Named(name).Available(), !step.state.Closed())
			expect(t, "whether it is done with the window", len(machines.Named(name).Outages) == 0, step.state.Over())
		}
		expect(t, "whether b is in service", machines.Named("b").Available(), true)
		s.Wait(step.lasts)
	}
}

func TestAWindowLeavesAnOperatorsCordonAlone(t *testing.T) {
	s := empty(t)
	cordon := &root.CordonMachines{}
	cordon.Request.Names = []string{"a"}
	s.Root.Do(cordon, nil)
	s.schedule(structs.LosesPower)

	s.Wait(2 * time.Hour)
	expect(t, "the reasons", len(s.Root.State().Machines.Named("a").Unavailable), 1)
}

func TestCancellingAWindowThatHasStartedKeepsItsGrace(t *testing.T) {
	s := empty(t)
	s.schedule(structs.LosesPower)
	s.Wait(time.Hour + time.Minute)

	var window structs.Window
	s.Root.Do(&root.CancelWindow{Number: 1}, &window)
	expect(t, "the state", window.State, structs.WindowReturning)
	s.expectRefusal(&root.CancelWindow{Number: 1}, "has ended already")
	s.expectRefusal(&root.CancelWindow{Number: 2}, "maintenance window mw-2 does not exist")

	s.Wait(grace)
	expect(t, "the state after the grace", s.Root.State().Window(1).Spec.State, structs.WindowComplete)
}

func TestWindowsThatOverlapOrHavePassedOrAreTooManyAreRefused(t *testing.T) {
	s := empty(t)
	s.schedule(structs.LosesPower)
	s.expectRefusal(scheduling(time.Hour+duration+lead, structs.LosesNetwork), "machine a has maintenance mw-1")

	past := scheduling(0, structs.LosesPower)
	past.Request.After, past.Request.Start = nil, s.Root.Now.Add(-time.Minute)
	s.expectRefusal(past, "has passed")

	for hours := 2; hours <= structs.MaxWindowsOfMachine; hours++ {
		s.Root.Do(scheduling(time.Duration(hours)*time.Hour, structs.LosesPower), nil)
	}
	s.expectRefusal(scheduling(24*time.Hour, structs.LosesPower), "has 8 maintenance windows")
}

func TestOnlyTheLastHundredWindowsAreRemembered(t *testing.T) {
	s := empty(t)
	for range 105 {
		s.schedule(structs.LosesPower)
		s.Wait(2 * time.Hour)
	}
	expect(t, "whether the fifth is kept", s.Root.State().Window(5) != nil, false)
	expect(t, "whether the sixth is kept", s.Root.State().Window(6) != nil, true)
}

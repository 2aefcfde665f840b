package reconcile

import (
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// target returns a profile whose settings follow from its name.
func target(serial uint64, name string) *peer.ProfileTarget {
	made := &peer.ProfileTarget{Serial: serial, Name: name}
	if name != "" {
		made.Settings.Sysctl = map[string]string{"kernel.domainname": name}
	}
	return made
}

func (w *world) desireUnder(profile *peer.ProfileTarget, tasks ...task) {
	set := w.set(tasks...)
	set.Profile = profile
	w.step(Received{set})
}

func (w *world) finishSwitch() {
	w.tellOfSwitch(structs.HostStatus{State: structs.HostDone}, w.asked.Target.Settings.Hash())
}

func (w *world) tellOfSwitch(status structs.HostStatus, inForce string) {
	status.Serial = w.asked.Target.Serial
	w.host = Host{Generation: w.asked.Generation, Status: status, InForce: inForce}
	w.step(HostChanged{w.host})
}

func (w *world) expectHost(serial uint64, state structs.HostState) {
	w.t.Helper()
	if status := w.agent.HostStatus(); status == nil || status.Serial != serial || status.State != state {
		w.t.Fatalf("the host's status is %+v, want %s for serial %d", status, state, serial)
	}
}

// underProfile returns a world that runs web/1 under the profile "fast", whose serial is 1.
func underProfile(t *testing.T) *world {
	w := newWorld(t)
	w.desireUnder(target(1, "fast"), service("web", 1))
	w.finishSwitch()
	w.skip()
	return w
}

func TestATaskWaitsForItsProfile(t *testing.T) {
	w := newWorld(t)
	w.desireUnder(target(1, "fast"), service("web", 1))
	w.pass(time.Second)
	w.expect(`switch 1 to "fast", in place: false`, "web/1-0 is starting: waits for profile fast")
	w.expectHost(1, structs.HostSwitching)

	w.finishSwitch()
	w.expect("start web/1-0", "web/1-0 is running, healthy")
	w.expectHost(1, structs.HostDone)
}

func TestASwitchWaitsForTheLastOwnersRuns(t *testing.T) {
	w := underProfile(t)
	w.slow = true
	w.desireUnder(target(2, ""), service("db", 2))
	w.pass(time.Second)
	w.expect("stop web/1-0: stopped", "db/2-0 is starting: waits for the machine's own settings")
	w.expectHost(2, structs.HostSwitching)

	// The target outlives both the agent and the set that brought it.
	w.desireUnder(nil)
	w.restartAgent()
	w.finishStop(service("web", 1).attempt(0))
	w.expect(`switch 2 to "", in place: false`, "remove web/1")
}

func TestFleetTasksNeitherWaitForASwitchNorDelayIt(t *testing.T) {
	w := newWorld(t)
	first, second := service("logs", 7), service("metrics", 8)
	desireFleet := func(tasks ...task) {
		set := *w.set(tasks...)
		set.Fleet = true
		w.step(Received{&set})
	}

	desireFleet(first)
	w.skip()
	w.desireUnder(target(1, "fast"))
	desireFleet(first, second)
	w.expect(`switch 1 to "fast", in place: false`, "start metrics/8-0", "metrics/8-0 is running, healthy")
}

func TestTheSameSettingsUnderANewSerialDisturbNoTask(t *testing.T) {
	w := underProfile(t)
	w.desireUnder(target(2, "fast"), service("web", 1))
	w.finishSwitch()
	w.expect(`switch 2 to "fast", in place: true`)

	// After a restore, serials count anew, and every task is reported again.
	set := w.set(service("web", 1))
	set.Stamp.Generation, set.Profile = 1, target(1, "fast")
	w.step(Received{set})
	w.expect(`switch 1 to "fast", in place: true`, "web/1-0 is running, healthy")
	w.expectHost(1, structs.HostSwitching)
}

func TestAFailedSerialIsNotTriedAgainAndALowerOneIsIgnored(t *testing.T) {
	w := newWorld(t)
	w.desireUnder(target(5, "fast"), service("web", 1))
	w.tellOfSwitch(structs.HostStatus{State: structs.HostFailed, Reason: "no such sysctl"}, ownSettings)
	w.skip()
	w.pass(time.Second)
	w.expect("web/1-0 is starting: waits for profile fast, and the switch has failed: no such sysctl")

	w.restartAgent()
	w.desireUnder(target(5, "fast"), service("web", 1))
	w.desireUnder(target(4, "slow"), service("web", 1))
	w.pass(time.Minute)
	w.expect()
	w.expectHost(5, structs.HostFailed)

	w.desireUnder(target(6, "fast"), service("web", 1))
	w.expect(`switch 6 to "fast", in place: false`)
}

func TestOneSwitchAtATime(t *testing.T) {
	w := newWorld(t)
	w.desireUnder(target(1, "fast"))
	w.desireUnder(target(2, "slow"))
	w.desireUnder(target(3, ""), service("web", 1))
	w.expect(`switch 1 to "fast", in place: false`)

	w.finishSwitch()
	w.expect(`switch 3 to "", in place: false`)
}

func TestAfterARebootTasksWaitUntilTheProfileIsBack(t *testing.T) {
	w := underProfile(t)
	w.host.InForce = ""
	w.reboot()
	w.connect()
	w.expect("web/1-0 is unknown: waits for profile fast")

	w.finishSwitch()
	w.expect("start web/1-1", "web/1-1 is running, healthy")
}

func TestNothingStartsOnAnUnsoundMachine(t *testing.T) {
	w := newWorld(t)
	w.desireUnder(target(1, "fast"))
	w.tellOfSwitch(structs.HostStatus{State: structs.HostFailed, Reason: "stuck", Unsound: true}, "")
	w.skip()

	w.desireUnder(nil, service("web", 1))
	w.pass(time.Second)
	w.expect("web/1-0 is starting: waits for the machine's own settings, and the switch has failed: stuck")
}

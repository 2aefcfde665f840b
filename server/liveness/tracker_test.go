package liveness_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/liveness"
)

type leader struct {
	*shardtest.World

	tracker *liveness.Tracker
	roll    *liveness.Roll
	feed    *fsm.Feed
	// pool is root's state, in which two fleets take turns to simulate the machines.
	pool  *root.State
	names []string
}

func lead(t *testing.T, machines int) *leader {
	l := &leader{}
	for i := range machines {
		l.names = append(l.names, fmt.Sprintf("m%02d", i))
	}
	l.World = shardtest.New(t, l.names...)
	l.pool = &root.State{}
	for i, name := range l.names {
		l.pool.Machines.Load(&broker.Machine{ID: name, Name: name, KeyID: fmt.Sprint("fleet", i%2), GossipPool: -1})
	}
	l.elect()
	return l
}

func (l *leader) elect() {
	l.tracker, l.roll = liveness.NewTracker(l.Now), &liveness.Roll{Subject: liveness.OfShard(l.Store)}
	l.feed = l.roll.Feed(l.T.Context())
}

// run judges for a while, hearing the same beats in every round.
func (l *leader) run(duration time.Duration, beats liveness.Beats) {
	for end := l.Now.Add(duration); l.Now.Before(end); l.Pass(liveness.JudgeInterval) {
		l.tracker.Hear(beats, l.Now)
		l.roll.Call(l.feed.Take(), l.pool)(l.tracker, l.Now)
		if verdicts := l.tracker.Verdicts(l.Now); len(verdicts) > 0 {
			l.Judge(verdicts...)
		}
	}
}

func (l *leader) expect(down, held int) {
	l.T.Helper()
	machines := slices.Collect(l.Entitlement().Machines())
	machines = slices.DeleteFunc(machines, func(m *shard.Machine) bool { return !m.Down() })
	gotDown := len(machines)
	gotHeld := len(slices.DeleteFunc(machines, func(m *shard.Machine) bool { return !m.Held }))

	if gotDown != down || gotHeld != held {
		l.T.Fatalf("%d down and %d held, want %d and %d", gotDown, gotHeld, down, held)
	}
}

func TestALoggedGoodbyeOutlastsItsLeaderAndCoversOneAbsence(t *testing.T) {
	l := lead(t, 1)
	goodbye := fsm.Verdict{Machine: l.names[0], Restarting: true}
	silenceAfterElection := func(lasts time.Duration) {
		t.Helper()
		l.elect()
		l.run(lasts-time.Second, liveness.Beats{})
		l.expect(0, 0)
		l.run(2*time.Second, liveness.Beats{})
		l.expect(1, 0)
	}

	l.Judge(goodbye)
	silenceAfterElection(liveness.GoodbyeTimeout)
	l.Judge(goodbye) // A late one brings no machine back.
	l.expect(1, 0)

	l.run(time.Second, liveness.Beats{Alive: l.names})
	l.Judge(goodbye)
	l.run(5*time.Second, liveness.Beats{Alive: l.names})
	silenceAfterElection(liveness.Grace)
}

func TestHowLongSilenceLasts(t *testing.T) {
	one := []string{"m00"}
	for name, test := range map[string]struct {
		before, during liveness.Beats
		lasts          time.Duration
	}{
		"a stream falls silent": {before: liveness.Beats{Alive: one}, lasts: liveness.Timeout},
		"after an election":     {lasts: liveness.Grace},
		"gossip vouches":        {liveness.Beats{Alive: one}, liveness.Beats{Vouched: one}, liveness.VouchedTimeout},
		"gossip disagrees":      {liveness.Beats{Alive: one}, liveness.Beats{Vouched: one, Suspects: one}, liveness.Timeout},
		"a restart is announced": {
			before: liveness.Beats{Alive: one, Restarting: one}, lasts: liveness.GoodbyeTimeout,
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := lead(t, 1)
			l.run(time.Second, test.before)
			l.run(test.lasts-time.Second, test.during)
			l.expect(0, 0)
			l.run(2*time.Second, test.during)
			l.expect(1, 0)
			l.run(time.Second, liveness.Beats{Alive: one})
			l.expect(0, 0)
		})
	}
}

func TestGossipAloneNeverEvicts(t *testing.T) {
	l := lead(t, 1)
	l.run(time.Hour, liveness.Beats{Alive: l.names, Suspects: l.names})
	l.expect(0, 0)
}

func TestALeaderThatWasPausedBlamesNobody(t *testing.T) {
	l := lead(t, 3)
	l.run(time.Second, liveness.Beats{Alive: l.names})
	l.Pass(30 * time.Second)

	l.run(liveness.Grace-time.Second, liveness.Beats{})
	l.expect(0, 0)
	l.run(10*time.Second, liveness.Beats{Alive: l.names[1:]}) // The last may be following those that came late.
	l.expect(1, 0)
}

func TestMassLoss(t *testing.T) {
	for _, test := range []struct{ machines, lost, held int }{{4, 4, 0}, {15, 5, 0}, {14, 5, 5}, {15, 6, 6}} {
		l := lead(t, test.machines)
		l.run(time.Second, liveness.Beats{Alive: l.names})
		l.run(time.Hour, liveness.Beats{Alive: l.names[test.lost:]})
		l.expect(test.lost, test.held)
	}
}

func TestAHoldEndsSomeTimeAfterMostMachinesReturn(t *testing.T) {
	l := lead(t, 10)
	l.run(time.Minute, liveness.Beats{})
	l.expect(10, 10)

	l.run(10*time.Second, liveness.Beats{Alive: l.names[1:]})
	l.expect(1, 1)
	l.run(30*time.Second, liveness.Beats{Alive: l.names[1:]})
	l.expect(1, 0)
}

func TestPresent(t *testing.T) {
	l := lead(t, 3)
	l.run(time.Second, liveness.Beats{Alive: l.names})
	l.run(6*time.Second, liveness.Beats{Alive: l.names[:2]})
	l.run(time.Second, liveness.Beats{Alive: l.names[:2], Restarting: l.names[1:2]})

	for name, want := range map[string]bool{"m00": true, "m01": false, "m02": false} {
		if got := l.tracker.Present(name, l.Now); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestARebootForAProfileIsWaitedForLongerThanARestart(t *testing.T) {
	now := time.Unix(1_900_000_000, 0)
	tracker, began := liveness.NewTracker(now), now
	machines := slices.Values([]liveness.Standing{{ID: "m", Restarting: true, Rebooting: true}})

	for len(tracker.Judge(machines, now)) == 0 && now.Sub(began) < time.Hour {
		now = now.Add(liveness.JudgeInterval)
	}
	if waited := now.Sub(began); waited != liveness.RebootTimeout+liveness.JudgeInterval {
		t.Errorf("the machine is down after %s", waited)
	}
}

func TestAFleetIsHeardForAllItsMachinesAndNoOthers(t *testing.T) {
	l := lead(t, 4)
	l.run(time.Hour, liveness.Beats{Fleets: []string{"fleet0", "fleet1"}})
	l.expect(0, 0)

	l.run(liveness.Timeout+time.Second, liveness.Beats{Fleets: []string{"fleet0"}})
	l.expect(2, 0)
	if !l.tracker.Present("m00", l.Now) || l.tracker.Present("m01", l.Now) {
		t.Error("the wrong fleet is present")
	}

	l.run(time.Second, liveness.Beats{Fleets: []string{"fleet0", "fleet1"}})
	l.expect(0, 0)
}

func TestMachinesThatHaveLeftAreNotMissed(t *testing.T) {
	l := lead(t, 12)
	l.run(time.Second, liveness.Beats{Alive: l.names})
	l.Do(&shard.Plan{Returns: []shard.Return{{Entitlement: l.Entitlement().Name, Machines: l.names[:8]}}}, nil)

	// Were the eight still counted, this loss would be massive.
	l.run(liveness.Timeout+time.Second, liveness.Beats{Alive: l.names[9:]})
	l.expect(1, 0)
	if verdicts := l.tracker.Verdicts(l.Now); len(verdicts) > 0 {
		t.Errorf("got %v", verdicts)
	}
}

func TestAFleetThatIsSlowToComeBackIsWaitedForWhileItDoes(t *testing.T) {
	l := lead(t, 60)
	for back := range 20 {
		l.run(3*time.Second, liveness.Beats{Alive: l.names[:40+back]})
	}
	l.expect(0, 0)

	l.run(5*time.Second, liveness.Beats{Alive: l.names[:59]})
	l.expect(1, 0)
}

func TestStragglersDoNotCoverADeadMachineForEver(t *testing.T) {
	l := lead(t, 150)
	for back := range int(liveness.LongestGrace/(3*time.Second)) + 1 {
		l.run(3*time.Second, liveness.Beats{Alive: l.names[:108+back]})
	}
	l.expect(2, 0)
}

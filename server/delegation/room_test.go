package delegation_test

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
)

func TestAnUpdateKeepsItsRoomForAWhileFromAJobThatWaits(t *testing.T) {
	for wait, conflicts := range map[time.Duration]string{time.Second: "", time.Minute: "room"} {
		w := newWorld(t, "m1")
		web := own(pooltest.Service("web", 1, 4))
		w.Run(web)
		i := register(w, "own")
		i.commit("", on("web", 0, "m1"))
		w.Wait(time.Minute)
		w.Run(ranked(pooltest.Batch("backlog", 1, 4), 10))

		web.Command = []string{"v2"}
		w.Run(web)
		w.Wait(wait)
		i.commit(conflicts, on("web", 0, "m1"))
	}
}

func TestAVictimDoesNotGoBackWhileTheGangThatItLeftForWaits(t *testing.T) {
	w := newWorld(t, "m1", "m2")
	w.Run(ranked(own(pooltest.Service("low", 2, 4)), 10))
	i := register(w, "own")
	i.commit("", on("low", 0, "m1"), on("low", 1, "m2"))
	w.Wait(time.Minute)

	gang := ranked(pooltest.Service("gang", 2, 4), 90)
	gang.Gang = true
	w.Run(gang)
	w.ExpectPlaced("low", 1)
	for index, task := range w.Job("low").Tasks() {
		if !task.Placed() {
			i.commit("reserved", on("low", index, task.Last.MachineName))
		}
	}

	w.Wait(11 * time.Minute)
	w.ExpectPlaced("gang", 2)
}

func TestAVictimElsewhereIsRefusedUnlessQuotaIsShort(t *testing.T) {
	w := newWorld(t, "m1", "m2")
	w.Run(ranked(own(pooltest.Service("low", 1, 4)), 10))
	w.Run(ranked(own(pooltest.Service("high", 1, 1)), 90))
	i := register(w, "own")
	i.commit("", on("low", 0, "m1"))
	i.commit("victim", on("high", 0, "m2", i.victim("low", 0)))
}

func TestARestoreEndsEveryRegistration(t *testing.T) {
	w := newWorld(t, "m1")
	i := register(w, "own")
	w.Shard.Do(&shard.BeginRestore{}, nil)
	if w.Shard.State().Entitlement("default").CheckFence("own", i.fence) == nil {
		t.Error("its fence still holds")
	}
}

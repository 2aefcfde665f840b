package membership

import (
	"slices"
	"testing"
	"time"

	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

var createSecond = &root.CreateShard{Request: structs.CreateShardRequest{Name: "second", Replicas: 3}}

func fourServers(t *testing.T) *fsmtest.Log[root.State] {
	server := func(id string) root.Server { return root.Server{ID: id, Name: id, Address: id, FeatureLevel: 1} }

	log := fsmtest.NewLog(t, root.NewStore)
	log.Do(&root.Found{Cluster: root.Cluster{ID: "c", FeatureLevel: 1}, Founder: server("a")}, nil)
	for _, id := range []string{"b", "c", "d"} {
		log.Do(&root.JoinServer{Server: server(id)}, nil)
	}
	log.Do(createSecond, nil)
	return log
}

func TestARemovedShardDoesNotTakeItsNamesakesRecord(t *testing.T) {
	log := fourServers(t)
	old := replica.Group{Name: "second", ID: log.State().Shard("second").ID}
	if recordOf(log.State(), old) == nil {
		t.Fatal("it has no record")
	}

	log.Do(&root.DeleteShard{Name: "second"}, nil)
	log.Do(createSecond, nil)
	if record := recordOf(log.State(), old); record != nil {
		t.Errorf("got %+v", record)
	}
}

func TestAShardThatIsNotReadyDoesNotWaitForItsFounder(t *testing.T) {
	log := fourServers(t)
	gone, first := log.State().Shard("second").Founder, log.State().Shard("first")
	alive := func(id string) bool { return id != gone }

	log.Do(absences{}.reseat(log.State(), alive, time.Unix(1, 0)), nil)
	if second := log.State().Shard("second"); slices.Contains(second.Servers, gone) || second.Founder == gone {
		t.Errorf("got %+v", second)
	}
	if again := (absences{}).reseat(log.State(), alive, time.Unix(2, 0)); again != nil || log.State().Shard("first") != first {
		t.Errorf("it goes on to %+v, and the first shard is %+v", again, log.State().Shard("first"))
	}
}

func TestOnlyAServerThatIsMissedWithoutABreakLosesItsSeats(t *testing.T) {
	log := fourServers(t)
	log.Do(&root.OpenShard{Name: "second", ID: log.State().Shard("second").ID}, nil)
	state, missed, now := log.State(), absences{}, time.Unix(1, 0)
	gone := state.Shard("second").Leader

	look := func(wait time.Duration, away ...string) *root.ReseatShards {
		now = now.Add(wait)
		return missed.reseat(state, func(id string) bool { return !slices.Contains(away, id) }, now)
	}
	for i, command := range []*root.ReseatShards{
		look(0, gone), look(lostAfter-time.Second, gone), look(0), look(time.Second, gone), look(lostAfter, gone, "a"),
	} {
		if command != nil {
			t.Fatalf("look %d gave %+v", i, command)
		}
	}

	if command := look(0, gone); command == nil || !slices.Equal(command.Lost, []string{gone}) {
		t.Errorf("got %+v", command)
	}
}

package frontend

import (
	"testing"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

func TestAReaderKeepsItsPlaceWhileNoReplicaHasAnEntitlement(t *testing.T) {
	pool := pooltest.New(t)
	pool.Join("east", "a")
	pool.Run(pooltest.Service("default/web", 1, 1))

	reader, _ := view.NewEventReader(structs.EventQuery{Job: "web"})
	read := func(held *shard.Store) []structs.Event {
		return reader.Read((&Frontend{Replicas: replica.Of(pool.Root.Store, held, shard.NewStore())}).histories())
	}
	if len(read(pool.Shard.Store)) == 0 {
		t.Fatal("the job has no events")
	}

	read(shard.NewStore())
	if again := read(pool.Shard.Store); len(again) > 0 {
		t.Errorf("got %+v again", again)
	}
}

package frontend

import (
	"strings"
	"testing"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// withEasternShard has a team for anywhere with a child, one for the region east, and a shard for that region.
func withEasternShard(t *testing.T) *pooltest.World {
	w, child, local := pooltest.New(t), pooltest.Cores("child", 1), pooltest.Machines("local", 1)
	child.Parent, local.Quotas[0].Region = "team", "east"
	w.Apply(pooltest.Machines("team", 2), child, local)

	server := root.Server{ID: "eastern", Name: "eastern", Address: "10.0.0.9", Topology: structs.Topology{Region: "east"}}
	server.FeatureLevel = w.Root.State().Cluster.FeatureLevel
	w.Root.Do(&root.JoinServer{Server: server}, nil)
	w.Root.Do(&root.CreateShard{Request: structs.CreateShardRequest{Name: "east", Region: "east"}.WithDefaults()}, nil)
	w.Root.Do(&root.OpenShard{Name: "east", ID: w.Root.State().Shard("east").ID}, nil)
	return w
}

func TestAStatusHasTheFamilysMigrationWhileItIsUnderWay(t *testing.T) {
	w := withEasternShard(t)
	f := &Frontend{Replicas: replica.Of(w.Root.Store, w.Shard.Store, shard.NewStore())}

	for _, to := range []string{"east", root.FirstShard} {
		w.Root.Do(&root.BeginMigration{Entitlement: "team", To: to}, nil)

		for name, want := range map[string]bool{"team": to == "east", "child": to == "east", "local": false} {
			status, err := f.EntitlementStatus(name)
			if err != nil || (status.Migration != nil) != want || (want && status.Migration.To != to) {
				t.Errorf("to %s: %s has %+v, %v", to, name, status.Migration, err)
			}
		}
	}
}

func TestOnlyAMigrationIntoAnotherRegionsShardIsWarnedOf(t *testing.T) {
	state := withEasternShard(t).Root.State()

	if got := regionWarning(state, "team", "east"); !strings.Contains(got, "shard east is for region east") {
		t.Errorf("got %q", got)
	}
	if got := regionWarning(state, "local", "east") + regionWarning(state, "local", root.FirstShard); got != "" {
		t.Errorf("got %q", got)
	}
}

package frontend

import (
	"testing"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

func TestOnlyAnAdminMovesAHostCommandToWhereThatIsNotAllowed(t *testing.T) {
	w, open := pooltest.New(t), pooltest.Machines("open", 1)
	open.Allow = &[]structs.HostAccess{structs.AccessHostCommand}
	w.Join("east", "a", "b", "c")
	w.Apply(pooltest.Machines("team", 1), pooltest.Machines("closed", 1), open)
	w.Run(pooltest.Service("team/web", 1, 1))
	f := &Frontend{Replicas: replica.Of(w.Root.Store, w.Shard.Store, shard.NewStore())}

	for _, c := range []struct {
		role    structs.Role
		to      string
		refused bool
	}{{structs.RoleOperator, "closed", true}, {structs.RoleOperator, "open", false}, {structs.RoleAdmin, "closed", false}} {
		err := f.checkAllowedIn(c.to, structs.Identity{Role: c.role}, w.Job("team/web"))
		if (err != nil) != c.refused || c.refused && structs.CodeOf(err) != structs.CodeForbidden {
			t.Errorf("%s to %s: got %v", c.role, c.to, err)
		}
	}
}

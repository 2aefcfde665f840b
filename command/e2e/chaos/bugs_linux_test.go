package chaos

import (
	"path/filepath"
	"testing"

	"github.com/twine/twine/command/planttest"
)

// bug is a mistake in the product's source, and how a run must fail with it.
type bug struct {
	name               string
	file, right, wrong string
	want               error
	saying             string
}

// Each of these leaves a cluster that works well until the right fault or race comes along.
var bugs = []bug{
	{
		name: "a server with no leader passes its own copy off as current", file: "server/frontend/frontend.go",
		right: "Name: job}) == nil {", wrong: "Name: job}) == nil || job != \"\" {",
		want: ErrNotLinearizable, saying: "a stale read",
	},
	{
		name: "a migration leaves behind what was written during its copy", file: "server/migrate/migrate.go",
		right: " && c.cargo.frozen == frozen {", wrong: " {\nc.cargo.frozen = frozen",
		want: ErrNotLinearizable, saying: "a lost write",
	},
	{
		name: "a budget has room for one more", file: "fsm/shard/tally.go",
		right: "available-1 >= j.Size()-j.MaxUnavailable()", wrong: "available >= j.Size()-j.MaxUnavailable()",
		want: ErrBudgetBroken,
	},
	{
		name: "a lease is taken to have ended when its machine is down", file: "fsm/shard/lease.go",
		right: "return task.Placed() && j.SpecOf", wrong: "return task.Placed() && !machine.Down() && j.SpecOf",
		want: ErrRanTwice,
	},
}

func (b bug) path() string { return filepath.Join("..", "..", "..", b.file) }

func TestEveryBugCanBePlanted(t *testing.T) {
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) { planttest.Check(t, bug.path(), bug.right, bug.wrong) })
	}
}

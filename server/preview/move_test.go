package preview_test

import (
	"strings"
	"testing"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/preview"
	"github.com/twine/twine/structs"
)

func TestWhetherAMoveWouldFindRoom(t *testing.T) {
	child := pooltest.Cores("new", 4)
	child.Parent = "default"

	for name, test := range map[string]struct {
		machines []string
		job      structs.Job
		to       structs.Entitlement
		want     string
	}{
		"a free machine":          {[]string{"a", "b"}, pooltest.Service("web", 1, 4), pooltest.Machines("new", 1), ""},
		"the machines it frees":   {[]string{"a", "b"}, pooltest.Service("web", 2, 4), pooltest.Machines("new", 2), ""},
		"its parent's machine":    {[]string{"a"}, pooltest.Service("web", 4, 1), child, ""},
		"too small a quota":       {[]string{"a", "b"}, pooltest.Service("web", 2, 4), pooltest.Machines("new", 1), "1 of 2 tasks"},
		"a machine is never free": {[]string{"a"}, pooltest.Service("web", 4, 1), pooltest.Machines("new", 1), "are its own"},
		"batch takes turns":       {[]string{"a"}, pooltest.Batch("web", 5, 4), pooltest.Machines("new", 1), ""},
		"batch has no turn":       {[]string{"a"}, pooltest.Batch("web", 5, 4), pooltest.Cores("new", 1), "quota"},
	} {
		w := pooltest.New(t)
		w.Join("r/dc/msb/row/rack", test.machines...)
		w.Apply(test.to)
		w.Run(test.job)

		before, stage := w.Shard.Hash(), preview.Stage{Root: w.Root.Store, Shard: w.Shard.Store, Name: root.FirstShard}
		got, err := preview.Move(t.Context(), stage, w.Shard.Now, test.job.ID(), "new")
		if err != nil || (got == "") != (test.want == "") || !strings.Contains(got, test.want) || w.Shard.Hash() != before {
			t.Errorf("%s: got %q and %v, want %q and no change", name, got, err, test.want)
		}
	}
}

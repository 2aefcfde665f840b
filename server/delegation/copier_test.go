package delegation_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/delegation"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

// follow returns a function that compares the next lines of a scheduler's stream, in short.
func follow(i *instance, scope structs.Scope) (*delegation.Copier, func(want string)) {
	copier := delegation.NewCopier(i.id, scope)
	ofRoot, ofShard := i.Root.Feed(i.T.Context(), delegation.RootTopics...), i.Shard.Feed(i.T.Context(), delegation.ShardTopics...)

	return copier, func(want string) {
		i.T.Helper()
		copier.NoticeRoot(ofRoot.Take())
		copier.NoticeShard(ofShard.Take())

		var lines []string
		scene := delegation.Scene{Pool: i.Root.State(), StateOf: func(string) *shard.State { return i.Shard.State() }, Now: i.Shard.Now}
		copier.Next(scene, func(line structs.SchedulerUpdate) { lines = append(lines, short(line)) })
		if got := strings.Join(lines, "; "); got != want {
			i.T.Fatalf("\ngot  %s\nwant %s", got, want)
		}
	}
}

func short(line structs.SchedulerUpdate) string {
	switch m := line.Machine; {
	case line.Reset:
		return "reset"
	case m != nil:
		return fmt.Sprintf("%s of %q open=%t reserved=%s used=%s facts=%t",
			m.Name, m.Entitlement, m.Open, m.Reserved.CPU, m.Used.CPU, m.Facts != nil)
	case line.Job != nil && len(line.Job.Waiting) > 0:
		return fmt.Sprintf("%s waits %v spec=%t", line.Job.JobID, line.Job.Waiting[0].Indexes, line.Job.Waiting[0].Spec != nil)
	case line.Job != nil:
		return fmt.Sprint(line.Job.JobID, " at ", line.Job.Priority)
	case line.Task != nil:
		return fmt.Sprint(line.Task.TaskID, " on ", line.Task.Machine)
	case line.End != nil:
		return fmt.Sprint("end ", line.End.Commits)
	}
	return "gone " + line.MachineGone
}

func TestATokenWithAScopeSeesOnlyItsOwnAndWhatItCouldTakeAndThenOnlyChanges(t *testing.T) {
	w := newWorld(t, "m1")
	w.Apply(structs.Entitlement{Name: "rival"})
	w.Run(pooltest.Service("rival/db", 1, 4))
	w.Join("east/dc1", "m2", "m3")
	w.Run(own(pooltest.Service("web", 2, 1)))

	i := register(w, "own")
	const own = `m2 of "" open=true reserved=0 used=0 facts=true; m3 of "" open=true reserved=0 used=0 facts=true; ` +
		"default/web waits [0 1] spec=true"
	_, whole := follow(i, nil)
	whole(`reset; m1 of "rival" open=false reserved=4 used=0 facts=true; ` + own + "; rival/db at 50; rival/db[0] on m1; end 0")

	copier, scoped := follow(i, structs.Scope{"default"})
	scoped("reset; " + own + "; end 0")
	scoped("")

	i.commit("", on("web", 0, "m2"))
	scoped(`m2 of "default" open=true reserved=1 used=0 facts=false; default/web waits [1] spec=false; default/web[0] on m2; end 1`)

	copier.NoticeUse(map[string]structs.Resources{"m1": {CPU: structs.Core}, "m2": {CPU: structs.Core / 2}})
	scoped(`m2 of "default" open=true reserved=1 used=0.5 facts=false; end 1`)

	w.Scale("rival/db", 2)
	scoped("gone m3; end 1")
}

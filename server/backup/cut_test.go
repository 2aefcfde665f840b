package backup

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/migrate"
	"github.com/twine/twine/server/move"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

// history is every moment of a cluster with two shards. A server's replicas may show each group at another.
type history struct {
	*pooltest.World
	second  *fsmtest.Log[shard.State]
	moments []*Cut
}

func newHistory(t *testing.T) *history {
	h := &history{World: pooltest.New(t), second: fsmtest.NewLog(t, shard.NewStore)}
	h.Root.State().Cluster.Authorities = []root.Authority{{ID: "ca"}}
	h.Root.Do(&root.JoinServer{Server: root.Server{ID: "s", Name: "s", FeatureLevel: 1}}, nil)
	h.Join("east", "a", "b")
	return h
}

func (h *history) addShard() {
	h.Root.Do(&root.CreateShard{Request: structs.CreateShardRequest{Name: "second", Replicas: 3}}, nil)
	h.Root.Do(&root.OpenShard{Name: "second", ID: h.Root.State().Shard("second").ID}, nil)
}

func (h *history) logs() map[string]*fsmtest.Log[shard.State] {
	return map[string]*fsmtest.Log[shard.State]{"first": h.Shard, "second": h.second}
}

func (h *history) note() {
	shards := map[string]*shard.Store{"first": h.Shard.Copy(), "second": h.second.Copy()}
	h.moments = append(h.moments, &Cut{Root: h.Root.Copy(), Fleet: shard.NewStore(), Shards: shards})
}

// mixed returns the snapshot that has root and the two shards at three moments, or nil if Take would throw that away.
// The cut after it is at least at the latest of them.
func (h *history) mixed(at [3]int) *Snapshot {
	shards := map[string]*shard.Store{"first": h.moments[at[1]].Shards["first"], "second": h.moments[at[2]].Shards["second"]}
	snapshot := &Snapshot{TakenAt: h.Root.Now, Cut: &Cut{Root: h.moments[at[0]].Root, Fleet: shard.NewStore(), Shards: shards}}
	if !Settled(snapshot.Cut.States(), h.moments[slices.Max(at[:])].States()) || snapshot.check() != nil {
		return nil
	}
	return snapshot
}

// restoreEveryCut restores, through a file, each mix of moments that is accepted. Every real moment must be, and some mix must not.
func (h *history) restoreEveryCut(mixSecond bool, verify func(at [3]int, restored *Cut) error) {
	accepted, refused, count := 0, 0, len(h.moments)
	for n := range count * count * count {
		at := [3]int{n % count, n / count % count, n / count / count}
		if !mixSecond && at[2] != at[1] {
			continue
		}
		snapshot := h.mixed(at)
		if snapshot == nil {
			if refused++; slices.Min(at[:]) == slices.Max(at[:]) {
				h.T.Fatalf("the real moment %d is refused", at[0])
			}
			continue
		}

		var file bytes.Buffer
		must(h.T, snapshot.Write(&file))
		restored, err := Read(&file, nil)
		must(h.T, err)
		must(h.T, restored.Renew(h.Root.Now))
		must(h.T, Check(restored.Cut.Root.State(), restored.Cut.States()))
		if accepted++; verify(at, restored.Cut) != nil {
			h.T.Fatalf("root, first and second at the moments %v: %v", at, verify(at, restored.Cut))
		}
	}

	h.T.Logf("%d moments: %d cuts were restored, and %d refused", count, accepted, refused)
	if accepted <= count || refused == 0 {
		h.T.Errorf("the history is too plain")
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestACutAtEveryStepOfAHandOff(t *testing.T) {
	h := newHistory(t)
	h.Run(pooltest.Service("filler", 2, 3))
	h.Apply(pooltest.Machines("team", 1))
	h.addShard()

	h.Shard.Do(&shard.SubmitJobs{Entitlement: "team", Jobs: []structs.Job{pooltest.Service("team/web", 1, 3).WithDefaults()}}, nil)
	h.note()
	for range 3 { // A recall waits for idle machines first.
		for h.Step() {
			h.note()
		}
		h.Root.Pass(time.Minute)
		h.Shard.Pass(time.Minute)
	}
	if h.ExpectPlaced("team/web", 1); h.Job("filler").Tally.Placed != 1 {
		t.Fatalf("no machine has changed hands: %s", h)
	}

	h.restoreEveryCut(false, func(_ [3]int, restored *Cut) error {
		w := pooltest.New(t)
		w.Root.Store, w.Shard.Store, w.Root.Now, w.Shard.Now = restored.Root, restored.Shards["first"], h.Root.Now, h.Root.Now
		w.Root.Do(&root.EndRestore{}, nil)
		w.Elect()
		w.Wait(time.Hour)

		if err := Check(w.Root.State(), restored.States()); err != nil || w.String() != h.String() {
			return fmt.Errorf("it ends as %s and not as %s (%w)", w, h, err)
		}
		return nil
	})
}

// migrate takes the steps of a migration one at a time, until there is none or one of the kind has been taken.
func (h *history) migrate(to, until string, afterEach func()) {
	h.Root.Do(&root.BeginMigration{Entitlement: "team", To: to}, nil)
	afterEach()

	couriers := []*migrate.Courier{migrate.NewCourier("first"), migrate.NewCourier("second")}
	for turn, idle := 0, 0; idle < len(couriers); turn++ {
		view := migrate.View{Root: h.Root.State(), Reachable: true, Shard: func(name string) *shard.State { return h.logs()[name].State() }}
		step := couriers[turn%len(couriers)].Next(view, h.Root.Now)
		switch idle++; {
		case step.None():
			continue
		case step.Root != nil:
			h.Root.Do(step.Root, nil)
		default:
			h.logs()[step.Shard].Do(step.Command, nil)
		}

		afterEach()
		if idle = 0; step.Command != nil && step.Command.Kind() == until {
			return
		}
	}
}

func TestACutAtEveryStepOfAMigration(t *testing.T) {
	h := newHistory(t)
	h.Apply(pooltest.Machines("team", 2), structs.Entitlement{Name: "kid", Parent: "team"})
	h.Run(pooltest.Service("kid/db", 2, 1))
	h.addShard()
	placement := h.Job("kid/db").Task(0).Placement.ID

	// The job grows at every moment at which a shard takes a write.
	count, counts := 2, []int{}
	step := func() {
		for _, log := range h.logs() {
			if log.Try(fsm.Origin{}, &shard.ScaleJob{Job: pooltest.ID("kid/db"), Count: count + 1}, nil) == nil {
				count++
			}
		}
		h.note()
		counts = append(counts, count)
	}
	step()
	h.migrate("second", "transit.seal", step)
	h.migrate("first", "", step) // That calls it off, and leaves a sealed copy behind for a while.
	h.migrate("second", "", step)
	h.migrate("first", "", step)
	if epoch := h.Root.State().Entitlement("kid").Epoch; epoch != 3 {
		t.Fatalf("the epoch is %d", epoch)
	}

	h.restoreEveryCut(true, func(at [3]int, restored *Cut) error {
		record := restored.Root.State().Entitlement("kid")
		for name, state := range restored.States() {
			if state.Has("kid") != (name == record.Shard) || state.Transit("team") != nil {
				return fmt.Errorf("root names %s, and %s differs", record.Shard, name)
			}
		}

		_, job := restored.States()[record.Shard].Job(pooltest.ID("kid/db"))
		if least := counts[slices.Min(at[:])]; job.Count < least || job.Task(0).Placement.ID != placement {
			return fmt.Errorf("the count is %d, and %d had been acknowledged", job.Count, least)
		}
		return nil
	})
}

func TestACutAtEveryStepOfAJobsMoveBetweenShards(t *testing.T) {
	h := newHistory(t)
	h.Apply(pooltest.Machines("team", 1))
	h.addShard()
	h.migrate("second", "", func() {})
	h.Shard.Do(&shard.SubmitJobs{Entitlement: "default", Jobs: []structs.Job{pooltest.Service("web", 2, 1).WithDefaults()}}, nil)
	h.Shard.Do(&shard.StopJob{Job: pooltest.ID("web")}, nil)
	h.Settle()
	h.note()

	h.Shard.Do(&shard.MoveJob{Job: pooltest.ID("web"), To: "team"}, nil)
	finishMove(t, h.Shard.Store, h.second.Store, h.note)
	if _, job := h.second.State().Job(pooltest.ID("team/web")); job == nil || job.Move != nil || h.Job("web") != nil {
		t.Fatalf("the job has not moved: %+v", job)
	}

	h.restoreEveryCut(true, func(_ [3]int, restored *Cut) error {
		finishMove(t, restored.Shards["first"], restored.Shards["second"], func() {})
		_, stayed := restored.States()["first"].Job(pooltest.ID("web"))
		_, moved := restored.States()["second"].Job(pooltest.ID("team/web"))
		if (stayed == nil) == (moved == nil) {
			return fmt.Errorf("the job ends as %+v and as %+v", stayed, moved)
		}
		return nil
	})
}

func finishMove(t *testing.T, first, second *shard.Store, beforeEach func()) {
	stores, ids := []*shard.Store{first, second}, []structs.JobID{pooltest.ID("web"), pooltest.ID("team/web")}
	for turn, idle, now := 0, 0, time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC); idle < len(stores); turn++ {
		own, other := stores[turn%2], stores[1-turn%2]
		step, _ := move.StepAcross(own.State(), other.State(), ids[turn%2], now)
		if idle++; step == nil {
			continue
		}

		if _, opens := step.(*shard.OpenMove); opens {
			own = other
		}
		beforeEach()
		idle = 0
		must(t, own.Do(now, step, nil))
	}
	beforeEach()
}

func TestTakeTriesAgainUntilACutIsSettled(t *testing.T) {
	h := newHistory(t)
	h.Apply(pooltest.Machines("team", 1))
	h.addShard()
	h.note()
	h.migrate("second", "transit.freeze", func() {})
	h.note()

	cuts, taken := []*Cut{h.moments[0], h.moments[1], h.moments[1], h.moments[1]}, (*Cut)(nil)
	next := func(context.Context) (cut *Cut, _ error) {
		cut, cuts = cuts[0], cuts[1:]
		return cut, nil
	}
	must(t, search(t.Context(), next, func(cut *Cut) error {
		taken = cut
		return nil
	}))
	if taken != h.moments[1] || len(cuts) != 0 {
		t.Errorf("the cut across the freeze was taken, with %d left", len(cuts))
	}
}

package migrate_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/migrate"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

var shardNames = []string{"first", "second", "third"}

// world is root and three shards. The family of "team" starts in the first, with running tasks.
type world struct {
	*testing.T

	root     *fsmtest.Log[root.State]
	shards   map[string]*fsmtest.Log[shard.State]
	couriers map[string]*migrate.Courier
	now      time.Time
}

func newWorld(t *testing.T, tasks int) *world {
	pool := pooltest.New(t)
	pool.Join("east", "a", "b")
	pool.Apply(pooltest.Machines("team", 2), structs.Entitlement{Name: "kid", Parent: "team"})
	for _, name := range []string{"team/web", "kid/db"} {
		job := pooltest.Service(name, tasks, 1)
		job.Resources = structs.TaskResources{CPU: 1, Memory: 4 * structs.MiB}
		pool.Run(job)
	}

	w := &world{T: t, root: pool.Root, shards: map[string]*fsmtest.Log[shard.State]{"first": pool.Shard}, now: pool.Root.Now}
	w.root.Do(&root.JoinServer{Server: root.Server{ID: "s", Name: "s", FeatureLevel: 1}}, nil)
	for _, name := range shardNames[1:] {
		w.root.Do(&root.CreateShard{Request: structs.CreateShardRequest{Name: name, Replicas: 3}}, nil)
		w.root.Do(&root.OpenShard{Name: name, ID: w.root.State().Shard(name).ID}, nil)
		w.shards[name] = fsmtest.NewLog(t, shard.NewStore)
	}

	w.couriers = map[string]*migrate.Courier{}
	for _, name := range shardNames {
		w.couriers[name] = migrate.NewCourier(name)
	}
	return w
}

func (w *world) view() migrate.View {
	states := map[string]*shard.State{}
	for name, log := range w.shards {
		states[name] = log.State()
	}
	return migrate.View{Root: w.root.State(), Reachable: true, Shard: func(name string) *shard.State { return states[name] }}
}

// commit ignores a refusal, as the loop does.
func (w *world) commit(step migrate.Step) {
	if step.Root != nil {
		_ = w.root.Try(fsm.Origin{}, step.Root, nil)
	} else if step.Command != nil {
		_ = w.shards[step.Shard].Try(fsm.Origin{}, step.Command, nil)
	}
}

// settle returns the steps that it takes for all couriers to have nothing more to do.
func (w *world) settle() (steps []migrate.Step) {
	for before := -1; before < len(steps); {
		before = len(steps)
		for _, name := range shardNames {
			if step := w.couriers[name].Next(w.view(), w.now); !step.None() {
				w.commit(step)
				steps = append(steps, step)
			}
		}
		if len(steps) > 1000 {
			w.Fatalf("the couriers do not come to rest: %+v", steps[len(steps)-1])
		}
	}
	return steps
}

func (w *world) begin(to string) {
	_ = w.root.Try(fsm.Origin{}, &root.BeginMigration{Entitlement: "team", To: to}, nil)
}

// holders returns the shards that would take a write to the family.
func (w *world) holders() (names []string) {
	for _, name := range shardNames {
		if w.shards[name].State().Entitlement("team") != nil {
			names = append(names, name)
		}
	}
	return names
}

// contents returns all of the family but its accounts' own rows, which have the epoch.
func contents(state *shard.State) []byte {
	var all bytes.Buffer
	for member := range state.Family("team").Entitlements() {
		for machine := range member.Machines() {
			fmt.Fprintln(&all, string(fsm.Marshal(machine)), machine.Tasks, machine.Room.Used)
		}
		for job := range member.Jobs() {
			fmt.Fprintln(&all, string(fsm.Marshal(job)), job.Tally, member.Usage(), member.LastID)
			for _, task := range job.Tasks() {
				all.Write(fsm.Marshal(task))
			}
		}
	}
	return all.Bytes()
}

func TestAFamilyArrivesWholeAndOnlyWhatChangedIsCopiedWhileItIsFrozen(t *testing.T) {
	w := newWorld(t, 1500)
	w.begin("second")

	staged := map[bool]int{}
	var before []byte
	for frozen := false; len(w.holders()) == 0 || w.holders()[0] == "first"; {
		for _, name := range shardNames {
			step := w.couriers[name].Next(w.view(), w.now)
			switch command := step.Command.(type) {
			case *shard.Stage:
				staged[frozen] += len(command.Chunks)
			case *shard.Freeze:
				w.shards["first"].Do(&shard.RestartJob{Job: pooltest.ID("kid/db"), Indexes: []int{700}}, nil)
				frozen, before = true, contents(w.shards["first"].State())
			}
			w.commit(step)
		}
	}
	w.settle()

	arrived, kid := w.shards["second"].State(), w.root.State().Entitlement("kid")
	if !bytes.Equal(contents(arrived), before) || arrived.Entitlement("kid").Epoch != 2 || kid.Shard != "second" {
		t.Error("the family has changed on its way")
	}
	if staged[true] == 0 || 3*staged[true] > staged[false] || w.shards["first"].State().Holding("team") != nil {
		t.Errorf("%d chunks were copied first, and %d while it was frozen", staged[false], staged[true])
	}
}

func TestAShardThatTakesNothingHasTheMigrationCalledOff(t *testing.T) {
	for _, stuckAt := range []string{"transit.stage", "transit.seal"} {
		w := newWorld(t, 2)
		w.begin("second")
		for step := w.couriers["first"].Next(w.view(), w.now); step.Command.Kind() != stuckAt; {
			w.commit(step)
			step = w.couriers["first"].Next(w.view(), w.now)
		}

		w.now = w.now.Add(migrate.StallLimit)
		w.settle()
		record := w.root.State().Entitlement("team")
		if !strings.Contains(record.Setback, "in time") || !slices.Equal(w.holders(), []string{"first"}) {
			t.Errorf("stuck at %s: got %+v", stuckAt, record)
		}
	}
}

func TestNothingIsFrozenWhileRootIsAway(t *testing.T) {
	w := newWorld(t, 2)
	w.begin("second")
	for range 10 {
		view := w.view()
		view.Reachable = false
		w.commit(w.couriers["first"].Next(view, w.now))
		w.now = w.now.Add(migrate.StallLimit / 2)
	}
	if !slices.Equal(w.holders(), []string{"first"}) {
		t.Fatalf("it is at work in %v", w.holders())
	}

	if w.settle(); !slices.Equal(w.holders(), []string{"second"}) {
		t.Errorf("got %+v", w.root.State().Entitlement("team"))
	}
}

func TestAJobThatMovesKeepsItsEntitlementWhereItIs(t *testing.T) {
	w := newWorld(t, 2)
	w.begin("second")
	w.shards["first"].Do(&shard.MoveJob{Job: pooltest.ID("kid/db"), To: "default"}, nil)
	if w.settle(); !strings.Contains(w.root.State().Entitlement("team").Setback, "job kid/db is moving") {
		t.Errorf("got %+v", w.root.State().Entitlement("team"))
	}
}

// storm migrates a family to and fro under writes. Leaders crash around every step and read
// states that lag, steps are lost, repeated and committed late, and replicas restart from snapshots.
type storm struct {
	*world

	random *rand.Rand
	// views has every state that there has been, and seen the newest of each group's that each leader has read.
	views []migrate.View
	seen  map[string][]int
	late  []migrate.Step

	count int
	// crashes has the kinds of step after which their leader has crashed.
	crashes map[string]bool
}

func (s *storm) lagging(leader string) migrate.View {
	if s.views = append(s.views, s.view()); s.seen[leader] == nil {
		s.seen[leader] = make([]int, len(shardNames)+1)
	}
	seen := s.seen[leader]
	for group := range seen {
		if s.random.IntN(3) > 0 {
			seen[group] += s.random.IntN(len(s.views) - seen[group])
		}
	}
	return migrate.View{
		Reachable: true,
		Root:      s.views[seen[len(shardNames)]].Root,
		Shard:     func(name string) *shard.State { return s.views[seen[slices.Index(shardNames, name)]].Shard(name) },
	}
}

func (s *storm) round() {
	name := shardNames[s.random.IntN(len(shardNames))]

	switch roll := s.random.IntN(100); {
	case roll < 3:
		s.begin(name)
	case roll < 4:
		s.now = s.now.Add(migrate.FreezeLimit)
	case roll < 6:
		s.restore(name)
	case roll < 12 && len(s.late) > 0:
		s.commit(s.late[s.random.IntN(len(s.late))])
	case roll < 25:
		if s.shards[name].Try(fsm.Origin{}, &shard.ScaleJob{Job: pooltest.ID("kid/db"), Count: s.count + 1}, nil) == nil {
			s.count++
		}
	default:
		s.lead(name)
	}
}

func (s *storm) lead(name string) {
	step := s.couriers[name].Next(s.lagging(name), s.now)
	if step.None() {
		return
	}
	if s.late = append(s.late, step); s.random.IntN(5) > 0 {
		s.commit(step)
	}

	if s.random.IntN(4) == 0 {
		s.couriers[name] = migrate.NewCourier(name)
		s.crashes[fmt.Sprintf("%T%T", step.Root, step.Command)] = true
	}
}

func (s *storm) restore(name string) {
	var snapshot bytes.Buffer
	log, hash := s.shards[name], s.shards[name].Hash()
	if err := log.Snapshot()(&snapshot); err != nil || log.Restore(&snapshot) != nil || log.Hash() != hash {
		s.Fatalf("shard %s does not come back from its snapshot", name)
	}
}

func TestNoCrashLosesAWriteOrLeavesTwoOwners(t *testing.T) {
	crashes, migrated := map[string]bool{}, 0
	for seed := range uint64(100) {
		s := &storm{world: newWorld(t, 2), random: rand.New(rand.NewPCG(seed, 1)), seen: map[string][]int{}, count: 2, crashes: crashes}
		placed := s.shards["first"].State().Entitlement("team").Job("web").Task(0).Placement.ID

		for range 600 {
			if s.round(); len(s.holders()) > 1 {
				t.Fatalf("seed %d: %v all have the entitlement", seed, s.holders())
			}
		}
		s.settle()

		record := s.root.State().Entitlement("team")
		if migrated += int(record.Epoch) - 1; !slices.Equal(s.holders(), []string{record.Shard}) || record.Migration != nil {
			t.Fatalf("seed %d: root has it in %s with %+v, and it is in %v", seed, record.Shard, record.Migration, s.holders())
		}
		home := s.shards[record.Shard].State()
		if home.Entitlement("kid").Job("db").Count != s.count || home.Entitlement("team").Job("web").Task(0).Placement.ID != placed {
			t.Fatalf("seed %d: a write or a placement is lost", seed)
		}
		for name, log := range s.shards {
			if log.State().Transit("team") != nil || home.Entitlement("team").Epoch != record.Epoch {
				t.Fatalf("seed %d: something is left over in %s", seed, name)
			}
		}
	}

	t.Logf("%d migrations were completed", migrated)
	if len(crashes) != 5 || migrated < 100 {
		t.Errorf("%d migrations, with crashes after only %v", migrated, slices.Sorted(maps.Keys(crashes)))
	}
}

func TestAServerWhoseReplicasAreOutOfStepNoticesTheGap(t *testing.T) {
	w := newWorld(t, 2)
	stays := w.shards["first"].Copy()
	expect := func(what string, first *shard.Store, wantFound, wantProven uint64) {
		for _, name := range []string{"team", "kid"} {
			replicas := replica.Of(w.root.Store, first, shard.NewStore())
			replicas.StateOf(name)
			for _, counted := range []string{name, ""} {
				if found, proven := replicas.Gaps(counted); found != wantFound || proven != wantProven {
					t.Errorf("%s: of %q, %d gaps were found and %d proven", what, counted, found, proven)
				}
			}
			if found, _ := replicas.Gaps("default"); found > 0 {
				t.Errorf("%s: a gap of %s counts for another", what, name)
			}
		}
	}

	expect("not yet adopted", shard.NewStore(), 1, 0)
	w.root.Do(&root.BeginMigration{Entitlement: "team", To: "second"}, nil)
	expect("on its way", stays, 0, 0)
	expect("dropped, while root still names the shard", shard.NewStore(), 1, 1)

	w.settle()
	left := w.shards["first"].Copy()
	w.root.Do(&root.BeginMigration{Entitlement: "team", To: "first"}, nil)
	w.settle()
	expect("a copy from its last stay", stays, 1, 1)
	expect("not back yet", left, 1, 1)
	expect("back", w.shards["first"].Store, 0, 0)
}

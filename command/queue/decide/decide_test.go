package decide

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

const gb = 1_000_000_000

// bench is a pool with a clock.
type bench struct {
	*Pool

	all    []*Worker
	lastID int
	now    time.Time
}

func newBench(spec structs.QueueSpec, workers int) *bench {
	spec = spec.WithDefaults()
	b := &bench{Pool: NewPool(&spec, &Estimates{}), now: time.Unix(1e9, 0)}
	for range workers {
		b.join()
	}
	return b
}

func (b *bench) join() {
	worker := NewWorker(len(b.all), Offer(b.spec.WorkerCPU, b.spec.WorkerMemory))
	b.all = append(b.all, worker)
	b.SetOpen(worker, true)
}

// add submits copies of an item, as one set unless it has one. By default each fills a worker's CPU.
func (b *bench) add(count int, model Item) (items []*Item) {
	model.Set, model.Submitted = cmp.Or(model.Set, &Set{}), b.now
	model.Need = cmp.Or(model.Need, Need(b.spec.WorkerCPU, structs.MiB))
	for range count {
		b.lastID++
		model.ID = b.lastID
		items = append(items, new(model))
		b.Add(items[len(items)-1])
	}
	return items
}

func (b *bench) placed() (items []*Item) {
	for _, worker := range b.all {
		items = append(items, worker.Items()...)
	}
	return items
}

func (b *bench) wantRunning(t *testing.T, want map[string]int) {
	t.Helper()
	got := map[string]int{}
	for _, item := range b.placed() {
		got[item.User]++
	}
	if !maps.Equal(got, want) {
		t.Fatalf("these run: %v; want %v", got, want)
	}
}

func (b *bench) forecast(least, most int) *Forecast {
	forecast := b.Snapshot(b.now).Forecast(Supply{least, most})
	forecast.Publish(nil)
	return forecast
}

func TestTheExampleOfTheDRFPaperSettlesWhoeverComesFirstAndWhateverEnds(t *testing.T) {
	users := []Item{{User: "a", Need: Need(structs.Core, 4*gb)}, {User: "b", Need: Need(3*structs.Core, gb)}}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		b := newBench(structs.QueueSpec{Policy: structs.QueueFair, WorkerCPU: 9 * structs.Core, WorkerMemory: 18 * gb}, 1)
		for _, at := range random.Perm(2) {
			b.add(200, users[at])
			b.Dispatch(b.now)
		}

		for step := range 100 {
			running := b.placed()
			b.Remove(running[random.IntN(len(running))])
			if b.Dispatch(b.now); step >= 50 {
				b.wantRunning(t, map[string]int{"a": 3, "b": 2})
			}
		}
	}
}

func TestWeightsDivideAPoolAndGuaranteesComeFirst(t *testing.T) {
	for _, c := range []struct {
		shares map[string]structs.QueueShare
		want   map[string]int
	}{
		{nil, map[string]int{"a": 4, "b": 4, "c": 4}},
		{map[string]structs.QueueShare{"a": {Weight: 4}}, map[string]int{"a": 8, "b": 2, "c": 2}},
		{map[string]structs.QueueShare{"a": {Weight: 2}, "c": {GuaranteePercent: 50}}, map[string]int{"a": 4, "b": 2, "c": 6}},
	} {
		b := newBench(structs.QueueSpec{Policy: structs.QueueFair, Shares: c.shares}, 12)
		for _, user := range []string{"a", "b", "c"} {
			b.add(20, Item{User: user})
		}
		b.Dispatch(b.now)
		b.wantRunning(t, c.want)
	}
}

func TestAGuaranteedShareIsLentAndRecalled(t *testing.T) {
	shares := map[string]structs.QueueShare{"owner": {GuaranteePercent: 50}, "other": {GuaranteePercent: 25}}
	b := newBench(structs.QueueSpec{Policy: structs.QueueFair, Shares: shares}, 4)
	oldest := b.add(1, Item{User: "other"})[0]
	b.Dispatch(b.now)
	b.add(10, Item{User: "other"})
	b.Dispatch(b.now.Add(time.Second))
	b.wantRunning(t, map[string]int{"other": 4})

	b.add(10, Item{User: "owner"})
	for seconds := range 100 {
		now := b.now.Add(time.Duration(seconds) * time.Second)
		victims := b.Recall(now)
		if want := map[bool]int{true: 2}[seconds == 30]; len(victims) != want || slices.Contains(victims, oldest) {
			t.Fatalf("after %d s it recalls %v", seconds, victims)
		}
		for _, victim := range victims {
			b.Requeue(victim)
		}
		b.Dispatch(now)
	}
	b.wantRunning(t, map[string]int{"owner": 2, "other": 2})
}

func TestPriorityComesBeforeDeadlineAndThatBeforeAge(t *testing.T) {
	b := newBench(structs.QueueSpec{}, 1)
	b.add(1, Item{User: "a"})
	b.add(1, Item{User: "b", Set: &Set{Deadline: b.now.Add(time.Hour)}})
	b.add(1, Item{User: "c", Set: &Set{Deadline: b.now.Add(time.Minute)}})
	b.add(2, Item{User: "a", Priority: 1})

	var order []int
	for started := b.Dispatch(b.now); len(started) > 0; started = b.Dispatch(b.now) {
		order = append(order, started[0].ID)
		b.Remove(started[0])
	}
	if want := []int{4, 5, 3, 2, 1}; !slices.Equal(order, want) {
		t.Errorf("they ran in the order %v, want %v", order, want)
	}
}

func TestSmallItemsNeitherStarveALargeOneNorWaitForIt(t *testing.T) {
	b := newBench(structs.QueueSpec{Policy: structs.QueueFair}, 2)
	b.add(100, Item{User: "small", Need: Need(structs.Core/4, structs.MiB)})
	b.Dispatch(b.now)
	large := b.add(1, Item{User: "large"})[0]

	for turn := 0; large.Worker == nil; turn++ {
		if turn > 8 {
			t.Fatal("the large item starves")
		}
		b.Remove(b.all[turn%2].Items()[0])
		b.Dispatch(b.now)
		if full := len(b.all[1].Items()); full != 4 {
			t.Fatalf("the worker that is not held runs %d items", full)
		}
	}
}

func TestTheExpectedWaitFollowsWhatIsLearned(t *testing.T) {
	b := newBench(structs.QueueSpec{}, 2)
	b.estimates.Learn(nil, "convert", time.Minute, true)
	b.estimates.Learn(nil, "convert", time.Millisecond, false)
	items := b.add(7, Item{Kind: "convert"})
	b.Dispatch(b.now)

	b.now = b.now.Add(10 * time.Second)
	if wait, _ := b.forecast(2, 2).Wait(); wait != 170*time.Second || items[2].ExpectedStart.Sub(b.now) != 50*time.Second {
		t.Errorf("by its kind, the last waits %v and the third %v", wait, items[2].ExpectedStart.Sub(b.now))
	}

	b.estimates.Learn(items[0].Set, "convert", 20*time.Second, true)
	if b.forecast(2, 2); items[0].Set.ExpectedEnd.Sub(b.now) != 70*time.Second {
		t.Errorf("by its own items, the set ends in %v", items[0].Set.ExpectedEnd.Sub(b.now))
	}
	if _, known := b.forecast(0, 0).Wait(); known {
		t.Error("with no worker to be had, the wait is known")
	}
}

func TestADeadlineTakesTheFewestWorkersOrIsCalledHopeless(t *testing.T) {
	b := newBench(structs.QueueSpec{}, 1)
	set := &Set{Created: b.now, Deadline: b.now.Add(time.Hour)}
	b.add(400, Item{Set: set, Hint: time.Minute})

	// 400 minutes of work within the 48 that the margin leaves.
	if needed := b.forecast(1, 100).Needed; needed != 9 || set.Hopeless {
		t.Errorf("it needs %d workers: %+v", needed, set)
	}
	if needed := b.forecast(1, 6).Needed; needed != 6 || !set.Hopeless {
		t.Errorf("of 6 it needs %d workers: %+v", needed, set)
	}

	b = newBench(structs.QueueSpec{}, 1)
	unknown := &Set{Created: b.now, Deadline: b.now.Add(time.Minute)}
	b.add(400, Item{Set: unknown})
	b.Dispatch(b.now)
	if b.forecast(1, 1); unknown.Hopeless || !unknown.ExpectedEnd.IsZero() {
		t.Errorf("a guess is told: %+v", unknown)
	}
	b.now = b.now.Add(2 * time.Second)
	if b.forecast(1, 1); !unknown.Hopeless {
		t.Error("it is not hopeless once its first item has run for 2 s")
	}
}

func TestTheBacklogSetsTheWorkers(t *testing.T) {
	for _, c := range []struct {
		items, want int
		lasts       time.Duration
	}{{0, 0, time.Second}, {1000, 1, time.Millisecond}, {3, 3, time.Hour}, {1000, 8, time.Second}} {
		b := newBench(structs.QueueSpec{}, 1)
		b.add(c.items, Item{Hint: c.lasts})
		b.Dispatch(b.now)
		if needed := b.forecast(1, 8).Needed; needed != c.want {
			t.Errorf("%d items of %v need %d workers, want %d", c.items, c.lasts, needed, c.want)
		}
	}
}

func TestTheScalerReplacesWhatIsOverdueAndShrinksSlowly(t *testing.T) {
	s, start := &Scaler{Min: 1, Max: 6, IdleTimeout: time.Minute, Asked: 1}, time.Unix(1e9, 0)
	for _, step := range []struct{ second, present, needed, most, want int }{
		{0, 1, 4, 6, 4}, {1, 1, 4, 6, 4}, {3, 3, 4, 6, 4}, {11, 3, 4, 5, 5}, {12, 5, 2, 6, 5}, {40, 5, 3, 6, 5}, {72, 5, 0, 6, 3},
		{73, 3, 0, 6, 3}, {133, 3, 0, 6, 1},
	} {
		now := start.Add(time.Duration(step.second) * time.Second)
		supply := s.Supply(step.present, now)
		if s.Asked = s.Want(step.needed, now); s.Asked != step.want || supply.Most != step.most {
			t.Fatalf("%+v: it asks for %d, and counts on %+v", step, s.Asked, supply)
		}
	}
}

// Package queuesim drives a work queue's real decisions with simulated time, workers, network and disk.
// It compares the response times with those of an ideal scheduler, under which no item ever waits.
package queuesim

import (
	"container/heap"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twine/twine/command/queue/decide"
	"github.com/twine/twine/structs"
)

// Model is a workload, and what each step on an item's way is taken to cost.
type Model struct {
	// Workers each run one item at a time.
	Workers int
	// Load is the part of their time that the items themselves take. The costs below come on top.
	Load float64
	// Batches arrive at random, each with Items that last Duration: exactly or, with Varied, on average.
	Batches, Items int
	Duration       time.Duration
	Varied         bool
	Users          int

	// Hop is one way between two machines. A submission and its answer each take three: to a server, an agent and the dispatcher.
	Hop time.Duration
	// Commit is one write to the dispatcher's disk. One goes on at a time, and a submission waits for the next to begin.
	Commit time.Duration
	// Decision is the time for which one item's start, or its end, has the dispatcher to itself.
	Decision time.Duration
	// Spawn is a worker's time to start and to clean up after an item.
	Spawn time.Duration
}

// Usual has short items on many workers, and a round trip of 1 ms.
var Usual = Model{
	Workers: 1000, Load: 0.8, Batches: 20_000, Items: 10, Duration: 100 * time.Millisecond, Users: 10,
	Hop: 500 * time.Microsecond, Commit: 2 * time.Millisecond, Decision: 25 * time.Microsecond, Spawn: time.Millisecond,
}

// Result has a time for each batch but the first tenth, which finds the workers idle. Each list is sorted.
type Result struct {
	// Response is from its submission until its user hears that its last item has ended. Ideal is how long its longest item lasts.
	Response, Ideal []time.Duration
	// Inner leaves out the user's way there and back. It is from when the dispatcher has the batch until it knows that all have ended.
	Inner []time.Duration
}

// Excess returns by what part the times of one of its lists exceed the ideal ones, at a percentile.
func (r Result) Excess(times []time.Duration, percent int) float64 {
	at := (len(times) - 1) * percent / 100
	return float64(times[at])/float64(r.Ideal[at]) - 1
}

type event struct {
	at    time.Duration
	order int
	do    func()
}

type events []event

func (e events) Len() int { return len(e) }
func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].order < e[j].order
}
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }

func (e *events) Push(next any) {
	added, _ := next.(event)
	*e = append(*e, added)
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

type batch struct {
	number    int
	submitted time.Duration
	lasts     []time.Duration
	open      int
}

type simulation struct {
	Model

	pool    *decide.Pool
	batches []*batch
	result  Result

	now    time.Duration
	coming events
	posted int
	// busyUntil is when the dispatcher is next free, and commitAt when the last commit that is planned begins.
	busyUntil, commitAt time.Duration
}

// Run gives the same result for the same seed.
func Run(model Model, seed uint64) Result {
	spec := structs.QueueSpec{Policy: structs.QueueFair}.WithDefaults()
	s := &simulation{Model: model, pool: decide.NewPool(&spec, &decide.Estimates{})}
	for index := range model.Workers {
		s.pool.SetOpen(decide.NewWorker(index, decide.Offer(structs.Core, structs.GiB)), true)
	}

	s.arrive(rand.New(rand.NewPCG(seed, 0)))
	for len(s.coming) > 0 {
		next, _ := heap.Pop(&s.coming).(event)
		s.now = next.at
		next.do()
	}

	slices.Sort(s.result.Response)
	slices.Sort(s.result.Ideal)
	slices.Sort(s.result.Inner)
	return s.result
}

func (s *simulation) at(when time.Duration, do func()) {
	s.posted++
	heap.Push(&s.coming, event{when, s.posted, do})
}

func (s *simulation) arrive(random *rand.Rand) {
	b := &batch{number: len(s.batches), submitted: s.now, open: s.Items, lasts: slices.Repeat([]time.Duration{s.Duration}, s.Items)}
	for i := range b.lasts {
		if s.Varied {
			b.lasts[i] = time.Duration(random.ExpFloat64() * float64(s.Duration))
		}
	}
	s.batches = append(s.batches, b)
	user := string(rune('a' + random.IntN(s.Users)))
	s.at(s.now+3*s.Hop, func() { s.at(s.committed(), func() { s.admit(b, user) }) })

	if gap := float64(s.Duration) * float64(s.Items) / (s.Load * float64(s.Workers)); len(s.batches) < s.Batches {
		s.at(s.now+time.Duration(random.ExpFloat64()*gap), func() { s.arrive(random) })
	}
}

// committed returns when a change that is made now is on disk.
func (s *simulation) committed() time.Duration {
	if s.commitAt < s.now {
		s.commitAt = max(s.now, s.commitAt+s.Commit)
	}
	return s.commitAt + s.Commit
}

func (s *simulation) decide() time.Duration {
	s.busyUntil = max(s.busyUntil, s.now) + s.Decision
	return s.busyUntil
}

func (s *simulation) admit(b *batch, user string) {
	set := &decide.Set{}
	for i := range s.Items {
		s.pool.Add(&decide.Item{ID: b.number*s.Items + i, User: user, Need: decide.Need(structs.Core, structs.GiB), Set: set})
	}
	s.dispatch()
}

func (s *simulation) dispatch() {
	for _, item := range s.pool.Dispatch(time.Time{}.Add(s.now)) {
		b := s.batches[item.ID/s.Items]
		reported := s.decide() + s.Hop + s.Spawn + b.lasts[item.ID%s.Items] + s.Hop
		s.at(reported, func() { s.at(s.decide(), func() { s.finish(b, item) }) })
	}
}

func (s *simulation) finish(b *batch, item *decide.Item) {
	s.pool.Remove(item)
	s.dispatch()
	if b.open--; b.open > 0 {
		return
	}

	if heard := s.committed() + 3*s.Hop; b.number >= s.Batches/10 {
		s.result.Response, s.result.Ideal = append(s.result.Response, heard-b.submitted), append(s.result.Ideal, slices.Max(b.lasts))
		s.result.Inner = append(s.result.Inner, s.now-(b.submitted+3*s.Hop))
	}
}

package decide

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

// Item is one that has not ended. The caller sets the first group of fields before Add, and only reads the second.
type Item struct {
	ID       int
	User     string
	Need     Room
	Priority int
	Set      *Set
	// Kind groups items for their estimates, and Hint is its user's own.
	Kind      string
	Hint      time.Duration
	Submitted time.Time

	// Worker is nil while it waits.
	Worker        *Worker
	Started       time.Time
	ExpectedStart time.Time

	lane *lane
}

// Set is a batch of items. Its first fields do not change.
type Set struct {
	Created, Deadline time.Time

	ExpectedStart, ExpectedEnd time.Time
	// Hopeless says that it will miss its deadline with all the workers that can be had, which are Most.
	Hopeless bool
	Most     int

	learned map[string]*average
}

// Worker is one process that runs items.
type Worker struct {
	// Index is that of its task. The lowest are filled first, since a job that shrinks loses its highest.
	Index int
	Offer Room

	free    Room
	open    bool
	running map[int]*Item
}

// NewWorker returns one that is in no pool yet.
func NewWorker(index int, offer Room) *Worker {
	return &Worker{Index: index, Offer: offer, free: offer, running: map[int]*Item{}}
}

// Resize changes the offer of a worker that takes no items.
func (w *Worker) Resize(offer Room) { w.free, w.Offer = w.free.plus(offer).minus(w.Offer), offer }

// Items returns what it runs, by id.
func (w *Worker) Items() []*Item {
	return slices.SortedFunc(maps.Values(w.running), func(a, b *Item) int { return cmp.Compare(a.ID, b.ID) })
}

// Idle reports whether it runs nothing.
func (w *Worker) Idle() bool { return len(w.running) == 0 }

// Pool is the workers of one job, and the items that are for them.
type Pool struct {
	spec      *structs.QueueSpec
	estimates *Estimates

	// workers are those that take items, by index. total and free are their sums.
	workers     []*Worker
	total, free Room

	// lanes are those with items, by user.
	lanes            []*lane
	waiting, running int
}

// NewPool returns an empty pool. The spec has its defaults.
func NewPool(spec *structs.QueueSpec, estimates *Estimates) *Pool {
	return &Pool{spec: spec, estimates: estimates}
}

// Counts returns how many workers take items, and how many items wait and run.
func (p *Pool) Counts() (workers, waiting, running int) { return len(p.workers), p.waiting, p.running }

// SetOpen says whether a worker takes items. One that does not keeps those that it has.
func (p *Pool) SetOpen(worker *Worker, open bool) {
	if worker.open == open {
		return
	}

	if worker.open = open; open {
		at, _ := slices.BinarySearchFunc(p.workers, worker.Index, func(w *Worker, index int) int { return cmp.Compare(w.Index, index) })
		p.workers = slices.Insert(p.workers, at, worker)
		p.total, p.free = p.total.plus(worker.Offer), p.free.plus(worker.free)
	} else {
		p.workers = slices.DeleteFunc(p.workers, func(w *Worker) bool { return w == worker })
		p.total, p.free = p.total.minus(worker.Offer), p.free.minus(worker.free)
	}
}

// Add has an item wait.
func (p *Pool) Add(item *Item) {
	item.lane = p.laneOf(item.User)
	item.lane.waiting.Set(item)
	p.waiting++
}

// Place has an item that waits run on a worker, whether or not that has room.
func (p *Pool) Place(item *Item, worker *Worker, started time.Time) {
	item.lane.waiting.Delete(item)
	item.Worker, item.Started, item.ExpectedStart = worker, started, time.Time{}
	worker.running[item.ID], item.lane.running[item.ID] = item, item
	p.charge(item, item.Need)
	p.waiting, p.running = p.waiting-1, p.running+1
}

// Requeue has an item that runs wait again, in its old place.
func (p *Pool) Requeue(item *Item) {
	p.release(item)
	item.lane.waiting.Set(item)
	p.waiting++
}

// Remove forgets an item, whether it waits or runs.
func (p *Pool) Remove(item *Item) {
	if item.Worker != nil {
		p.release(item)
	} else {
		item.lane.waiting.Delete(item)
		p.waiting--
	}

	if item.lane.waiting.Len()+len(item.lane.running) == 0 {
		p.lanes = slices.DeleteFunc(p.lanes, func(l *lane) bool { return l == item.lane })
	}
}

func (p *Pool) release(item *Item) {
	p.charge(item, item.Need.times(-1))
	delete(item.Worker.running, item.ID)
	delete(item.lane.running, item.ID)
	item.Worker = nil
	p.running--
}

func (p *Pool) charge(item *Item, room Room) {
	item.lane.used, item.Worker.free = item.lane.used.plus(room), item.Worker.free.minus(room)
	if item.Worker.open {
		p.free = p.free.minus(room)
	}
}

package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twine/twine/command/queue/decide"
	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

// returnWithin is how long a worker that has no connection keeps its items.
const returnWithin = 5 * time.Second

type link = wire.Link[wire.Order, wire.Report]

type worker struct {
	*decide.Worker

	process, name string
	pool          *pool
	lacks         string

	// link is nil since goneSince.
	link      *link
	goneSince time.Time
	// leaving is its own word that it takes no more items, and closed says that Twine wants to stop it, or has begun to.
	leaving, closed bool
}

// send drops an order for a worker that is away. Its next Hello shows what it has missed.
func (w *worker) send(order wire.Order) {
	if w.link != nil {
		w.link.Send(order)
	}
}

func (w *worker) updateOpen() {
	w.pool.SetOpen(w.Worker, w.link != nil && !w.leaving && !w.closed && !w.pool.stopping[w.Index])
}

func (d *dispatcher) workerOf(process string, from *pool, index int, offer decide.Room) *worker {
	if d.workers[process] == nil {
		name := fmt.Sprintf("%s[%d]", from.job.Name, index)
		d.workers[process] = &worker{Worker: decide.NewWorker(index, offer), process: process, name: name, pool: from}
		from.members[d.workers[process].Worker] = d.workers[process]
	}
	return d.workers[process]
}

// serveWorker returns when the connection has ended.
func (d *dispatcher) serveWorker(ctx context.Context, conn net.Conn) {
	l := wire.NewLink[wire.Order, wire.Report](conn)
	defer l.Close()
	defer context.AfterFunc(ctx, l.Close)()

	first, err := l.Receive()
	if err == nil {
		err = d.checkHello(first.Hello)
	}
	if err != nil {
		d.logger.Warn("turned a worker away", "from", conn.RemoteAddr().String(), "error", err)
		return
	}

	w := d.welcome(first.Hello, l)
	defer d.part(w, l)
	for report, err := l.Receive(); err == nil; report, err = l.Receive() {
		if backlog := d.take(w, l, &report); backlog > maxPendingOutput && d.sync(ctx) != nil {
			return
		}
	}
}

func (d *dispatcher) checkHello(hello *wire.Hello) error {
	switch {
	case hello == nil || hello.Process == "":
		return errors.New("it did not say who it is")
	case hello.Version != wire.Version:
		return fmt.Errorf("it speaks version %d, and this dispatcher %d", hello.Version, wire.Version)
	case hello.Queue != d.spec.QueueID:
		return fmt.Errorf("it belongs to queue %s", hello.Queue)
	}
	return nil
}

func (d *dispatcher) welcome(hello *wire.Hello, l *link) *worker {
	d.mutex.Lock()
	defer d.mutex.Unlock()

	now, offer := time.Now(), decide.Offer(hello.CPU, hello.Memory)
	w := d.workerOf(hello.Process, d.poolOf(hello.Opportunistic), hello.Index, offer)
	if w.link != nil {
		w.link.Close()
	}

	// One that is known only from the store was taken to be of the size in the spec.
	w.pool.SetOpen(w.Worker, false)
	w.Resize(offer)
	w.link, w.lacks = l, hello.Lacks
	w.send(wire.Order{Welcome: &wire.Welcome{Store: d.store.id, MaxOutput: int(d.spec.MaxOutput)}})
	// One from another store exits on reading that.
	if w.leaving = hello.Leaving || hello.Store != "" && hello.Store != d.store.id; hello.Store == d.store.id || hello.Store == "" {
		d.reconcile(w, hello.Holds, now)
	}

	for _, other := range d.workers {
		if other.link == nil && other.name == w.name {
			d.lose(other, now)
		}
	}
	w.updateOpen()
	d.dispatch(now)
	return w
}

// reconcile brings what a worker holds and what it is thought to hold into line.
func (d *dispatcher) reconcile(w *worker, holds []wire.Attempt, now time.Time) {
	kept := map[int]bool{}
	for _, held := range holds {
		it, _ := d.items.Get(held.Item)
		switch {
		case it != nil && it.Process == w.process && it.attempt() == held:
			kept[it.ID] = true
		case it != nil && it.live != nil && it.Attempts < held.Number && it.Spec.Opportunistic == (w.pool == d.opportunistic):
			// Its start had not been stored when the last dispatcher died.
			if it.State == structs.ItemRunning {
				w.pool.Requeue(it.live)
			}
			w.pool.Place(it.live, w.Worker, now)
			d.begin(it, w, held.Number)
			kept[it.ID] = true
		default:
			w.send(wire.Order{Kill: &held})
		}
	}

	for _, placed := range w.Items() {
		if it, _ := d.items.Get(placed.ID); !kept[it.ID] {
			d.interrupt(it, "it did not reach its worker", now)
		}
	}
}

func (d *dispatcher) part(w *worker, l *link) {
	d.mutex.Lock()
	defer d.mutex.Unlock()

	if w.link == l {
		w.link, w.goneSince = nil, time.Now()
		w.updateOpen()
	}
}

// lose gives up on a worker that has no connection.
func (d *dispatcher) lose(w *worker, now time.Time) {
	if !w.Idle() {
		d.logger.Warn("a worker is lost, and its items wait again", "worker", w.name, "items", len(w.Items()))
	}
	for _, placed := range w.Items() {
		it, _ := d.items.Get(placed.ID)
		d.interrupt(it, "its worker "+w.name+" was lost", now)
	}
	delete(d.workers, w.process)
	delete(w.pool.members, w.Worker)
}

package worker

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/command/queue/wire"
)

const (
	// maxUnstored is how much output is kept for the dispatcher before items have to wait. A report counts for reportBytes more.
	maxUnstored = 8 << 20
	reportBytes = 256
	// farewell is how long a worker that has finished its items waits for the dispatcher to store that.
	farewell = 10 * time.Second
)

type worker struct {
	slots  *slots
	logger hclog.Logger
	// failed takes the error that ends the process. Its items go with it, and are run again.
	failed chan error

	mutex sync.Mutex
	// changed is signalled when an attempt ends, or reports are stored.
	changed *sync.Cond

	hello     wire.Hello
	link      *wire.Link[wire.Report, wire.Order]
	maxOutput int

	attempts map[wire.Attempt]*attempt
	// dying counts those that have been killed and still hold room. The dispatcher has given that out again, so starts are deferred.
	dying    int
	deferred []*attempt

	unstored      []wire.Report
	unstoredBytes int
	sequence      int
}

func newWorker(hello wire.Hello, slots *slots, logger hclog.Logger) *worker {
	w := &worker{hello: hello, slots: slots, logger: logger, failed: make(chan error, 1), attempts: map[wire.Attempt]*attempt{}}
	w.changed = sync.NewCond(&w.mutex)
	return w
}

func (w *worker) fail(err error) {
	select {
	case w.failed <- err:
	default:
	}
}

// work returns at a failure, or once ctx has ended and then all items.
func (w *worker) work(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()

		w.hello.Leaving = true
		w.send(wire.Report{Leaving: true})
		for len(w.attempts) > 0 {
			w.changed.Wait()
		}

		time.AfterFunc(farewell, func() { w.fail(nil) })
		for len(w.attempts)+len(w.unstored) > 0 {
			w.changed.Wait()
		}
		w.fail(nil)
	})()
	return <-w.failed
}

// serve returns when the connection has ended. The items go on.
func (w *worker) serve(conn net.Conn) error {
	link := wire.NewLink[wire.Report, wire.Order](conn)
	defer link.Close()
	w.greet(link)

	for {
		order, err := link.Receive()
		w.mutex.Lock()
		if err == nil {
			err = w.obey(&order)
		}
		if err != nil {
			w.link = nil
		}
		w.mutex.Unlock()

		if err != nil {
			return err
		}
	}
}

func (w *worker) greet(link *wire.Link[wire.Report, wire.Order]) {
	w.mutex.Lock()
	defer w.mutex.Unlock()

	hello := w.hello
	for held, a := range w.attempts {
		if !a.wasKilled() {
			hello.Holds = append(hello.Holds, held)
		}
	}
	for _, report := range w.unstored {
		if report.Exit != nil {
			hello.Holds = append(hello.Holds, report.Attempt)
		}
	}

	w.link = link
	link.Send(wire.Report{Hello: &hello})
	for _, report := range w.unstored {
		link.Send(report)
	}
}

func (w *worker) obey(order *wire.Order) error {
	switch {
	case order.Welcome != nil && w.hello.Store != "" && w.hello.Store != order.Welcome.Store:
		err := errors.New("the dispatcher has a new volume, and so knows none of this worker's items")
		w.fail(err)
		return err
	case order.Welcome != nil:
		w.hello.Store, w.maxOutput = order.Welcome.Store, order.Welcome.MaxOutput
	case order.Start != nil:
		a := &attempt{Start: order.Start, worker: w, room: w.maxOutput}
		w.attempts[a.Attempt], w.deferred = a, append(w.deferred, a)
		w.startDeferred()
	case order.Kill != nil:
		w.kill(w.attempts[*order.Kill])
	case order.Stored > 0:
		w.forgetUpTo(order.Stored)
	}
	return nil
}

func (w *worker) startDeferred() {
	if w.dying > 0 {
		return
	}
	for _, a := range w.deferred {
		w.slots.run(a)
	}
	w.deferred = nil
}

func (w *worker) kill(a *attempt) {
	if a == nil || !a.kill() {
		return
	}

	if at := slices.Index(w.deferred, a); at >= 0 {
		w.deferred = slices.Delete(w.deferred, at, at+1)
		delete(w.attempts, a.Attempt)
	} else {
		w.dying++
	}
	w.changed.Broadcast()
}

func (w *worker) forgetUpTo(sequence int) {
	stored := 0
	for ; stored < len(w.unstored) && w.unstored[stored].Sequence <= sequence; stored++ {
		w.unstoredBytes -= sizeOf(&w.unstored[stored])
	}
	w.unstored = slices.Delete(w.unstored, 0, stored)
	w.changed.Broadcast()
}

func sizeOf(report *wire.Report) int {
	if report.Output == nil {
		return reportBytes
	}
	return reportBytes + len(report.Output.Data)
}

func (w *worker) send(report wire.Report) {
	if w.link != nil {
		w.link.Send(report)
	}
}

func (w *worker) post(report wire.Report) {
	w.sequence++
	report.Sequence = w.sequence
	w.unstored, w.unstoredBytes = append(w.unstored, report), w.unstoredBytes+sizeOf(&report)
	w.send(report)
}

// wrote holds an item up while too much is unstored.
func (w *worker) wrote(a *attempt, output *wire.Output) {
	w.mutex.Lock()
	defer w.mutex.Unlock()

	for w.unstoredBytes > maxUnstored && !a.wasKilled() {
		w.changed.Wait()
	}
	if !a.wasKilled() {
		w.post(wire.Report{Attempt: a.Attempt, Output: output})
	}
}

// ended says nothing of an attempt that was killed, since the dispatcher has given that up already.
func (w *worker) ended(a *attempt, exit wire.Exit) {
	w.mutex.Lock()
	defer w.mutex.Unlock()

	delete(w.attempts, a.Attempt)
	if a.wasKilled() {
		w.dying--
		w.startDeferred()
	} else {
		w.post(wire.Report{Attempt: a.Attempt, Exit: &exit})
	}
	w.changed.Broadcast()
}

package harness

import (
	"fmt"
	"time"
)

// Patience bounds every wait. It is far more than anything should take, so that a busy machine fails nothing.
const Patience = 90 * time.Second

const (
	firstPoll   = 10 * time.Millisecond
	slowestPoll = 250 * time.Millisecond
)

// Await returns once the condition has no complaint, and fails with its last one if that takes too long.
func (c *Cluster) Await(what string, condition func() error) {
	c.t.Helper()
	c.AwaitWithin(Patience, what, condition)
}

// AwaitWithin is Await for work that takes longer than Patience.
func (c *Cluster) AwaitWithin(limit time.Duration, what string, condition func() error) {
	c.t.Helper()

	deadline := time.Now().Add(limit)
	for pause := firstPoll; ; pause = min(pause+pause/2, slowestPoll) {
		err := condition()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting until %s: %v", what, err)
		}
		time.Sleep(pause)
	}
}

// Throughout fails if the invariant has a complaint at any look during the period.
func (c *Cluster) Throughout(period time.Duration, what string, invariant func() error) {
	c.t.Helper()

	for began := time.Now(); ; time.Sleep(2 * slowestPoll) {
		last := time.Since(began) >= period
		if err := invariant(); err != nil {
			c.t.Fatalf("after %v it is no longer true that %s: %v", time.Since(began), what, err)
		}
		if last {
			return
		}
	}
}

// Expect makes a condition's result: nil if ok, and else the complaint.
func Expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// AwaitGone waits until all the processes have exited.
func (c *Cluster) AwaitGone(processes ...Process) {
	c.t.Helper()
	c.Await("processes have exited", func() error {
		return Expect(!AnyAlive(processes), "some of %v are alive", processes)
	})
}

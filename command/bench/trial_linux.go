package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
)

// trial is to a measurement what testing.T is to a test.
type trial struct {
	ctx      context.Context
	log      io.Writer
	cleanups []func()
	failed   bool
}

// attempt runs a measurement and its clean-up, and reports whether both went well.
func attempt(log io.Writer, measure func(*trial)) bool {
	ctx, cancel := context.WithCancel(context.Background())
	t := &trial{ctx: ctx, log: log}

	untilExit(func() { measure(t) })
	cancel()
	for _, cleanup := range slices.Backward(t.cleanups) {
		untilExit(cleanup)
	}
	return !t.failed
}

// part runs a measurement whose clusters must be gone before the next, and ends the whole if it fails.
func (t *trial) part(title string, measure func(*trial)) {
	if t.Logf("%s", title); !attempt(t.log, measure) {
		t.Fatalf("That failed.")
	}
}

// untilExit gives work a goroutine of its own, which Fatalf may end.
func untilExit(work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	<-done
}

func (t *trial) Helper()                  {}
func (t *trial) Context() context.Context { return t.ctx }
func (t *trial) Cleanup(cleanup func())   { t.cleanups = append(t.cleanups, cleanup) }
func (t *trial) Failed() bool             { return t.failed }

func (t *trial) Logf(format string, args ...any) { _, _ = fmt.Fprintf(t.log, format+"\n", args...) }

func (t *trial) Errorf(format string, args ...any) {
	t.Logf(format, args...)
	t.failed = true
}

func (t *trial) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	runtime.Goexit()
}

func (t *trial) check(err error) {
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Package fsmtest is a log with one replica and a hand-wound clock, for tests of state
// machines and of the cores that read them. The product must not import it.
package fsmtest

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
)

// Log applies commands to a store at once.
type Log[S any] struct {
	*fsm.Store[S]

	T   testing.TB
	Now time.Time
	// Entries are all that were applied.
	Entries []fsm.Entry
}

// NewLog returns a Log in term 1. When the test ends, it checks that the final state
// survives a snapshot unchanged.
func NewLog[S any](t testing.TB, newStore func() *fsm.Store[S]) *Log[S] {
	log := &Log[S]{Store: newStore(), T: t, Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}

	t.Cleanup(func() {
		restored := newStore()
		if err := restored.Restore(bytes.NewReader(log.Bytes())); err != nil {
			t.Errorf("restoring the final state: %v", err)
		} else if restored.Hash() != log.Hash() {
			t.Error("the final state changed in a snapshot")
		}
	})
	return log
}

// Bytes returns a snapshot.
func (l *Log[S]) Bytes() []byte {
	l.T.Helper()
	var snapshot bytes.Buffer
	if err := l.Snapshot()(&snapshot); err != nil {
		l.T.Fatal(err)
	}
	return snapshot.Bytes()
}

// Try applies a command, and returns its error or reads its answer into a result that is not nil.
func (l *Log[S]) Try(origin fsm.Origin, command fsm.Command[S], result any) error {
	l.T.Helper()
	entry := fsm.Entry{Index: l.Applied() + 1, Term: 1, Time: l.Now, Data: fsm.Encode(origin, command)}
	l.Entries = append(l.Entries, entry)

	answers, err := l.Apply([]fsm.Entry{entry})
	if err != nil {
		l.T.Fatal(err)
	}
	return fsm.DecodeAnswer(answers[0], result)
}

// Do applies a command that must succeed.
func (l *Log[S]) Do(command fsm.Command[S], result any) {
	l.T.Helper()
	if err := l.Try(fsm.Origin{}, command, result); err != nil {
		l.T.Fatalf("%s: %v", command.Kind(), err)
	}
}

// Pass moves the clock on.
func (l *Log[S]) Pass(duration time.Duration) { l.Now = l.Now.Add(duration) }

var writeFixtures = flag.Bool("write-fixtures", false, "store the fixtures of this feature level, where there are none")

// WriteFixture stores a file, with -write-fixtures. It leaves one that is there, which a release may have written.
func WriteFixture(t testing.TB, path string, data []byte) {
	t.Helper()
	if _, err := os.Stat(path); !*writeFixtures || err == nil {
		return
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

// Fixtures returns stores that have read the log and the snapshot that are kept in
// testdata for each feature level. With -write-fixtures, it first stores this level's from l.
func (l *Log[S]) Fixtures(newStore func() *fsm.Store[S]) map[string]*fsm.Store[S] {
	l.T.Helper()
	must := func(err error) {
		l.T.Helper()
		if err != nil {
			l.T.Fatal(err)
		}
	}

	WriteFixture(l.T, fmt.Sprintf("testdata/level-%d.log", fsm.FeatureLevel), fsm.Marshal(l.Entries))
	WriteFixture(l.T, fmt.Sprintf("testdata/level-%d.snapshot", fsm.FeatureLevel), l.Bytes())

	stores := map[string]*fsm.Store[S]{}
	for level := 1; level <= fsm.FeatureLevel; level++ {
		log, snapshot := fmt.Sprintf("testdata/level-%d.log", level), fmt.Sprintf("testdata/level-%d.snapshot", level)
		stores[log], stores[snapshot] = newStore(), newStore()

		var entries []fsm.Entry
		data, err := os.ReadFile(log)
		must(err)
		must(fsm.Unmarshal(data, &entries))
		_, err = stores[log].Apply(entries)
		must(err)

		data, err = os.ReadFile(snapshot)
		must(err)
		must(stores[snapshot].Restore(bytes.NewReader(data)))
	}
	return stores
}

package fsm_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/structs"
)

type counter struct {
	Name  string
	Value int
}

type counters struct {
	values  fsm.Map[string, counter]
	events  fsm.Events
	replies fsm.Replies
}

// add changes the state before it checks it, to show that a refusal undoes that.
type add counter

func (*add) Kind() string { return "add" }

func (c *add) Apply(step *fsm.Step, s *counters) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		sum := s.values.Get(c.Name).Value + c.Value
		s.values.Set(c.Name, counter{c.Name, sum})
		s.events.Add(step, structs.Event{Type: "added"})
		step.Changed(fsm.Change{Topic: "counter", Name: c.Name})
		if sum < 0 {
			return nil, structs.Errorf(structs.CodeConflict, "below zero")
		}
		return sum, nil
	})
}

func newStore() *fsm.Store[counters] { return newStoreNamed("counters") }

func newStoreNamed(name string) *fsm.Store[counters] {
	return fsm.NewStore(fsm.Schema[counters]{
		Name: name,
		Fork: func(s *counters) *counters {
			return &counters{values: s.values.Fork(), events: s.events.Fork(), replies: s.replies.Fork()}
		},
		Commands: []fsm.Command[counters]{&add{}},
		Tables: []fsm.Table[counters]{
			fsm.MapTable("values",
				func(s *counters) *fsm.Map[string, counter] { return &s.values },
				func(c counter) string { return c.Name }),
			fsm.EventsTable(func(s *counters) *fsm.Events { return &s.events }),
			fsm.RepliesTable(func(s *counters) *fsm.Replies { return &s.replies }),
		},
	})
}

func TestStatesNeverChangeOncePublished(t *testing.T) {
	log := fsmtest.NewLog(t, newStore)
	log.Do(&add{"a", 1}, nil)
	before := log.State()

	log.Do(&add{"a", 1}, nil)
	if err := log.Try(fsm.Origin{}, &add{"a", -9}, nil); structs.CodeOf(err) != structs.CodeConflict {
		t.Fatalf("got %v", err)
	}

	if old, now := before.values.Get("a").Value, log.State().values.Get("a").Value; old != 1 || now != 2 {
		t.Errorf("the earlier state has %d and the newest %d, want 1 and 2", old, now)
	}
	if log.Applied() != 3 {
		t.Errorf("a refused entry must count as applied, got index %d", log.Applied())
	}
}

func TestDecisionOfAnotherTermIsVoid(t *testing.T) {
	log := fsmtest.NewLog(t, newStore)
	if err := log.Try(fsm.Origin{Term: 7}, &add{"a", 1}, nil); err == nil || log.State().values.Len() != 0 {
		t.Errorf("a decision of term 7 was applied in term 1: %v", err)
	}
	if err := log.Try(fsm.Origin{Term: 1}, &add{"a", 1}, nil); err != nil {
		t.Error(err)
	}
}

func TestIdempotencyKey(t *testing.T) {
	log := fsmtest.NewLog(t, newStore)
	once := func(key string) (sum int) {
		t.Helper()
		if err := log.Try(fsm.Origin{Key: key}, &add{"a", 1}, &sum); err != nil {
			t.Fatal(err)
		}
		return sum
	}

	if got := []int{once("k"), once("other"), once("k")}; !slices.Equal(got, []int{1, 2, 1}) {
		t.Errorf("got %v, want the first answer again", got)
	}
	if err := log.Restore(bytes.NewReader(log.Bytes())); err != nil || once("k") != 1 {
		t.Errorf("the key did not survive a snapshot: %v", err)
	}
	if err := log.Try(fsm.Origin{Key: "k"}, &add{"a", 5}, nil); structs.CodeOf(err) != structs.CodeConflict {
		t.Errorf("another request under the same key gave %v", err)
	}

	log.Pass(2 * time.Hour)
	if got := []int{once("later"), once("k")}; !slices.Equal(got, []int{3, 4}) {
		t.Errorf("got %v, want the old key forgotten", got)
	}
}

func TestSnapshotSizeLevelsOffUnderChurn(t *testing.T) {
	log := fsmtest.NewLog(t, newStore)
	churn := func() int {
		for range fsm.MaxEvents + 1000 {
			log.Pass(time.Second)
			if err := log.Try(fsm.Origin{Key: fmt.Sprintf("%09d", log.Applied())}, &add{"a", 0}, nil); err != nil {
				t.Fatal(err)
			}
		}
		return len(log.Bytes())
	}

	if first, second := churn(), churn(); second > first+first/100 {
		t.Errorf("the snapshot grew from %d to %d bytes", first, second)
	}
}

func TestDamagedSnapshotChangesNothing(t *testing.T) {
	source := fsmtest.NewLog(t, newStore)
	source.Do(&add{"a", 1}, nil)
	snapshot := source.Bytes()

	target := fsmtest.NewLog(t, newStore)
	target.Do(&add{"b", 1}, nil)
	before := target.Hash()

	for i := range snapshot {
		flipped := slices.Clone(snapshot)
		flipped[i] ^= 1
		if target.Restore(bytes.NewReader(snapshot[:i])) == nil {
			t.Fatalf("a snapshot cut at byte %d was accepted", i)
		}
		if target.Restore(bytes.NewReader(flipped)) == nil {
			t.Fatalf("a snapshot altered at byte %d was accepted", i)
		}
	}
	if target.Hash() != before {
		t.Error("a refused snapshot changed the state")
	}
}

func TestNewerFormatsAreRefused(t *testing.T) {
	for name, envelope := range map[string]map[string]any{
		"level":   {"level": fsm.FeatureLevel + 1, "kind": "add"},
		"command": {"level": fsm.FeatureLevel, "kind": "multiply"},
	} {
		store := newStore()
		_, err := store.Apply([]fsm.Entry{{Index: 1, Data: fsm.Marshal(envelope)}})
		if err == nil || !strings.Contains(err.Error(), "newer Twine") || store.Applied() != 0 {
			t.Errorf("unknown %s: %v, at index %d", name, err, store.Applied())
		}
	}

	header := fsm.Marshal(map[string]any{"level": fsm.FeatureLevel + 1, "schema": "counters"})
	err := newStore().Restore(bytes.NewReader(fsm.Marshal([]any{"twine-snapshot", header})))
	if err == nil || !strings.Contains(err.Error(), "newer Twine") {
		t.Errorf("newer snapshot: %v", err)
	}
}

func TestOnlyAffectedWatchersWake(t *testing.T) {
	log := fsmtest.NewLog(t, newStore)
	watch := func(change fsm.Change) chan struct{} {
		signal := make(chan struct{}, 1)
		log.Watch(t.Context(), signal, change)
		return signal
	}
	a, b := watch(fsm.Change{Topic: "counter", Name: "a"}), watch(fsm.Change{Topic: "counter", Name: "b"})
	all := watch(fsm.Change{Topic: "counter"})

	log.Do(&add{"a", 1}, nil)
	_ = log.Try(fsm.Origin{}, &add{"b", -1}, nil)
	if len(a) != 1 || len(all) != 1 || len(b) != 0 {
		t.Errorf("woke a %d, all %d, b %d", len(a), len(all), len(b))
	}

	if err := log.Restore(bytes.NewReader(log.Bytes())); err != nil || len(b) != 1 {
		t.Errorf("a restore must wake everyone: %v", err)
	}
}

func TestFeedKeepsTheOrderOfChanges(t *testing.T) {
	log := fsmtest.NewLog(t, newStore)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	feed := log.Feed(ctx, "counter")
	if !feed.Take().Everything {
		t.Error("a new feed must ask for a full look")
	}

	for _, name := range []string{"b", "a", "b"} {
		log.Do(&add{name, 1}, nil)
	}
	want := []fsm.Change{{Topic: "counter", Name: "b"}, {Topic: "counter", Name: "a"}, {Topic: "counter", Name: "b"}}
	if got := feed.Take(); got.Everything || !slices.Equal(got.List, want) {
		t.Errorf("got %v", got)
	}
}

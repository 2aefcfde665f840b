package fsm_test

import (
	"bytes"
	"testing"

	"github.com/twine/twine/fsm"
)

type pair struct {
	*fsm.Pair[counters, counters]

	host, guest *fsm.Store[counters]
}

func newPair() pair {
	host, guest := newStore(), newStoreNamed("visitors")
	return pair{fsm.NewPair(host, guest), host, guest}
}

// add commits, in one batch, each value to the host or, if it is 100 or more, to the guest.
func (p pair) add(t *testing.T, values ...int) (sums []int) {
	t.Helper()
	var entries []fsm.Entry
	for i, value := range values {
		data := fsm.Encode(fsm.Origin{}, &add{Name: "n", Value: value})
		if value >= 100 {
			data = fsm.ForGuest(data)
		}
		entries = append(entries, fsm.Entry{Index: p.Applied() + uint64(i) + 1, Data: data})
	}

	answers, err := p.Apply(entries)
	if err != nil {
		t.Fatal(err)
	}
	sums = make([]int, len(answers))
	for i, answer := range answers {
		if err := fsm.DecodeAnswer(answer, &sums[i]); err != nil {
			t.Fatal(err)
		}
	}
	return sums
}

func snapshotOf(t *testing.T, machine fsm.Machine) []byte {
	t.Helper()
	var saved bytes.Buffer
	if err := machine.Snapshot()(&saved); err != nil {
		t.Fatal(err)
	}
	return saved.Bytes()
}

func TestAPairGivesEachEntryToItsOwnStore(t *testing.T) {
	p := newPair()
	if sums := p.add(t, 1, 100, 200, 2, 300); [5]int(sums) != [5]int{1, 100, 300, 3, 600} {
		t.Errorf("the answers are %v", sums)
	}
	if p.Applied() != 5 || p.host.Applied() != 4 {
		t.Errorf("the pair is at %d, and its host at %d", p.Applied(), p.host.Applied())
	}

	deposed := fsm.ForGuest(fsm.Encode(fsm.Origin{Term: 1}, &add{Name: "n", Value: 1}))
	answers, err := p.Apply([]fsm.Entry{{Index: 6, Term: 2, Data: deposed}})
	if err != nil || fsm.DecodeAnswer(answers[0], nil) == nil {
		t.Errorf("the guest took an entry of an earlier term: %v", err)
	}
}

func TestAPairsSnapshotHoldsBothStoresOrReplacesNeither(t *testing.T) {
	p, restored := newPair(), newPair()
	p.add(t, 1, 2, 100)
	restored.add(t, 7, 700)
	saved, before := snapshotOf(t, p), snapshotOf(t, restored)

	for length := range len(saved) {
		if restored.Restore(bytes.NewReader(saved[:length])) == nil || !bytes.Equal(snapshotOf(t, restored), before) {
			t.Fatalf("the first %d bytes of %d were not refused untouched", length, len(saved))
		}
	}

	if err := restored.Restore(bytes.NewReader(saved)); err != nil {
		t.Fatal(err)
	}
	if restored.Applied() != 3 || restored.host.Hash() != p.host.Hash() || restored.guest.Hash() != p.guest.Hash() {
		t.Errorf("the restored pair is at %d, or differs", restored.Applied())
	}
}

func TestAHostAloneReadsAPairsFormatsOnlyWhileTheGuestIsUnused(t *testing.T) {
	p, used := newPair(), newPair()
	p.add(t, 1)
	used.add(t, 1, 100)

	if !bytes.Equal(snapshotOf(t, p), snapshotOf(t, p.host)) {
		t.Error("an unused guest changes the snapshot")
	}
	if newStore().Restore(bytes.NewReader(snapshotOf(t, used))) == nil {
		t.Error("a host alone dropped the guest of a snapshot")
	}
	if _, err := newStore().Apply([]fsm.Entry{{Index: 1, Data: fsm.ForGuest(fsm.Encode(fsm.Origin{}, &add{}))}}); err == nil {
		t.Error("a host alone took the guest's entry")
	}

	if err := used.Restore(bytes.NewReader(snapshotOf(t, p.host))); err != nil || used.guest.Applied() != 0 {
		t.Errorf("a host's snapshot left the guest at %d: %v", used.guest.Applied(), err)
	}
}

package consensus

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func smallLog(l *limits) { l.snapshotWeight, l.tailWeight = 20*entryOverhead, 5*entryOverhead }

// outgrowLog writes until a server's log no longer holds an index.
func (s *server) outgrowLog(index uint64) (commands []string) {
	s.cluster.eventually("the log to be trimmed", func() bool {
		commands = append(commands, fmt.Sprintf("%s-%d", s.id, s.ledger.Applied()))
		s.write(commands[len(commands)-1])

		first, err := s.log.FirstIndex()
		check(s.cluster.t, err)
		return first > index
	})
	return commands
}

func TestRestartFromSnapshotAndLog(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.tune = smallLog
	a := c.server("a").start(true)

	a.outgrowLog(10)
	a.write("last")
	want := a.ledger.view().Commands
	a.crash()

	unfinished := filepath.Join(a.dir, "root", "snapshots", "9-9-9.tmp")
	check(t, os.MkdirAll(unfinished, 0o700))

	a.start(true).mustRead()
	if got := a.ledger.view().Commands; !slices.Equal(got, want) || a.ledger.restores.Load() != 1 {
		t.Errorf("after %d restores the machine has %v, want %v", a.ledger.restores.Load(), got, want)
	}
	if _, err := os.Stat(unfinished); err == nil {
		t.Error("a half-written snapshot was kept")
	}
}

func TestStateIsBackBeforeThereIsALeader(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a, b, d := c.three()
	a.write("kept")
	b.mustRead("kept")

	c.eventually("the applied index to be saved", func() bool {
		saved, err := b.log.savedApplied()
		return err == nil && saved == b.ledger.Applied()
	})
	for _, s := range []*server{a, b, d} {
		s.crash()
	}

	if b.start(false); !b.ledger.has("kept") {
		t.Fatal("a server that is alone has forgotten what it applied")
	}
	a.start(false).write("next")
	b.mustRead("kept", "next")
}

func TestAFewLargeEntriesTriggerASnapshot(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.tune = func(l *limits) { l.snapshotWeight, l.tailWeight = 1<<20, 1<<19 }
	a := c.server("a").start(true)

	a.write("first " + strings.Repeat("x", 400<<10))
	first := a.ledger.Applied()
	a.write(slices.Repeat([]string{"more " + strings.Repeat("x", 400<<10)}, 3)...)

	c.eventually("the first entry to be trimmed", func() bool { return a.log.GetLog(first, new(raft.Log)) != nil })
}

func TestANewMemberGetsASnapshot(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.tune = smallLog
	a := c.server("a").start(true)
	commands := a.outgrowLog(10)

	b := c.server("b").start(false)
	c.reconcile([]string{"a", "b"}, a)
	b.mustRead(commands...)
	if b.ledger.restores.Load() == 0 {
		t.Error("no snapshot was installed")
	}

	b.crash()
	b.start(false).write("after")
	b.mustRead(append(commands, "after")...)
}

// A deposed leader's uncommitted entries reach past the snapshot that it is sent.
func TestASnapshotOverADivergedLogIsInstalledOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.tune = smallLog
	old, first, second := c.roles(c.three())

	first.crash()
	second.crash()
	end, term := old.raft.LastIndex(), old.raft.CurrentTerm()
	old.crash()

	log, err := openDisk(filepath.Join(old.dir, "root"))
	check(t, err)
	var stale []*raft.Log
	for index := end + 1; index < end+500; index++ {
		stale = append(stale, &raft.Log{Index: index, Term: term, Data: []byte("stale")})
	}
	check(t, log.StoreLogs(stale))
	check(t, log.Close())

	first.start(false)
	second.start(false)
	commands := append(first.outgrowLog(end+10), second.outgrowLog(end+10)...)

	// A new leader has no request waiting for the absent server, and so must send a snapshot.
	c.leader(first, second).abdicate()

	old.start(false).mustRead(commands...)
	first.write("after")
	old.mustRead("after")

	if old.ledger.has("stale") || old.ledger.restores.Load() == 0 || old.ledger.restores.Load() > 2 {
		t.Errorf("after %d installs the machine has %v", old.ledger.restores.Load(), old.ledger.view().Commands)
	}
	for _, entry := range stale {
		var kept raft.Log
		if old.log.GetLog(entry.Index, &kept) == nil && kept.Term == term {
			t.Fatalf("the stale entry %d is still in the log", entry.Index)
		}
	}
}

func TestASnapshotDropsOnlyALogThatDisagreesWithIt(t *testing.T) {
	for snapshotTerm, wantFirst := range map[uint64]uint64{1: 1, 2: 4} {
		dir, fail := t.TempDir(), func(err error) { t.Error(err) }
		file, err := openDisk(dir)
		check(t, err)

		log := newLogStore(file, dir, limits{stall: giveUp}, fail)
		for index := range uint64(5) {
			check(t, log.StoreLog(&raft.Log{Index: index + 1, Term: 1}))
		}

		snapshots, err := openSnapshots(dir, log, fail)
		check(t, err)
		sink, err := snapshots.Create(1, 3, snapshotTerm, raft.Configuration{}, 1, nil)
		check(t, err)
		check(t, sink.Close())

		if first, _ := log.FirstIndex(); first != wantFirst {
			t.Errorf("after a snapshot of term %d the log starts at %d", snapshotTerm, first)
		}
		check(t, log.close())
	}
}

func TestAMachineErrorStopsOnlyThatServer(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	leader, first, second := c.roles(c.three())

	first.ledger.poison.Store(new("novel"))
	leader.write("novel", "later")

	wantError(t, first.awaitFatal(), `cannot apply the log of the group "root": unknown command`)
	second.mustRead("novel", "later")
	if first.Sync(c.ctx) == nil || first.ledger.has("later") {
		t.Error("the server went on past an entry that it could not apply")
	}
}

// faultyDisk passes writes of entries through a fault, once it has one.
type faultyDisk struct {
	disk
	fault atomic.Pointer[func() error]
}

func (d *faultyDisk) StoreLogs(logs []*raft.Log) error {
	if fault := d.fault.Load(); fault != nil {
		if err := (*fault)(); err != nil {
			return err
		}
	}
	return d.disk.StoreLogs(logs)
}

func TestALeaderWithABadDiskStopsAndIsReplaced(t *testing.T) {
	t.Parallel()

	for words, fault := range map[string]func() error{
		"has hung for": func() error { select {} },
		"is full":      func() error { return &fs.PathError{Op: "write", Path: logFile, Err: syscall.ENOSPC} },
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)

			faulty := &faultyDisk{}
			a, b, d := c.server("a"), c.server("b").start(false), c.server("c").start(false)
			c.tune = func(l *limits) { l.stall = 2 * time.Second }
			a.wrapDisk = func(file disk) disk { faulty.disk = file; return faulty }
			c.reconcile([]string{"a", "b", "c"}, a.start(true))

			faulty.fault.Store(&fault)
			b.write("elsewhere")
			d.mustRead("elsewhere")

			wantError(t, a.awaitFatal(), words)
			check(t, a.Close())
		})
	}
}

func TestOpenRefusesWhatItCannotUse(t *testing.T) {
	t.Parallel()

	overwrite := func(pattern, text string) func(*server) {
		return func(s *server) {
			s.crash()
			paths, err := filepath.Glob(filepath.Join(s.dir, "root", pattern))
			check(t, err)
			check(t, os.WriteFile(paths[0], []byte(text), 0o600))
		}
	}

	for _, test := range []struct {
		name, words string
		spoil       func(*server)
	}{
		{"newer format", "run a newer release", overwrite(formatFile, "2\n")},
		{"damaged log", "is damaged", overwrite(logFile, strings.Repeat("junk", 8192))},
		{"damaged snapshot", "is damaged", overwrite("snapshots/*/state.bin", "junk")},
		{"lost snapshot", "is damaged", overwrite("snapshots/*/meta.json", "junk")},
		{"locked", "another process is using", func(s *server) { s.unplug() }},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			c.tune = smallLog
			a := c.server("a").start(true)
			a.outgrowLog(10)

			test.spoil(a)
			_, err := a.newNode().Open("root", &ledger{}, true)
			wantError(t, err, test.words)
		})
	}
}

func TestOpenReportsAnEntryThatTheMachineCannotApply(t *testing.T) {
	t.Parallel()
	a := newCluster(t).server("a").start(true)
	a.write("novel")
	a.crash()

	older := &ledger{}
	older.poison.Store(new("novel"))
	_, err := a.newNode().Open("root", older, true)
	wantError(t, err, "unknown command")
}

func TestASnapshotWithADamagedDescriptionIsNotTakenForNone(t *testing.T) {
	t.Parallel()
	a := newCluster(t).server("a")
	dir := filepath.Join(a.dir, "root")
	check(t, Seed(dir, "a", &ledger{}, 7))

	descriptions, err := filepath.Glob(filepath.Join(dir, "snapshots", "*", "meta.json"))
	check(t, err)
	check(t, os.Truncate(descriptions[0], 10))

	_, err = a.newNode().Open("root", &ledger{}, false)
	wantError(t, err, "meta.json cannot be read")
	_, err = Replay(dir, &ledger{})
	wantError(t, err, "meta.json cannot be read")
}

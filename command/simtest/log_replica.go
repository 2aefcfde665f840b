package simtest

import (
	"bytes"
	"fmt"
	"time"

	"github.com/twine/twine/fsm"
)

// store is a real store, of any kind of state.
type store interface {
	fsm.Machine
	Hash() string
}

// replica is one server's copy of a group.
type replica struct {
	group  *group
	server *server
	// lead starts the loops of one term.
	lead func(leading *life, term uint64)

	store store
	state func() any
	// applied counts the entries in the store, and told counts those known to be committed.
	applied, told int
	// lagUntil keeps a follower from applying anything.
	lagUntil time.Duration

	known   *replica
	doubts  int
	leading *life

	// saved outlives a crash. The log before it is gone.
	saved snapshot

	shardProcess
}

type snapshot struct {
	entries int
	data    []byte
}

// replay is a replica's application of entries that another applied first.
type replay struct {
	replica *replica
	entries []*entry
	answers [][]byte
}

var (
	markRestored  = newMark("a server comes back from a snapshot and the log after it")
	markInstalled = newMark("a follower that lags is sent the leader's snapshot")
)

// open gives a restarted replica an empty store. It learns what is committed only from a leader.
func open[S any](r *replica, empty *fsm.Store[S]) *fsm.Store[S] {
	r.store, r.state = empty, func() any { return empty.State() }
	r.applied, r.told, r.known = 0, 0, nil

	if r.saved.entries > 0 {
		r.group.w.markIf(r.saved.entries < len(r.group.entries), markRestored)
		r.restore()
	}
	return empty
}

func (r *replica) follow(leader *replica, committed int) {
	w := r.group.w
	r.known = leader
	if committed <= r.told || r.lagUntil > w.now {
		return
	}

	r.told = committed
	r.server.life.after(w.upTo(4*w.network.latency), func() {
		if r.applied < leader.saved.entries {
			w.mark(markInstalled)
			r.saved = leader.saved
			r.restore()
		}
		r.catchUp(committed)
	})
}

// catchUp applies, as one batch, what the replica lacks of the first so many entries.
func (r *replica) catchUp(committed int) {
	if r.applied < committed {
		entries := r.group.entries[r.applied:committed]
		r.group.w.on.applied.fire(replay{replica: r, entries: entries, answers: r.apply(committed)})
	}
}

func (r *replica) apply(committed int) [][]byte {
	var batch []fsm.Entry
	for _, next := range r.group.entries[r.applied:committed] {
		batch = append(batch, next.Entry)
	}

	answers, err := r.store.Apply(batch)
	r.must(err)
	r.applied = committed
	r.server.wake()
	return answers
}

// serial returns that of the newest entry that the replica has applied.
func (r *replica) serial() uint64 {
	if r.applied == 0 {
		return 0
	}
	return r.group.entries[r.applied-1].serial
}

func (r *replica) takeSnapshot() {
	if r.applied == r.saved.entries {
		return
	}

	var data bytes.Buffer
	r.must(r.store.Snapshot()(&data))
	r.saved = snapshot{entries: r.applied, data: data.Bytes()}
	r.group.w.tracef("%s saves %s at index %d", r.server.name, r.group.name, r.store.Applied())
}

func (r *replica) restore() {
	r.must(r.store.Restore(bytes.NewReader(r.saved.data)))
	r.applied = r.saved.entries
	r.group.w.tracef("%s restores %s at index %d", r.server.name, r.group.name, r.store.Applied())
	r.group.w.on.restored.fire(r)
	r.server.wake()
}

// must ends the run at an error that would end a real server.
func (r *replica) must(err error) {
	if err != nil {
		panic(fmt.Errorf("%s: %w", r.server.name, err))
	}
}

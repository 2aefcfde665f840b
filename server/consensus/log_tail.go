package consensus

import (
	"sync"

	"github.com/hashicorp/raft"
)

// entryOverhead is added to each entry's size, so that one bound on weight is a
// bound on both bytes and entries.
const entryOverhead = 1 << 10

func weigh(data []byte) int64 { return int64(len(data)) + entryOverhead }

// tail holds the newest entries of a log, with no gap. Raft's own cache counts
// entries, so a run of large ones could fill the memory.
type tail struct {
	limit int64

	mu     sync.RWMutex
	logs   []raft.Log
	weight int64
}

func (t *tail) add(log *raft.Log) {
	t.mu.Lock()
	defer t.mu.Unlock()

	if len(t.logs) > 0 && log.Index != t.logs[len(t.logs)-1].Index+1 {
		t.logs, t.weight = nil, 0
	}
	t.logs = append(t.logs, *log)
	t.weight += weigh(log.Data)

	// The newest stays whatever it weighs: it is about to be sent to every follower.
	for t.weight > t.limit && len(t.logs) > 1 {
		t.dropOldest()
	}
}

// remove drops a range. Raft removes only from the start or to the end of a log.
func (t *tail) remove(first, last uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()

	for len(t.logs) > 0 && first <= t.logs[0].Index && t.logs[0].Index <= last {
		t.dropOldest()
	}

	for len(t.logs) > 0 && t.logs[0].Index < first && first <= t.logs[len(t.logs)-1].Index {
		newest := len(t.logs) - 1
		t.weight -= weigh(t.logs[newest].Data)
		t.logs[newest] = raft.Log{}
		t.logs = t.logs[:newest]
	}
}

func (t *tail) dropOldest() {
	t.weight -= weigh(t.logs[0].Data)
	t.logs[0] = raft.Log{}
	t.logs = t.logs[1:]
}

func (t *tail) get(index uint64, log *raft.Log) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()

	if len(t.logs) == 0 || index < t.logs[0].Index || index > t.logs[len(t.logs)-1].Index {
		return false
	}
	*log = t.logs[index-t.logs[0].Index]
	return true
}

func (t *tail) count() uint64 {
	t.mu.RLock()
	defer t.mu.RUnlock()

	return uint64(len(t.logs))
}

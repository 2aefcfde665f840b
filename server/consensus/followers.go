package consensus

import (
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/twine/twine/api/peer"
)

// absenceWarning is how long a follower may be away before it is worth a line.
const absenceWarning = 3 * time.Second

// followers is what a leader has seen of the others in its term. Raft keeps its own copy to itself.
type followers struct {
	mu   sync.Mutex
	term uint64
	byID map[raft.ServerID]*follower
}

type follower struct {
	// answered is the time of its last answer.
	answered time.Time
	// absent is the time of the first heartbeat that it has missed since. warned and
	// foreign say what has been logged about that.
	absent          time.Time
	warned, foreign bool

	// header is that of the leader's requests, and the follower's log is the leader's up to match.
	header           raft.RPCHeader
	match, matchTerm uint64
	// told is the highest commit index that it was sent.
	told      uint64
	notifying bool
}

// of returns a follower's record. News of an earlier term goes to one that is thrown away.
func (f *followers) of(id raft.ServerID, term uint64) *follower {
	if term > f.term {
		f.term, f.byID = term, map[raft.ServerID]*follower{}
	}
	if term < f.term || term == 0 {
		return &follower{}
	}

	if f.byID[id] == nil {
		f.byID[id] = &follower{}
	}
	return f.byID[id]
}

func (f *followers) progress(id raft.ServerID, term uint64) follower {
	f.mu.Lock()
	defer f.mu.Unlock()

	return *f.of(id, term)
}

// heard notes the outcome of a heartbeat, and logs each absence once.
func (f *followers) heard(id raft.ServerID, term uint64, err error, now time.Time, logger hclog.Logger) {
	f.mu.Lock()
	defer f.mu.Unlock()

	record := f.of(id, term)
	if err == nil {
		if record.warned {
			logger.Info("a server answers again", "server", id)
		}
		record.answered, record.absent, record.warned, record.foreign = now, time.Time{}, false, false
		return
	}

	if record.absent.IsZero() {
		record.absent = now
	}

	foreign := errors.Is(err, peer.ErrOtherCluster)
	if foreign && !record.foreign || !record.warned && now.Sub(record.absent) >= absenceWarning {
		logger.Warn("a server does not answer", "server", id, "error", err)
		record.warned, record.foreign = true, record.foreign || foreign
	}
}

// matched notes a request that the follower has accepted.
func (f *followers) matched(id raft.ServerID, request *raft.AppendEntriesRequest, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()

	record := f.of(id, request.Term)
	record.answered, record.header = now, request.RPCHeader
	record.match, record.matchTerm = endOf(request)
	record.told = max(record.told, request.LeaderCommitIndex)
}

// takeNotices returns a notice for each follower that holds a committed entry
// without knowing it. A follower gets no other until noticeSent.
func (f *followers) takeNotices(committed uint64) map[raft.ServerID]*raft.AppendEntriesRequest {
	f.mu.Lock()
	defer f.mu.Unlock()

	notices := map[raft.ServerID]*raft.AppendEntriesRequest{}
	for id, record := range f.byID {
		index := min(committed, record.match)
		if record.notifying || index <= record.told {
			continue
		}

		record.told, record.notifying = index, true
		notices[id] = &raft.AppendEntriesRequest{
			RPCHeader:         record.header,
			Term:              f.term,
			PrevLogEntry:      record.match,
			PrevLogTerm:       record.matchTerm,
			LeaderCommitIndex: index,
		}
	}
	return notices
}

func (f *followers) noticeSent(id raft.ServerID, term uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()

	f.of(id, term).notifying = false
}

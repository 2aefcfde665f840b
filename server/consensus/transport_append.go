package consensus

import (
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// maxAppendWeight bounds the entries that a follower must store between two heartbeats.
const maxAppendWeight = 1 << 20

// AppendEntries sends a heartbeat, or a request in as many parts as its weight needs.
func (t *transport) AppendEntries(id raft.ServerID, _ raft.ServerAddress,
	request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse,
) error {
	if request.PrevLogEntry == 0 && len(request.Entries) == 0 {
		return t.heartbeat(id, request, response)
	}

	for _, part := range splitAppend(request) {
		if err := t.appendPatiently(id, part, response); err != nil || !response.Success {
			return err
		}

		t.followers.matched(id, part, time.Now())
		t.notify()
	}
	return nil
}

// splitAppend also keeps each part's commit index within what that part proves to
// match. Raft's follower would commit up to the end of its own log, stale or not.
func splitAppend(request *raft.AppendEntriesRequest) []*raft.AppendEntriesRequest {
	var parts []*raft.AppendEntriesRequest

	for rest := *request; ; {
		count, weight := 0, int64(0)
		for ; count < len(rest.Entries); count++ {
			if weight += weigh(rest.Entries[count].Data); weight > maxAppendWeight && count > 0 {
				break
			}
		}

		part := rest
		part.Entries = rest.Entries[:count]
		rest.Entries = rest.Entries[count:]
		rest.PrevLogEntry, rest.PrevLogTerm = endOf(&part)

		part.LeaderCommitIndex = min(part.LeaderCommitIndex, rest.PrevLogEntry)
		if parts = append(parts, &part); len(rest.Entries) == 0 {
			return parts
		}
	}
}

// endOf returns the entry up to which a follower's log matches once it has accepted a request.
func endOf(request *raft.AppendEntriesRequest) (index, term uint64) {
	if len(request.Entries) == 0 {
		return request.PrevLogEntry, request.PrevLogTerm
	}

	last := request.Entries[len(request.Entries)-1]
	return last.Index, last.Term
}

func (t *transport) appendOnce(id raft.ServerID,
	request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse,
) error {
	return t.send(id, func(route raft.ServerAddress) error {
		return t.NetworkTransport.AppendEntries(id, route, request, response)
	})
}

func (t *transport) heartbeat(id raft.ServerID,
	request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse,
) error {
	err := t.appendOnce(id, request, response)

	if t.group.running.Err() == nil {
		t.followers.heard(id, request.Term, err, time.Now(), t.group.logger)
	}
	return err
}

// appendPatiently keeps a request until its follower answers heartbeats again.
// Told of each failure, Raft would back off for up to 10 s, and leave a server
// that has come back that long without entries.
func (t *transport) appendPatiently(id raft.ServerID,
	request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse,
) error {
	for {
		err := t.appendOnce(id, request, response)
		if err == nil || !t.awaitReturn(id, request.Term) {
			return err
		}
	}
}

// awaitReturn is false if the follower is no longer this server's to feed.
func (t *transport) awaitReturn(id raft.ServerID, term uint64) bool {
	failed := time.Now()

	ticker := time.NewTicker(retryPause)
	defer ticker.Stop()

	for t.leads(term) && slices.ContainsFunc(t.group.Members(), func(m Member) bool { return m.ID == string(id) }) {
		if t.followers.progress(id, term).answered.After(failed) {
			return true
		}
		<-ticker.C
	}
	return false
}

func (t *transport) leads(term uint64) bool {
	r := t.raft.Load()
	return r != nil && t.group.running.Err() == nil && leadingTerm(r) == term
}

// announce tells the followers, if this server leads, that an index is committed.
func (t *transport) announce(index uint64) {
	t.committed.Store(index)
	t.notify()
}

// notify sends a commit notice to each follower that is due one: a request with no
// entries, which touches no disk. Raft alone tells of a commit only with the next
// entry, or from a timer that would have to spin to be prompt.
func (t *transport) notify() {
	// The index is read first. If this server then still leads in the followers'
	// term, the committed entries are those of the log that they matched.
	committed := t.committed.Load()

	for id, notice := range t.followers.takeNotices(committed) {
		go func() {
			if t.leads(notice.Term) {
				// If it is lost, Raft's timer makes up for it.
				_ = t.appendOnce(id, notice, new(raft.AppendEntriesResponse))
			}

			t.followers.noticeSent(id, notice.Term)
			t.notify()
		}()
	}
}

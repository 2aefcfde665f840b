package consensus

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func appendOf(previous, commit uint64, sizes ...int) *raft.AppendEntriesRequest {
	request := &raft.AppendEntriesRequest{Term: 3, PrevLogEntry: previous, PrevLogTerm: 2, LeaderCommitIndex: commit}
	for i, size := range sizes {
		entry := &raft.Log{Index: previous + 1 + uint64(i), Term: 3, Data: make([]byte, size)}
		request.Entries = append(request.Entries, entry)
	}
	return request
}

func describe(request *raft.AppendEntriesRequest) string {
	var indexes []uint64
	for _, entry := range request.Entries {
		indexes = append(indexes, entry.Index)
	}
	return fmt.Sprintf("after %d/%d %v commit %d",
		request.PrevLogEntry, request.PrevLogTerm, indexes, request.LeaderCommitIndex)
}

func TestSplitAppend(t *testing.T) {
	for _, test := range []struct {
		request *raft.AppendEntriesRequest
		want    []string
	}{
		{appendOf(10, 99), []string{"after 10/2 [] commit 10"}},
		{appendOf(10, 9, 1, 1), []string{"after 10/2 [11 12] commit 9"}},
		{appendOf(10, 13, 1, 1, 2*maxAppendWeight, 1), []string{
			"after 10/2 [11 12] commit 12", "after 12/3 [13] commit 13", "after 13/3 [14] commit 13",
		}},
	} {
		var got []string
		for _, part := range splitAppend(test.request) {
			got = append(got, describe(part))
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestSkipSnapshotted(t *testing.T) {
	for snapshot, want := range map[uint64]string{
		9:  "after 10/2 [11 12] commit 12",
		10: "after 0/0 [11 12] commit 12",
		11: "after 0/0 [12] commit 12",
		50: "after 0/0 [] commit 12",
	} {
		request := appendOf(10, 12, 1, 1)
		if skipSnapshotted(request, snapshot); describe(request) != want {
			t.Errorf("with a snapshot at %d: got %q, want %q", snapshot, describe(request), want)
		}
	}
}

func TestCommitNotices(t *testing.T) {
	var f followers
	expect := func(committed uint64, want string) {
		t.Helper()

		got := "none"
		if notice := f.takeNotices(committed)["b"]; notice != nil {
			got = describe(notice)
		}
		if got != want {
			t.Fatalf("with %d committed: got %q, want %q", committed, got, want)
		}
	}

	f.matched("b", appendOf(10, 10, 1, 1), time.Time{})
	expect(10, "none")
	expect(11, "after 12/3 [] commit 11")
	expect(20, "none")

	// It is never told of more than it holds.
	f.noticeSent("b", 3)
	expect(20, "after 12/3 [] commit 12")
	f.noticeSent("b", 3)
	expect(20, "none")

	// What it matched in an earlier term proves nothing in a later one.
	f.progress("b", 4)
	f.matched("b", appendOf(12, 12, 1), time.Time{})
	expect(20, "none")
}

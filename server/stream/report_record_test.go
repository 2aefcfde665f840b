package stream_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/server/stream"
	"github.com/twine/twine/structs"
)

func TestWhateverAnAgentReportsIsStoredSmallAndShowable(t *testing.T) {
	long, never := strings.Repeat("é", 100_000), time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)
	record := stream.Record("m", peer.Report{
		Task: structs.TaskID{Entitlement: long, Job: long}, Run: structs.RunID{Attempt: -1},
		State: structs.TaskState(long), Healthy: true, Note: long, StartedAt: never, RetryAt: never,
		Exit: &structs.Exit{Cause: structs.ExitCause(long), Message: long, Time: never, LastLines: slices.Repeat([]string{long}, 9)},
	})

	if size := len(fsm.Marshal(record)); size > 3000 {
		t.Errorf("the record has %d bytes", size)
	}
	if _, err := json.Marshal(record); err != nil {
		t.Error(err)
	}
	if run := record.Run; run.State != structs.TaskUnknown || run.Healthy || run.Attempt != 0 || run.Exit.Cause != structs.ExitLost {
		t.Errorf("got %+v", run)
	}
}

package frontend

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
)

func TestOneEventStandsForLikeSessionsForAWhile(t *testing.T) {
	var noted notedSessions
	began, shell, port := time.Unix(0, 0), shard.NoteSession{Program: "sh"}, shard.NoteSession{Port: 80}

	for i, c := range []struct {
		note  shard.NoteSession
		after time.Duration
		due   bool
	}{{shell, 0, true}, {port, 0, true}, {shell, noteInterval - 1, false}, {shell, noteInterval, true}} {
		if due := noted.due(c.note, began.Add(c.after)); due != c.due {
			t.Errorf("session %d: due is %t", i, due)
		}
	}
	if len(noted.times) != 1 {
		t.Errorf("it remembers %v", noted.times)
	}

	if noted.forget(shell); !noted.due(shell, began.Add(noteInterval)) {
		t.Error("an event that failed stands for the next session")
	}
}

package frontend

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// lines reads words such as "3b" as the line "3b" at second 3.
func lines(words string) []structs.LogLine {
	var parsed []structs.LogLine
	for _, word := range strings.Fields(words) {
		parsed = append(parsed, structs.LogLine{Time: time.Unix(int64(word[0]-'0'), 0), Text: word})
	}
	return parsed
}

func words(lines []structs.LogLine) string {
	var texts []string
	for _, line := range lines {
		texts = append(texts, line.Text)
	}
	return strings.Join(texts, " ")
}

func TestPastLinesMergeByTime(t *testing.T) {
	var pasts []<-chan []structs.LogLine
	for _, batches := range [][]string{{"1a 4a", "5a"}, {}, {"2b", "", "3b 6b"}} {
		past := make(chan []structs.LogLine, len(batches))
		for _, batch := range batches {
			past <- lines(batch)
		}
		close(past)
		pasts = append(pasts, past)
	}

	var merged []structs.LogLine
	err := mergePast(t.Context(), pasts, func(batch []structs.LogLine) error {
		merged = append(merged, batch...)
		return nil
	})
	if got := words(merged); err != nil || got != "1a 2b 3b 4a 5a 6b" {
		t.Errorf("got %s: %v", got, err)
	}
}

func TestAFollowThatReconnectsRepeatsAndLosesNoLine(t *testing.T) {
	source := newLogSource(nil, "m", peer.LogsCall{Runs: []peer.TaskRun{{}}, Tail: new(2), Follow: true})

	for _, connection := range []struct{ sent, want string }{
		{"2a 2b", "2a 2b"},
		{"1a 2a 2b 2c 3a", "2c 3a"},
		{"1a 2a 2b 2c 3a 1z", "1z"}, // The machine's clock was set back.
	} {
		source.rewind()
		source.tailedAt = time.Unix(9, 0)
		if got := words(slices.DeleteFunc(lines(connection.sent), source.unwanted)); got != connection.want {
			t.Errorf("of %s got %s, want %s", connection.sent, got, connection.want)
		}
	}
	if source.call.Tail != nil {
		t.Error("a later connection must not be cut to the tail")
	}
}

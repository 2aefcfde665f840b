package queuecall

import (
	"strings"
	"testing"
)

func TestOnlyObjectsCountAgainstAnAnswer(t *testing.T) {
	for text, want := range map[string]bool{
		`{"items": [` + strings.Repeat("{},", maxAnswerValues) + "{}]}":           true,
		`{"items": [{"user": "` + strings.Repeat("{", 2*maxAnswerValues) + `"}]}`: false,
	} {
		if tooManyValues([]byte(text)) != want {
			t.Errorf("%.30s... is refused: %t", text, !want)
		}
	}
}

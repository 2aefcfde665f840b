package program

import (
	"strings"
	"testing"
)

func TestATailKeepsTheEnd(t *testing.T) {
	var tail Tail
	for _, text := range []string{"first", strings.Repeat("x", 2*keptOutput), "last"} {
		if written, err := tail.Write([]byte(text)); written != len(text) || err != nil {
			t.Fatalf("wrote %d of %d bytes: %v", written, len(text), err)
		}
	}

	if got := tail.String(); got != strings.Repeat("x", keptOutput-len("last"))+"last" {
		t.Errorf("kept %d bytes, which begin with %.10q", len(got), got)
	}
}

func TestTheLastLineIsNotAnEmptyOne(t *testing.T) {
	for output, want := range map[string]string{"": "", "\n \n": "", "only": "only", "one\ntwo\n\n": "two", "one\r\ntwo\r\n": "two"} {
		var tail Tail
		_, _ = tail.Write([]byte(output))

		if got := tail.LastLine(); got != want {
			t.Errorf("the last line of %q is %q, want %q", output, got, want)
		}
	}
}

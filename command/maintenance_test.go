package command

import (
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func TestAStartIsATimeOrTheTimeUntilIt(t *testing.T) {
	zone, want := time.FixedZone("east", 3600), time.Date(2030, 1, 6, 1, 0, 0, 0, time.UTC)
	for _, text := range []string{"2030-01-06 02:00", "2030-01-06T02:00", "2030-01-06 02:00:00", "2030-01-06T01:00:00Z"} {
		if start, after, err := parseStart(text, zone); err != nil || after != nil || !start.Equal(want) {
			t.Errorf("%q gives %v, %v, %v", text, start, after, err)
		}
	}
	for text, want := range map[string]time.Duration{"now": 0, "1h30m": 90 * time.Minute} {
		if start, after, err := parseStart(text, zone); err != nil || !start.IsZero() || *after != structs.Duration(want) {
			t.Errorf("%q gives %v, %v, %v", text, start, after, err)
		}
	}
	for _, text := range []string{"", "0", "5", "-1h", "02:00", "2030-01-06", "2030-02-30 02:00"} {
		if _, _, err := parseStart(text, zone); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

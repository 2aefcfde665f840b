package health

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/structs"
)

func TestAVerdictChangesOnlyAfterThreeResultsInARow(t *testing.T) {
	m := New(Config{Interval: DefaultInterval}, t.TempDir(), hclog.NewNullLogger())
	results := map[rune]structs.Fault{'.': {}, 'c': {Reason: "full"}, 'D': {Reason: "read-only", Drain: true}}

	var got strings.Builder
	for _, result := range "cccc..c...cc.DDD" {
		switch m.note(0, results[result]); {
		case m.Health() == nil:
			got.WriteRune('?')
		case len(m.Health().Faults) == 0:
			got.WriteRune('.')
		case m.Health().Faults[0].Drain:
			got.WriteRune('D')
		default:
			got.WriteRune('c')
		}
	}
	if want := "??ccccccc......D"; got.String() != want {
		t.Fatalf("got %s, want %s", &got, want)
	}
}

func TestTheClockIsComparedWithEachOfTheServersAnswersOnce(t *testing.T) {
	m, server := New(Config{MaxSkew: DefaultMaxSkew}, "", hclog.NewNullLogger()), time.Unix(1e9, 0)
	for skew, want := range map[time.Duration]string{
		5 * time.Second: "", time.Minute: "its clock is 1m0s ahead of a server's", -6 * time.Second: "its clock is 6s behind a server's",
	} {
		m.HearTime(server, server.Add(skew))
		if fault, known := m.checkClock(t.Context()); !known || fault.Reason != want {
			t.Errorf("%s gives %+v", skew, fault)
		}
		if _, known := m.checkClock(t.Context()); known {
			t.Error("a reading was used twice")
		}
	}
}

func TestTheDiskMustHaveRoomAndTakeWrites(t *testing.T) {
	dir := t.TempDir()
	for _, test := range []struct {
		dir   string
		least structs.Bytes
		want  string
	}{{dir, 1, ""}, {dir, 1 << 60, "less than"}, {filepath.Join(dir, "gone"), 1, "cannot be written"}} {
		fault, _ := New(Config{MinFreeDisk: test.least}, test.dir, hclog.NewNullLogger()).checkDisk(t.Context())
		if !strings.Contains(fault.Reason, test.want) || (test.want == "") != (fault.Reason == "") {
			t.Errorf("%+v gives %+v", test, fault)
		}
	}
}

func TestAScriptIsJudgedByItsExit(t *testing.T) {
	for _, test := range []struct {
		body, want string
		drain      bool
		timeout    time.Duration
	}{
		{"echo fine", "", false, time.Minute},
		{"seq 100000; echo fan 3 is slow >&2; exit 1", "its health script ends with exit status 1: fan 3 is slow", false, time.Minute},
		{`printf 'DIMM\033[2J\377'; exit 2`, "its health script ends with exit status 2: DIMM [2J\uFFFD", true, time.Minute},
		{"sleep 600 & wait", "its health script took longer than 100ms", false, 100 * time.Millisecond},
	} {
		path := filepath.Join(t.TempDir(), "check")
		if err := os.WriteFile(path, []byte("#!/bin/sh\n"+test.body), 0o700); err != nil {
			t.Fatal(err)
		}
		if fault := runScript(t.Context(), path, test.timeout); printable(fault.Reason) != test.want || fault.Drain != test.drain {
			t.Errorf("%s gives %+v", test.body, fault)
		}
	}

	if err := structs.ValidateFaults([]structs.Fault{{Reason: printable("x" + strings.Repeat("é", 500))}}); err != nil {
		t.Error(err)
	}
}

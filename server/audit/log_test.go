package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// open returns a log whose segments hold a few entries each. It is never closed, as if its process were killed.
func open(t *testing.T, dir, server string) *Log {
	log, err := Open(dir, server, hclog.NewNullLogger())
	if err != nil {
		t.Fatal(err)
	}
	log.bounds.segmentBytes = 400
	return log
}

func scaled(target string) structs.AuditEntry {
	return structs.AuditEntry{Token: "ci", Action: "scaleJob", Targets: []string{target}, Outcome: structs.AuditOK}
}

// all reads in pages of three, and returns the oldest entry first.
func all(t *testing.T, log *Log, query structs.AuditQuery) (entries []structs.AuditEntry) {
	t.Helper()
	for page := (paging.Page{Limit: 3}); ; {
		found, next, err := log.search(t.Context(), query, page)
		if err != nil {
			t.Fatal(err)
		}
		if entries, page.After = append(entries, found...), next; next == "" {
			slices.Reverse(entries)
			return entries
		}
	}
}

func targets(t *testing.T, log *Log, query structs.AuditQuery) (names []string) {
	t.Helper()
	for _, entry := range all(t, log, query) {
		names = append(names, entry.Targets...)
	}
	return names
}

func copyFrom(t *testing.T, log *Log, others ...*Log) {
	t.Helper()
	for _, other := range others {
		if _, err := log.pull(t.Context(), other, ""); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEntriesOutliveTheirServerAndMergeByTime(t *testing.T) {
	a, b, c := open(t, t.TempDir(), "a"), open(t, t.TempDir(), "b"), open(t, t.TempDir(), "c")
	var want []string
	for i := range 40 {
		want = append(want, fmt.Sprint("default/", i))
		[]*Log{a, b, a}[i%3].Record(scaled(want[i]))
		if i%7 == 0 {
			copyFrom(t, b, a)
		}
	}

	copyFrom(t, b, a)
	copyFrom(t, c, b)
	if got := targets(t, open(t, c.dir, "c"), structs.AuditQuery{}); !slices.Equal(got, want) {
		t.Errorf("a server that never met the first has %v", got)
	}
}

func TestFilters(t *testing.T) {
	log := open(t, t.TempDir(), "a")
	log.Record(scaled("shop/web"))
	log.Record(structs.AuditEntry{Token: "<x>#1", User: "<x>", Action: "execInTask", Targets: []string{"shop2/web"}, Outcome: "forbidden"})
	log.Record(structs.AuditEntry{Token: "ci2", Action: "stopJob", Targets: []string{"shop/webs"}, Outcome: "ok", Detail: `"ci"`})
	middle := all(t, log, structs.AuditQuery{})[1].Time

	for query, want := range map[structs.AuditQuery]string{
		{Who: "ci"}: "shop/web", {Who: "<x>"}: "shop2/web", {Action: "stopJob"}: "shop/webs", {Outcome: "forbidden"}: "shop2/web",
		{Target: "shop"}: "shop/web shop/webs", {Target: "shop/web"}: "shop/web", {Target: "shop", Who: "ci2"}: "shop/webs",
		{Since: middle}: "shop2/web shop/webs", {Until: middle}: "shop/web", {Since: middle.Add(time.Hour)}: "",
	} {
		if got := strings.Join(targets(t, log, query), " "); got != want {
			t.Errorf("%+v finds %q, not %q", query, got, want)
		}
	}
}

func TestARequestThatACrashCutShortIsRecordedOnce(t *testing.T) {
	log := open(t, t.TempDir(), "a")
	done := log.Begin(scaled("default/finished"))
	log.Begin(scaled("default/cut"))
	log.Record(scaled("default/finished"))
	done()

	open(t, log.dir, "a")
	entries := all(t, open(t, log.dir, "a"), structs.AuditQuery{})
	if len(entries) != 2 || entries[1].Outcome != structs.AuditUnknown || entries[1].Targets[0] != "default/cut" || entries[1].Token != "ci" {
		t.Errorf("got %+v", entries)
	}
}

func TestATornSegmentIsReadAndThenMendedFromACopy(t *testing.T) {
	a, b := open(t, t.TempDir(), "a"), open(t, t.TempDir(), "b")
	a.Record(scaled("one"))
	a.Record(scaled("two"))
	copyFrom(t, b, a)
	if err := a.active.Truncate(a.segments[a.activeName()].Bytes - 9); err != nil {
		t.Fatal(err)
	}

	a = open(t, a.dir, "a")
	a.Record(scaled("three"))
	torn := targets(t, a, structs.AuditQuery{})
	copyFrom(t, a, b)
	if got := fmt.Sprint(torn, targets(t, a, structs.AuditQuery{})); got != "[one three] [one two three]" {
		t.Errorf("got %s", got)
	}
}

func TestTheOldestAreDroppedAndNotFetchedAgain(t *testing.T) {
	a, b := open(t, t.TempDir(), "a"), open(t, t.TempDir(), "b")
	a.bounds.bytes = 2000
	for i := range 100 {
		a.Record(scaled(fmt.Sprint(i)))
	}
	copyFrom(t, b, a)
	if err := a.prune(); err != nil {
		t.Fatal(err)
	}
	copyFrom(t, a, b)

	kept, total := targets(t, a, structs.AuditQuery{}), int64(0)
	files, _ := filepath.Glob(filepath.Join(a.dir, "*"+segmentSuffix))
	for _, file := range files {
		info, _ := os.Stat(file)
		total += info.Size()
	}
	if total > 2000 || len(kept) < 10 || kept[len(kept)-1] != "99" || kept[0] != fmt.Sprint(100-len(kept)) {
		t.Errorf("%d bytes hold %v", total, kept)
	}
}

func TestAnEntryIsBoundedAndHoldsNoTokenButKeepsEveryTarget(t *testing.T) {
	log, token := open(t, t.TempDir(), "a"), "twine_api_"+strings.Repeat("k", 26)
	entry := structs.AuditEntry{Targets: []string{"default/" + token}, Detail: "eyJhbGciOiJSUzI1NiJ9.eyJz.kkkk " + strings.Repeat("<", 1<<20)}
	for range 99 {
		entry.Targets = append(entry.Targets, strings.Repeat("\x01", 5000))
	}
	log.Record(entry)

	for _, stored := range all(t, log, structs.AuditQuery{}) {
		if line := string(encode(stored)); len(line) > maxLineBytes || strings.Contains(line, "kkkk") {
			t.Errorf("a line of %d bytes: %.200s", len(line), line)
		}
	}
	if got := targets(t, log, structs.AuditQuery{}); len(got) != 100 || got[0] != "default/[redacted]" {
		t.Errorf("%d targets, the first %q", len(got), got[0])
	}
}

func TestAnEntryThatCannotBeWrittenIsCountedAndTheNextIsKept(t *testing.T) {
	log := open(t, filepath.Join(t.TempDir(), "audit"), "a")
	if err := os.RemoveAll(log.dir); err != nil {
		t.Fatal(err)
	}
	log.Record(scaled("lost"))
	if err := os.Mkdir(log.dir, 0o700); err != nil {
		t.Fatal(err)
	}
	log.Record(scaled("kept"))

	if got := targets(t, log, structs.AuditQuery{}); log.lost != 1 || !slices.Equal(got, []string{"kept"}) {
		t.Errorf("%d lost, and %v kept", log.lost, got)
	}
}

package logs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/twine/twine/structs"
)

func TestLinesAreCutAndStamped(t *testing.T) {
	f, run := newFixture(t), web(3, 1, 0)
	log := f.begin(run)

	log.Stdout.Append([]byte("one\r\n\ntw"))
	log.Stderr.Append([]byte("other\n"))
	log.Stdout.Append([]byte("o\nprompt \xc3"))
	want(t, f.all(run), "one", "", "other", "two")

	log.Stdout.Flush()
	if _, waiting := log.Stdout.Waiting(); waiting {
		t.Error("half a character is waiting to be flushed")
	}
	log.Stdout.Append([]byte("\xa9"))
	log.Close()

	lines := f.all(run)
	want(t, lines, "one", "", "other", "two", "prompt +", "é")
	got := lines[2]
	if got.Index != 3 || got.Run != run.Run || got.Stream != "stderr" || !got.Time.After(lines[1].Time) {
		t.Errorf("got %+v after %+v", got, lines[1])
	}
}

func TestOutputSurvivesAnyChunking(t *testing.T) {
	rapid.Check(t, func(check *rapid.T) {
		f, run := newFixture(t), web(0, 1, 0)
		pieces := []string{"\n", "a", "é", "😀", "\x00", "1 1 0 O forged", strings.Repeat("€", 4000)}
		output := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 20).Draw(check, "output"), "") + "\n"

		log := f.Begin(run.Task, run.Run, structs.MiB)
		for rest := []byte(output); len(rest) > 0; {
			size := min(rapid.IntRange(1, 40_000).Draw(check, "size"), len(rest))
			log.Stdout.Append(rest[:size])
			if rest = rest[size:]; rapid.Bool().Draw(check, "flush") {
				log.Stdout.Flush()
			}
		}
		log.Close()

		var joined strings.Builder
		for _, line := range f.all(run) {
			if len(line.Text) > maxTextBytes || !utf8.ValidString(line.Text) {
				check.Fatalf("a piece of %d bytes is too long or splits a character", len(line.Text))
			}
			if joined.WriteString(line.Text); !line.Partial {
				joined.WriteByte('\n')
			}
		}
		if joined.String() != output {
			check.Fatalf("wrote %d bytes and read %d others", len(output), joined.Len())
		}
	})
}

func TestCapHoldsAcrossRunsAndStores(t *testing.T) {
	f := newFixture(t)
	output, texts := numbered(1, 300)
	size := func() structs.Bytes {
		segments, err := listSegments(f.logDir(web(0, 0, 0)))
		must(t, err)
		return structs.Bytes(totalSize(segments))
	}

	roomy := f.Begin(web(0, 1, 0).Task, web(0, 1, 0).Run, 64*structs.MiB)
	roomy.Stdout.Append([]byte(strings.Repeat(output, 10)))
	roomy.Close()

	for attempt := range 6 {
		f.Store = NewStore(f.dir, f.now)
		f.run(web(0, 2, attempt), output)
		if size() > structs.MinLogSize {
			t.Fatalf("the log has %s after attempt %d", size(), attempt)
		}
		want(t, f.all(web(0, 2, attempt)), texts...)
	}
	if size() < structs.MinLogSize*3/4 {
		t.Errorf("the log keeps only %s", size())
	}
	want(t, f.all(web(0, 1, 0)), "!")
}

func TestOverlappingRunsShareALog(t *testing.T) {
	f := newFixture(t)
	older, newer := f.begin(web(0, 1, 0)), f.begin(web(0, 2, 0))

	newer.Stdout.Append([]byte("hello\n"))
	older.Stdout.Append([]byte("goodbye\n"))
	older.Close()
	newer.Stdout.Append([]byte("alone\n"))
	want(t, f.all(web(0, 1, 0)), "goodbye")
	want(t, f.all(web(0, 2, 0)), "hello", "alone")
}

func TestStoredLogIsReadDespiteDamage(t *testing.T) {
	f, run := newFixture(t), web(0, 7, 1)
	must(t, os.MkdirAll(filepath.Join(f.dir, "default.web.0"), 0o700))
	stored := "1 7 1 B \n2 7 1 o first\n3 7 1 O half\n" + strings.Repeat("\x00", 200_000) + "\n" +
		"4 7 1 X unknown kind\n5 7 1 E error\n6 7 1 P note\n7 7 1 O torn"
	must(t, os.WriteFile(filepath.Join(f.dir, "default.web.0", "00000004.v1"), []byte(stored), 0o600))
	want(t, f.all(run), "first+", "half", "error", "!")

	f.Resume(run.Task, run.Run, structs.GiB).Stdout.Append([]byte("next\n"))
	want(t, f.all(run), "first+", "half", "error", "!", "next")
}

func TestNewerLogIsLeftAlone(t *testing.T) {
	f, run := newFixture(t), web(0, 1, 0)
	must(t, os.MkdirAll(f.logDir(run), 0o700))
	must(t, os.WriteFile(filepath.Join(f.logDir(run), "00000001.v2"), nil, 0o600))

	f.run(run, "dropped\n")
	f.run(web(1, 2, 0), "readable\n")
	want(t, f.all(run, web(1, 2, 0)), "!", "readable")

	must(t, f.Prune(nil, Retention{}))
	if entries, _ := os.ReadDir(f.logDir(run)); len(entries) != 1 {
		t.Errorf("got files %v, want the one untouched", entries)
	}
}

func TestDroppedLinesAreCounted(t *testing.T) {
	f, run := newFixture(t), web(0, 1, 0)
	must(t, os.WriteFile(f.logDir(run), nil, 0o600))
	log := f.Resume(run.Task, run.Run, structs.MiB)

	log.Stdout.Append([]byte("one\ntwo\n"))
	log.Stderr.Append([]byte("three\n"))
	must(t, os.Remove(f.logDir(run)))
	log.Stdout.Append([]byte("four\n"))

	lines := f.all(run)
	want(t, lines, "!", "four")
	if !strings.HasPrefix(lines[0].Problem, "3 lines were dropped: ") {
		t.Errorf("got %q", lines[0].Problem)
	}
}

func TestLastLinesKeepTheirBounds(t *testing.T) {
	f, run := newFixture(t), web(0, 1, 1)
	f.run(web(0, 1, 0), "earlier\n")
	f.run(run, "1\n2\n3\nx"+strings.Repeat("é", 9000)+"\nbad \xff\n6")

	wanted := []string{"2", "3", "x" + strings.Repeat("é", 99), "bad \uFFFD", "6"}
	if got := f.LastLines(run.Task, run.Run); !slices.Equal(got, wanted) {
		t.Errorf("got %q, want %q", got, wanted)
	}
}

func TestPruneBoundsTheLogsOfTasksThatLeft(t *testing.T) {
	tests := map[string]struct {
		retention Retention
		kept      []int
	}{
		"none":  {Retention{Age: 9 * time.Hour, Count: 9, Size: structs.MiB}, []int{0, 1, 2, 3, 4}},
		"age":   {Retention{Age: 150 * time.Minute, Count: 9, Size: structs.MiB}, []int{0, 1, 3, 4}},
		"count": {Retention{Age: 9 * time.Hour, Count: 1, Size: structs.MiB}, []int{0, 1, 4}},
		"size":  {Retention{Age: 9 * time.Hour, Count: 9, Size: 2500}, []int{0, 1, 3, 4}},
	}
	for name, test := range tests {
		f := newFixture(t)
		for index := range 5 {
			f.run(web(index, 1, 0), strings.Repeat("x", 1000))
			f.clock = f.clock.Add(time.Hour)
		}
		f.begin(web(1, 2, 0))
		must(t, f.Prune([]structs.TaskID{web(0, 1, 0).Task}, test.retention))

		var kept []int
		for index := range 5 {
			if _, err := os.Stat(f.logDir(web(index, 1, 0))); err == nil {
				kept = append(kept, index)
			}
		}
		if !slices.Equal(kept, test.kept) {
			t.Errorf("%s: kept %v, want %v", name, kept, test.kept)
		}
	}
}

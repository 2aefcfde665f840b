package program

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// pipe returns one whose reader ends only once the test and every process have closed the writer.
func pipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	return reader, writer
}

func rest(t *testing.T, reader, writer *os.File) string {
	_ = writer.Close()
	text, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestFindGivesTheWholePathOfWhatCanBeRun(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	err := errors.Join(os.WriteFile(filepath.Join(dir, "twine-tool"), nil, 0o700), os.WriteFile(filepath.Join(dir, "twine-text"), nil, 0o600))
	if err != nil {
		t.Fatal(err)
	}

	if path, err := Find("twine-tool"); path != filepath.Join(dir, "twine-tool") || err != nil {
		t.Errorf("found %q: %v", path, err)
	}
	for _, name := range []string{"twine-text", "twine-absent"} {
		if path, err := Find(name); err == nil || err.Error() != name+" is not installed" {
			t.Errorf("found %q: %v", path, err)
		}
	}
}

func TestRunPassesOnTheOutputAndTheExitCode(t *testing.T) {
	outReader, stdout := pipe(t)
	errReader, stderr := pipe(t)

	err := Run(t.Context(), stdout, stderr, "/bin/sh", "-c", `echo "$0"; echo trouble >&2; exit 3`, "two words")
	if exit, is := errors.AsType[*exec.ExitError](err); !is || exit.ExitCode() != 3 {
		t.Errorf("it ended with %v", err)
	}
	if out, errs := rest(t, outReader, stdout), rest(t, errReader, stderr); out != "two words\n" || errs != "trouble\n" {
		t.Errorf("it wrote %q and %q", out, errs)
	}
}

func TestAProgramIsKilledWithItsChildren(t *testing.T) {
	reader, writer := pipe(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	ended := make(chan error, 1)
	go func() { ended <- Run(ctx, writer, nil, "/bin/sh", "-c", "(echo; sleep 60; echo survived) & wait") }()
	if _, err := reader.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}

	cancel()
	if err := <-ended; err == nil {
		t.Error("a program that was killed counts as a success")
	}
	if text := rest(t, reader, writer); text != "" {
		t.Errorf("its child went on to write %q", text)
	}
}

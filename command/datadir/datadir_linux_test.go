package datadir

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const holdVariable = "TWINE_TEST_HOLD_DATA_DIR"

// TestMain lets a test run this binary as another process that holds a data dir.
func TestMain(m *testing.M) {
	if path := os.Getenv(holdVariable); path != "" {
		if err := hold(path); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// hold keeps the data dir, with a child, until standard input ends. The child then ends too.
func hold(path string) error {
	dir, err := Open(path, Agent)
	if err != nil {
		return err
	}
	defer dir.Close()

	child := exec.Command("cat")
	child.Stdin, child.Stdout = os.Stdin, os.Stdout
	if err := child.Start(); err != nil {
		return err
	}
	fmt.Println("held")
	return child.Wait()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func openAndClose(t *testing.T, path string, kind Kind, guests ...string) {
	t.Helper()
	dir, err := Open(path, kind, guests...)
	must(t, err)
	must(t, dir.Close())
}

func wantRefusal(t *testing.T, path string, kind Kind, want string) {
	t.Helper()
	_, err := Open(path, kind)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got %v, want one line with %q", err, want)
	}
}

func TestLockNamesItsHolderAndIsNotInherited(t *testing.T) {
	path := t.TempDir()
	childInput, input, err := os.Pipe()
	must(t, err)
	output, childOutput, err := os.Pipe()
	must(t, err)

	holder := exec.Command(os.Args[0])
	holder.Env = append(os.Environ(), holdVariable+"="+path)
	holder.Stdin, holder.Stdout = childInput, childOutput
	must(t, holder.Start())
	must(t, errors.Join(childInput.Close(), childOutput.Close()))
	defer input.Close()

	lines := bufio.NewReader(output)
	if line, _ := lines.ReadString('\n'); line != "held\n" {
		t.Fatalf("the holder said %q", line)
	}
	wantRefusal(t, path, Agent, fmt.Sprintf("locked by another twine agent (pid %d)", holder.Process.Pid))

	must(t, holder.Process.Kill())
	if err := holder.Wait(); err == nil {
		t.Fatal("the holder was not killed")
	}
	_, err = io.WriteString(input, "alive\n")
	must(t, err)
	if line, _ := lines.ReadString('\n'); line != "alive\n" {
		t.Fatalf("the holder's child did not outlive it: %q", line)
	}
	openAndClose(t, path, Agent)
}

func TestForeignAndTooNewDirsAreLeftUntouched(t *testing.T) {
	for _, test := range []struct{ file, content, want string }{
		{"thesis.tex", "", `holds "thesis.tex" and is not a Twine data dir`},
		{"server/raft.db", "", `holds "server" and is not a Twine data dir`},
		{markerFile, `{"kind": {"new": 1}, "format": 2}`, "has format 2"},
		{markerFile, `{"form`, "is damaged"},
	} {
		path := t.TempDir()
		put(t, path, test.file, test.content)
		wantRefusal(t, path, Server, test.want)

		entries, _ := os.ReadDir(path)
		content, _ := os.ReadFile(filepath.Join(path, test.file))
		if len(entries) != 1 || string(content) != test.content {
			t.Errorf("%s: the directory was changed: %v", test.file, entries)
		}
	}
}

func TestAnOperatorsFilesMayComeFirst(t *testing.T) {
	path := t.TempDir()
	for _, name := range []string{"lost+found/1", "agent.token", "twine.hcl", "join-secret", ".tmp-twine.json123"} {
		put(t, path, name, "")
	}

	wantRefusal(t, path, Agent, "join-secret")
	openAndClose(t, path, Agent, filepath.Join(path, "join-secret"))
	openAndClose(t, path, Agent)
}

func TestKindIsFixedOnceThereIsState(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a", "b")
	openAndClose(t, path, Agent)
	openAndClose(t, path, Server)

	put(t, path, "server/state", "")
	wantRefusal(t, path, Agent, "belongs to a server; start it with -server")
	wantRefusal(t, path, Dev, "belongs to a server")
	openAndClose(t, path, Server)

	path = t.TempDir()
	openAndClose(t, path, Agent)
	put(t, path, "agent/state", "")
	wantRefusal(t, path, Server, "belongs to an agent")
}

func TestFormatOneIsReadAndKeepsTheAddress(t *testing.T) {
	path := t.TempDir()
	put(t, path, markerFile, `{"format":1,"kind":"server","address":"10.0.0.1"}`)
	put(t, path, "server/state", "")

	for _, step := range [][2]string{{"10.0.0.1", "10.0.0.2"}, {"10.0.0.2", "10.0.0.2"}} {
		dir, err := Open(path, Server)
		must(t, err)
		if got := dir.Address().String(); got != step[0] {
			t.Errorf("the address is %s, want %s", got, step[0])
		}
		must(t, dir.RememberAddress(netip.MustParseAddr(step[1])))
		must(t, dir.Close())
	}
}

func TestAFileIsNoDataDir(t *testing.T) {
	path := t.TempDir()
	put(t, path, "file", "")
	wantRefusal(t, filepath.Join(path, "file"), Agent, "not a directory; name another with -data-dir")
}

func TestOnlyANewDirGetsTheMode(t *testing.T) {
	private := t.TempDir()
	must(t, os.Chmod(private, 0o700))
	defer syscall.Umask(syscall.Umask(0o077))

	for path, want := range map[string]os.FileMode{private: 0o700, filepath.Join(t.TempDir(), "new"): 0o711} {
		openAndClose(t, path, Agent)
		info, err := os.Stat(path)
		must(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", path, got, want)
		}
	}
}

func TestAFullDiskIsOneSentence(t *testing.T) {
	full := os.WriteFile("/dev/full", []byte("x"), 0o600)
	err := (&Dir{Path: "/data"}).Explain(fmt.Errorf("open the log: %w", full))

	const want = "the disk that holds data dir /data is full; free some space and start again"
	if !errors.Is(err, syscall.ENOSPC) || err.Error() != want {
		t.Fatalf("got %v", err)
	}
}

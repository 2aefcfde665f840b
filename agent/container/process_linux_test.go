package container

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestSignalsAsImagesNameThem(t *testing.T) {
	for name, want := range map[string]syscall.Signal{
		"SIGQUIT": 3, "quit": 3, "9": 9, "SIGRTMIN+3": 37, "RTMAX": 64, "65": 0, "": 0, "SIGNO": 0,
	} {
		if got := Signal(name); got != want {
			t.Errorf("%q is %d, want %d", name, got, want)
		}
	}
}

func TestAccountsAreReadFromInsideTheImage(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	for path, text := range map[string]string{outside: "app:x:1:1::/machine:\n", filepath.Join(root, outside): "app:x:7:8::/image:\n"} {
		if err := os.MkdirAll(path, 0o700); err != nil || os.WriteFile(path+"/passwd", []byte(text), 0o600) != nil {
			t.Fatal("cannot write the accounts")
		}
	}
	if err := os.Symlink(outside, root+"/etc"); err != nil {
		t.Fatal(err)
	}

	if account, err := findUser(root, "app:9"); err != nil || account.Uid != 7 || account.Gid != 9 || account.Home != "/image" {
		t.Errorf("got %+v and %v", account, err)
	}
}

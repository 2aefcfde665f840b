package vault

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver"
)

func TestRootKeepsSecretsWhereNoLogoutDeletesThem(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to mount a /run of its own")
	}

	link := filepath.Join(t.TempDir(), "memory")
	driver.OnDisposableThread(func() {
		err := unix.Unshare(unix.CLONE_NEWNS)
		if err == nil {
			err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
		}
		if err == nil {
			err = unix.Mount("tmpfs", "/run", "tmpfs", 0, "")
		}
		if err != nil {
			t.Error(err)
			return
		}

		if dir, err := Ensure(link); filepath.Dir(dir) != "/run" || Find(link) != dir {
			t.Errorf("they are in %s: %v", dir, err)
		}
		if err := Remove(link); err != nil {
			t.Error(err)
		}
	})
}

package guesttest

import "testing"

func TestGuestReportsOutputAndFailure(t *testing.T) {
	output, code := New(t).Run("id -un; grep -c '^cgroup2 /sys/fs/cgroup ' /proc/mounts >&2; exit 3")
	if output != "root\n1\n" || code != 3 {
		t.Errorf("got output %q and code %d", output, code)
	}
}

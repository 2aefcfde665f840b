package e2e

import (
	"strings"
	"testing"
)

func TestAQueueOnCgroupV2(t *testing.T) {
	t.Parallel()
	guest, script := newContainerGuest(t)
	guest.AddTests("tests", ".")

	script += "mkdir -p /dev/shm; mount -t tmpfs tmpfs /dev/shm\n"
	output, code := guest.RunFromDisk(script + "TMPDIR=/work TWINE_E2E_BINARY=/bin/twine tests -test.v -test.run '^TestAnItemIsConfined$'")
	if code != 0 || !strings.Contains(output, "\n--- PASS") {
		t.Fatalf("got exit code %d and\n%s", code, output)
	}
}

package guest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/agent/guesttest"
)

// A server and an agent run in the guest. Its one machine goes from an entitlement on 6.12 to one on its own 6.1, then
// to one without a profile, and last to one whose kernel panics. A task of each says what it finds.
func TestGuestSwitchesKernelsAndSettings(t *testing.T) {
	guest := guesttest.New(t)
	guest.InstallKernels("xfs", "libcrc32c", "tcp_bbr", "virtio", "virtio_ring", "virtio_pci", "virtio_pci_modern_dev",
		"virtio_pci_legacy_dev", "virtio_net", "net_failover", "failover")
	guest.AddSystemProgram("mkfs.ext4", "e2fsprogs")
	guest.AddSystemProgram("mkfs.xfs", "xfsprogs")
	guest.AddSystemProgram("ethtool", "ethtool")
	guest.AddProgram("twine", "../../..")

	for _, name := range []string{"boot.sh", "look.sh", "exceed.sh", "pool.hcl", "jobs.hcl"} {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		guest.AddFile(name, string(text))
	}

	output, code := guest.RunFromDisk("SPARE_DISK=" + guesttest.SpareDisk + " exec sh /boot.sh")
	if t.Log(output); code != 0 {
		t.Fatalf("the script has exited with %d", code)
	}

	for entitlement, facts := range map[string][]string{
		"modern": {
			"kernel=6.12", "audit=audit=0", "thp=never", "hugepages=16", "taken=4", "scratch=xfs", "vm=7 0 20", "congestion=bbr",
			"bbr=1", "io=1", "mtu=1400", "gro=off", "irq=1", "throttled=yes", "inherited=no",
		},
		"plain": {
			"kernel=6.1", "audit=", "thp=madvise", "hugepages=4", "taken=2", "scratch=ext4", "vm=60 8388608 0", "congestion=cubic",
			"bbr=1", "io=1", "mtu=1300", "gro=off", "ring=128", "irq=0",
		},
		"default": {
			"kernel=6.1", "thp=always", "hugepages=0", "taken=0", "scratch=", "vm=60 0 20", "bbr=0", "io=0", "mtu=1500", "gro=on",
			"ring=256", "irq=0-1",
		},
	} {
		for _, fact := range facts {
			if !strings.Contains(output, "\n"+entitlement+" "+fact+"\n") {
				t.Errorf("no task of %s has found %s", entitlement, fact)
			}
		}
	}

	boots := regexp.MustCompile(`(?m)^boot \S+`).FindAllString(output, -1)
	if want := []string{"boot 6.1", "boot 6.12", "boot 6.1", "boot 6.1"}; !slices.Equal(boots, want) {
		t.Errorf("the boots that got as far as the agent are %q, want %q", boots, want)
	}
	if strings.Contains(output, "doomed kernel=") || strings.Contains(output, "machine.down") {
		t.Error("a task has run without its kernel, or the machine was not waited for")
	}
}

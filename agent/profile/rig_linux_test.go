package profile

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

const (
	somaxconn  = "proc/sys/net/core/somaxconn"
	swappiness = "proc/sys/vm/swappiness"
	smallPool  = "sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages"
	bootIDFile = "proc/sys/kernel/random/boot_id"
)

// register returns the content of an msr device whose prefetch register holds a byte.
func register(value byte) string {
	return strings.Repeat("\x00", prefetchRegister) + string([]byte{value, 0, 0, 0, 0, 0, 0, 1})
}

// documented is a machine as the kernel's Documentation directory lays it out. Each group names its page there.
var documented = map[string]string{
	// admin-guide/sysctl and networking/ip-sysctl.rst
	bootIDFile: "first", "proc/sys/kernel/osrelease": "6.1.0-9-amd64", somaxconn: "4096", swappiness: "60",
	"proc/sys/net/ipv4/tcp_rmem": "4096 131072 6291456", "proc/sys/net/ipv4/conf/eth0.100/forwarding": "0",
	"proc/sys/vm/dirty_bytes": "0", "proc/sys/vm/dirty_ratio": "20",
	// admin-guide/mm/hugetlbpage.rst and transhuge.rst
	smallPool: "0", "sys/kernel/mm/hugepages/hugepages-2048kB/surplus_hugepages": "0",
	"sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages":      "0",
	"sys/kernel/mm/hugepages/hugepages-1048576kB/surplus_hugepages": "0",
	thpFile: "always [madvise] never",
	// admin-guide/pm/cpufreq.rst
	"sys/devices/system/cpu/cpufreq/boost":                               "1",
	"sys/devices/system/cpu/cpufreq/policy0/scaling_governor":            "schedutil",
	"sys/devices/system/cpu/cpufreq/policy0/scaling_available_governors": "performance powersave schedutil",
	"sys/devices/system/cpu/cpufreq/policy1/scaling_governor":            "powersave",
	"sys/devices/system/cpu/cpufreq/policy1/scaling_available_governors": "ondemand performance powersave",
	// admin-guide/cgroup-v2.rst
	"sys/fs/cgroup/cgroup.controllers": "cpuset cpu io memory pids", "sys/fs/cgroup/cgroup.subtree_control": "cpu memory",
	// core-api/irq/irq-affinity.rst. No page has the directories of the handlers, which kernel/irq/proc.c makes.
	"proc/irq/24/smp_affinity_list": "0-7", "proc/irq/24/eth0-rx-0/.keep": "",
	"proc/irq/25/smp_affinity_list": "0-7", "proc/irq/25/eth0-rx-1/.keep": "",
	"proc/irq/26/smp_affinity_list": "0-7", "proc/irq/26/ahci/.keep": "",
	// ABI/testing/sysfs-class-net
	"sys/class/net/eth0/mtu": "1500", "sys/class/net/eth0/device/.keep": "", "sys/class/net/veth7/mtu": "1500",
	// The msr(4) manual page.
	"proc/cpuinfo": "vendor_id : GenuineIntel", "dev/cpu/0/msr": register(0b100_0000), "dev/cpu/1/msr": register(0b100_0010),

	// What testHook keeps.
	"hook/raid": "mirror", "hook/os_image": "stable",
}

// testHook keeps each parameter in a file. It refuses the value "broken", and for an image it only notes the request.
const testHook = `#!/bin/sh
cd "$(dirname "$0")/root/hook" || exit 1
case "$1 $2 $3" in
can*) echo raid os_image ;;
read*) cat "$2" ;;
*broken) echo "the controller refuses" >&2; exit 3 ;;
*os_image*) echo "$3" > ../../next-image ;;
*) echo "$3" > "$2" ;;
esac
`

// rig is a tree of plain files with a Switcher, whose steps a test calls as Run would.
type rig struct {
	*Switcher

	t   testing.TB
	dir string
	// told is all that the listener has heard.
	told []reconcile.Host
	// surveys counts how often it has heard of the abilities.
	surveys int
	// atFarewell, if set, runs when a reboot is announced.
	atFarewell func()
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, dir: t.TempDir()}
	for name, content := range documented {
		r.put(name, content)
	}
	r.must(os.WriteFile(filepath.Join(r.dir, "hook"), []byte(testHook), 0o755))
	r.open()
	return r
}

// open is a new agent that has not resumed yet.
func (r *rig) open() {
	r.t.Helper()
	switcher, err := Open(Config{
		Options: Options{Root: r.at(""), Hook: filepath.Join(r.dir, "hook")},
		Dir:     r.dir, Capacity: structs.Resources{Memory: 64 * structs.GiB}, Logger: hclog.NewNullLogger(),
	})
	r.must(err)
	r.Switcher, switcher.listener = switcher, r
}

func (r *rig) restart() {
	r.t.Helper()
	r.open()
	r.resume(r.t.Context())
}

// reboot gives every file of the kernel's its first content again.
func (r *rig) reboot() {
	next := r.get(bootIDFile) + "+"
	for name, content := range documented {
		if !strings.HasPrefix(name, "hook/") {
			r.put(name, content)
		}
	}
	r.put(bootIDFile, next)
}

func (r *rig) HostChanged(host reconcile.Host) { r.told = append(r.told, host) }
func (r *rig) AbleTo(structs.HostAbilities)    { r.surveys++ }

func (r *rig) AwaitFarewell(context.Context) {
	if r.atFarewell != nil {
		r.atFarewell()
	}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) at(name string) string { return filepath.Join(r.dir, "root", name) }

func (r *rig) put(name, content string) {
	r.t.Helper()
	r.must(os.MkdirAll(filepath.Dir(r.at(name)), 0o755))
	r.must(os.WriteFile(r.at(name), []byte(content+"\n"), 0o644))
}

func (r *rig) get(name string) string {
	content, err := os.ReadFile(r.at(name))
	r.must(err)
	return strings.TrimSuffix(string(content), "\n")
}

func (r *rig) next(settings structs.HostSettings) reconcile.Switch {
	return reconcile.Switch{Target: peer.ProfileTarget{Serial: r.record.Status.Serial + 1, Name: "tuned", Settings: settings}}
}

// switchTo fails unless the switch is done.
func (r *rig) switchTo(settings structs.HostSettings) {
	r.t.Helper()
	r.begin(r.t.Context(), r.next(settings))
	r.expectDone(settings)
}

func (r *rig) expectDone(settings structs.HostSettings) {
	r.t.Helper()
	if host := r.Host(); host.Status.State != structs.HostDone || host.InForce != settings.Hash() {
		r.t.Fatalf("the host is %+v, want %+v done and in force", host, settings)
	}
}

// expectFailed takes nil for a machine that is unsound.
func (r *rig) expectFailed(cause string, inForce *structs.HostSettings) {
	r.t.Helper()
	host, want := r.Host(), ""
	if inForce != nil {
		want = inForce.Hash()
	}
	r.must(host.Status.Validate())

	if status := host.Status; status.State != structs.HostFailed || !strings.Contains(status.Reason, cause) ||
		status.Unsound != (inForce == nil) || host.InForce != want {
		r.t.Fatalf("the host is %+v, want it failed with %q and %+v in force", host, cause, inForce)
	}
}

// changed returns every file of the tree that is not as documented, but for the boot id.
func (r *rig) changed() map[string]string {
	found := map[string]string{}
	r.must(fs.WalkDir(os.DirFS(r.at("")), ".", func(name string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() || name == bootIDFile {
			return err
		}

		// Where the kernel would mark the mode among the others, a plain file keeps the word that was written.
		if content := r.get(name); content != documented[name] && !strings.Contains(documented[name], "["+content+"]") {
			found[name] = content
		}
		return nil
	}))
	return found
}

func (r *rig) expectChanged(want map[string]string) {
	r.t.Helper()
	if got := r.changed(); !maps.Equal(got, want) {
		r.t.Fatalf("the files that have changed are\n%q, want\n%q", got, want)
	}
}

func sysctls(pairs ...string) structs.HostSettings {
	settings := structs.HostSettings{Sysctl: map[string]string{}}
	for i := 0; i < len(pairs); i += 2 {
		settings.Sysctl[pairs[i]] = pairs[i+1]
	}
	return settings
}

package month

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
)

const (
	// Every host's boot loader starts oldKernel, and apt offers newKernel.
	oldKernel, newKernel = "6.1.0-58-amd64", "6.1.0-59-amd64"
	kernelArguments      = "root=/dev/sda1 ro"

	systemPath    = "PATH=/usr/sbin:/usr/bin:/sbin:/bin"
	laptopAddress = "10.0.0.100"
)

// room has the guide's hosts, on a bridge in the laptop's network namespace. No interface of this machine leads there.
type room struct {
	*harness.Cluster

	t      *testing.T
	laptop *host
	hosts  []*host
}

// host is a directory, which is its disk, and a set of namespaces while it is on.
type host struct {
	name, address, dir string
	// pid is a process in its namespaces, or 0 while it is off.
	pid int
}

func newRoom(t *testing.T, addresses map[string]string) *room {
	r := &room{Cluster: harness.New(t), t: t}
	t.Cleanup(r.checkJournals)
	must(t, interceptKexec())
	must(t, os.CopyFS(r.Dir, os.DirFS("testdata")))
	r.Launch("the archive's script", r.Dir, nil, "sh", "archive.sh", newKernel).Exits(0)

	table := "127.0.0.1 localhost\n"
	for name, address := range addresses {
		table += address + " " + name + "\n"
		r.hosts = append(r.hosts, r.newHost(name, address))
	}
	slices.SortFunc(r.hosts, func(a, b *host) int { return strings.Compare(a.name, b.name) })
	r.WriteFile("hosts", table)

	// The laptop shares the processes of this machine, so that its ssh can find the hosts.
	r.laptop = r.newHost("laptop", laptopAddress)
	r.laptop.pid = r.boot(r.laptop, oldKernel, kernelArguments).PID
	r.onLaptop("ip link set lo up; ip link add lan up type bridge; ip address add " + laptopAddress + "/24 dev lan").Exits(0)

	for _, h := range r.hosts {
		r.powerOn(h, oldKernel, kernelArguments)
	}
	return r
}

func (r *room) newHost(name, address string) *host {
	h := &host{name: name, address: address, dir: filepath.Join(r.Dir, name)}
	r.WriteFile(filepath.Join(h.dir, "boot", "vmlinuz-"+oldKernel), strings.Repeat("\x00", 4096))

	// A server would warn of this machine's own disk if that has little room.
	state := filepath.Join(h.dir, "var/lib")
	must(r.t, os.MkdirAll(state, 0o755))
	must(r.t, syscall.Mount("none", state, "tmpfs", 0, "size=8g,mode=755"))
	return h
}

func (r *room) host(name string) *host {
	found := slices.IndexFunc(r.hosts, func(h *host) bool { return h.name == name })
	if found < 0 {
		r.t.Fatalf("the guide has no host %q", name)
	}
	return r.hosts[found]
}

// onLaptop starts a script in the laptop's home.
func (r *room) onLaptop(script string) *harness.Program {
	r.t.Helper()

	home := filepath.Join(r.laptop.dir, "home")
	return r.Launch(script, r.Dir, nil, "nsenter", "--target", strconv.Itoa(r.laptop.pid), "--mount", "--uts", "--net",
		"env", "-i", "-C", home, "HOME="+home, "HOSTS="+r.Dir, systemPath, "bash", "-e", "-o", "pipefail", "-c", script)
}

func (r *room) boot(h *host, kernel, arguments string, flags ...string) *harness.Program {
	// An overlay that never syncs leaves a mark against being mounted again, which matters only after a real power cut.
	must(r.t, os.RemoveAll(filepath.Join(h.dir, "work")))

	line := slices.Concat([]string{"unshare", "--mount", "--uts", "--net"}, flags, []string{"sh", "../boot.sh", h.name, kernel, arguments})
	return r.Launch(h.name, h.dir, []string{systemPath}, line...).Says("booted")
}

func (r *room) powerOn(h *host, kernel, arguments string) {
	holder := r.boot(h, kernel, arguments, "--pid", "--fork", "--mount-proc")
	for _, process := range harness.ProcessesIn(h.dir) {
		if process != holder.Process {
			h.pid = process.PID
		}
	}
	r.WriteFile(filepath.Join(h.dir, "pid"), strconv.Itoa(h.pid))

	// Its hardware address must outlast a reboot, as others remember it.
	hardware := fmt.Sprintf("02:00:00:00:00:%02x", 1+slices.Index(r.hosts, h))
	r.onLaptop(fmt.Sprintf(`
		ip link add %[1]s up master lan type veth peer name eth0 address %[2]s netns %[3]d
		ssh %[1]s 'ip link set lo up && ip link set eth0 up && ip address add %[4]s/24 dev eth0 && systemctl default'`,
		h.name, hardware, h.pid, h.address)).Exits(0)
}

// powerOff pulls the cable first, so that no peer is told of a closed connection.
func (r *room) powerOff(h *host) {
	must(r.t, os.Remove(filepath.Join(h.dir, "pid")))
	r.onLaptop("ip link delete " + h.name).Exits(0)
	r.PowerOff(h.dir)
	h.pid = 0
}

// finishKexecs stops the member and boots the kernel that was loaded, on each host whose systemctl has been asked to.
func (r *room) finishKexecs() {
	for _, h := range r.hosts {
		path := filepath.Join(h.dir, "var/lib/kexec")
		if kernel, arguments, found := strings.Cut(r.ReadFile(path), " "); found {
			must(r.t, os.Remove(path))
			r.onLaptop("ssh " + h.name + " systemctl stop twine").Exits(0)
			r.powerOff(h)
			r.powerOn(h, kernel, arguments)
		}
	}
}

// tasks returns the processes of all tasks.
func (r *room) tasks() []harness.Process {
	return slices.DeleteFunc(r.Processes(), func(p harness.Process) bool { return p.Getenv("TWINE_TASK_INDEX") == "" })
}

func (r *room) checkJournals() {
	for _, h := range r.hosts {
		r.CheckLog(h.name, r.ReadFile(filepath.Join(h.dir, "var/log/journal")))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

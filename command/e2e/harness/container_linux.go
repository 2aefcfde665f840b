package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// runDirOf returns the supervisor's directory for the run that a process is a container of, or "".
// A container works in a root of its own, so only its mounts tell whose it is.
func runDirOf(pid int) string {
	own, _ := os.Readlink("/proc/self/ns/mnt")
	if other, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", pid)); err != nil || other == own {
		return ""
	}

	table, err := os.Open(fmt.Sprintf("/proc/%d/mountinfo", pid))
	if err != nil {
		return ""
	}
	defer func() { _ = table.Close() }()
	if mounts, _ := mountinfo.GetMountsFromReader(table, mountinfo.SingleEntryFilter("/etc/hosts")); len(mounts) > 0 {
		return filepath.Dir(mounts[0].Root)
	}
	return ""
}

// ContainerProcesses returns every process in the machine's containers.
func (m *Member) ContainerProcesses() []Process {
	return pick(processesIn(filepath.Join(m.supervisorDir(), "containers")), everyone)
}

// Traces lists what the machine has for runs: mounts, cgroups and files and, in a separated cluster, interfaces and firewall rules.
func (m *Member) Traces() (traces []string) {
	m.cluster.t.Helper()

	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(m.dir))
	m.cluster.check(err)
	for _, mount := range mounts {
		traces = append(traces, "mount "+mount.Mountpoint)
	}

	patterns := []string{"containers/*", "tasks/*", "pipes/*", "runs/*", "../images/temp/*"}
	for i, pattern := range patterns {
		patterns[i] = filepath.Join(m.supervisorDir(), pattern)
	}
	trees := m.Supervisor().Cgroups()
	for _, tree := range trees {
		patterns = append(patterns, filepath.Join(tree, "*.*.*.*-*"))
	}
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		traces = append(traces, found...)
	}

	traces = append(traces, leasesOf(trees)...)

	if m.namespace != nil {
		for _, line := range [][]string{{"ip", "-brief", "link"}, {"iptables", "-S"}, {"iptables", "-t", "nat", "-S"}} {
			for row := range strings.Lines(m.Run(line...).Exits(0).Stdout()) {
				// Of an interface only the name counts, since its state follows its traffic.
				if line[0] == "ip" {
					row = strings.Fields(row)[0]
				}
				traces = append(traces, line[0]+" "+strings.TrimSpace(row))
			}
		}
	}
	return slices.Compact(traces)
}

// Run starts a program in the member's network.
func (m *Member) Run(line ...string) *Program {
	m.cluster.t.Helper()
	line = slices.Concat([]string{systemProgram(line[0])}, line[1:])
	return m.cluster.launch(line[0], m.cluster.Dir, nil, m.namespace.enter(line...)...)
}

// leasesOf returns the files that hold addresses on a bridge for the supervisors with these cgroups, whose names they share.
func leasesOf(trees []string) []string {
	leases, _ := filepath.Glob("/run/twine/addresses/twine/[0-9]*")
	return slices.DeleteFunc(leases, func(lease string) bool {
		holder, _ := os.ReadFile(lease)
		owner, _, _ := strings.Cut(string(holder), "-")
		return !slices.ContainsFunc(trees, func(tree string) bool { return filepath.Base(tree) == "twine-"+owner })
	})
}

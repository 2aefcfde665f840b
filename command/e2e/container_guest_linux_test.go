package e2e

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/twine/twine/agent/guesttest"
	"github.com/twine/twine/agent/image/imagetest"
)

// pagedScript runs a container that gets the huge pages that it asks for, and no more.
const pagedScript = `
export HOME=/work TERM=dumb TWINE_CONFIG=/work/data/admin.json
twine agent -server -run-tasks -name guest -bind 127.0.0.1 -data-dir /work/data -memory 512MiB &
for try in $(seq 60); do twine machine list 2>/dev/null | grep -q ready && break; sleep 1; done
twine profile apply /profile.hcl
twine entitlement apply /entitlement.hcl
twine job run /paged.hcl -timeout 3m
`

// mappedScript reaches and enters a container on the bridge, from the loopback of the guest, and sees that it leaves nothing.
const mappedScript = `
twine job run /mapped.hcl -timeout 3m
page=$(wget -qO- 127.0.0.1:8080/etc/group)
twine job exec mapped -- ip address show eth0
iptables -t nat -S | grep 'dport 8080'
twine job delete mapped
left=$(iptables -t nat -S; iptables -S; ip link; cat /proc/mounts; ls /run/twine/addresses/twine; find /sys/fs/cgroup -type d)
echo "$left" | grep -E 'mapped|veth|172\.29\.64\.2' && exit 1
echo "the mapped port gave" $page
`

// bridgeModules are those that the plugins' interfaces and rules take.
var bridgeModules = strings.Fields(`bridge llc stp veth libcrc32c nfnetlink nf_tables nft_compat nft_chain_nat nf_nat nf_conntrack
	nf_defrag_ipv4 nf_defrag_ipv6 x_tables xt_MASQUERADE xt_addrtype xt_comment xt_conntrack xt_mark xt_multiport xt_nat xt_tcpudp`)

// newContainerGuest returns one that can run containers. It is to boot from a disk, since runc cannot leave an initial file system.
func newContainerGuest(t *testing.T, modules ...string) (guest *guesttest.Guest, script string) {
	guest, modules = guesttest.New(t), append([]string{"overlay"}, modules...)
	guest.InstallKernels(modules...)
	guest.AddSystemProgram("runc", "runc")
	guest.AddProgram("twine", "github.com/twine/twine")
	return guest, "set -e; modprobe -a " + strings.Join(modules, " ") + "; ip link set lo up; mkdir -m 755 /work\n"
}

// TestContainersOnCgroupV2 runs those tests of containers that depend on cgroups in a guest.
func TestContainersOnCgroupV2(t *testing.T) {
	t.Parallel()
	guest, script := newContainerGuest(t)
	guest.AddSystemProgram("nginx", "nginx-light")
	guest.AddTests("tests", ".")
	guest.AddFile("bin/ldd", "#!/bin/sh\n[ \"$1\" = /bin/nginx ] && LD_TRACE_LOADED_OBJECTS=1 exec \"$1\"\n")

	tests := []string{
		"AnImageIsRunReachedUpdatedEnteredAndStopped", "AContainerThatRunsOutOfMemoryIsReportedSo", "ATaskHasItsExclusiveCoresToItself",
	}
	output, code := guest.RunFromDisk(script + "TMPDIR=/work TWINE_E2E_BINARY=/bin/twine tests -test.v -test.parallel 1 " +
		"-test.run '^Test(" + strings.Join(tests, "|") + ")$'")

	if code != 0 || strings.Count(output, "\n--- PASS") != len(tests) || !strings.Contains(output, "cgroups are v2") {
		t.Fatalf("want %d tests passed on cgroup v2; got exit code %d and\n%s", len(tests), code, output)
	}
	t.Log(output)
}

func TestHugePagesAndTheBridgeOnCgroupV2(t *testing.T) {
	t.Parallel()
	guest, script := newContainerGuest(t, bridgeModules...)
	guest.AddSystemProgram("iptables", "iptables")
	guest.AddSystemProgram("ip6tables", "iptables")
	for _, name := range strings.Fields("standard tcp udp addrtype comment conntrack mark multiport MARK DNAT MASQUERADE") {
		guest.AddSystemFiles("iptables", "/usr/lib/*/xtables/lib[xi]*t_"+name+".so")
	}
	guest.AddSystemFiles("containernetworking-plugins",
		"/usr/lib/cni/bridge", "/usr/lib/cni/host-local", "/usr/lib/cni/firewall", "/usr/lib/cni/portmap")

	const image = "docker-archive:/busybox.tar"
	var archive bytes.Buffer
	must(t, tarball.Write(name.MustParseReference("busybox"), imagetest.Image(t, v1.Config{}, imagetest.Busybox(t)), &archive))
	guest.AddFile("busybox.tar", archive.String())
	guest.AddFile("profile.hcl", `profile "paged" { hugepages = { "2MiB" = 4 } }`)
	guest.AddFile("entitlement.hcl", `entitlement "default" { profile = "paged" }`)
	guest.AddFile("paged.hcl", contained("paged", image,
		"fallocate -l 4M /dev/hugepages/own && ! fallocate -l 2M /dev/hugepages/more", once, `resources { hugepages = { "2MiB" = 2 } }`))
	guest.AddFile("mapped.hcl", contained("mapped", image, "exec httpd -f -h /", quickly, `stop_delay = "0s"`,
		"port \"http\" {\nstatic = 8080\nto = 80\n}", "check {\nport = \"http\"\ntimeout = \"20s\"\n}"))

	output, code := guest.RunFromDisk(script + pagedScript + mappedScript)
	if code != 0 || !strings.Contains(output, "inet 172.29.64.2/20") || !strings.Contains(output, "the mapped port gave root:x:0:") {
		t.Fatalf("want the container on the bridge entered and reached; got exit code %d and\n%s", code, output)
	}
	t.Log(output)
}

package harness

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// subnet is set aside for benchmarks, and exists only inside the namespaces.
const subnet = "198.18.0."

// network is a bridge in a namespace of its own, the hub, with a namespace for each member.
// No interface of the host leads to it. Commands run in the hub, and the client has a proxy there.
type network struct {
	cluster *Cluster
	hub     *namespace
	proxy   *url.URL
	members int
}

// namespace is a network namespace. It has no name, so it goes with its last process.
type namespace struct {
	cluster *Cluster
	holder  *Program
	// port is the hub's end of a member's link.
	port string
}

// SkippableT is a T that can be skipped.
type SkippableT interface {
	T
	Skipper
}

// NewSeparated returns a cluster with no members, each of which will get a network namespace
// of its own, so that they can be cut off from each other. It skips the test if it cannot.
func NewSeparated(t SkippableT) *Cluster {
	t.Helper()
	NeedRoot(t, "make network namespaces")
	NeedProgram(t, "ip", "iproute2")
	NeedProgram(t, "nft", "nftables")
	NeedProgram(t, "nsenter", "util-linux")

	c := New(t)
	hub := c.newNamespace()
	hub.run("ip", "link add hub type bridge", "address add "+subnet+"1/24 dev hub", "link set hub up")
	c.network = &network{cluster: c, hub: hub, proxy: hub.serveProxy()}
	return c
}

func (c *Cluster) newNamespace() *namespace {
	c.t.Helper()

	const hold = "echo ready; exec sleep infinity"
	holder := c.launch("a namespace's holder", c.Dir, nil, "unshare", "--net", "sh", "-c", hold)
	made := &namespace{cluster: c, holder: holder.Says("ready")}
	made.run("ip", "link set lo up")
	return made
}

// connect makes a namespace on the bridge, and returns it with its address.
func (n *network) connect() (*namespace, string) {
	n.cluster.t.Helper()

	n.members++
	made, port, address := n.cluster.newNamespace(), "port"+strconv.Itoa(n.members), subnet+strconv.Itoa(1+n.members)
	made.port = port
	n.hub.run("ip",
		fmt.Sprintf("link add %s type veth peer name eth0 netns %d", port, made.holder.PID),
		"link set "+port+" master hub up")
	made.run("ip", "address add "+address+"/24 dev eth0", "link set eth0 up")
	return made, address
}

func networkOf(pid int) string { return fmt.Sprintf("/proc/%d/ns/net", pid) }

// enter returns a command line that runs the given one inside the namespace, with the same pid.
func (n *namespace) enter(line ...string) []string {
	if n == nil {
		return line
	}
	return append([]string{systemProgram("nsenter"), "--net=" + networkOf(n.holder.PID)}, line...)
}

// run gives a script to ip or nft.
func (n *namespace) run(program string, script ...string) {
	n.cluster.t.Helper()

	option := map[string]string{"ip": "-batch", "nft": "--file"}[program]
	path := n.cluster.WriteFile("network-script", strings.Join(script, "\n")+"\n")
	n.cluster.launch(program, n.cluster.Dir, nil, n.enter(systemProgram(program), option, path)...).Exits(0)
}

// CutOff drops every packet between this member of a separated cluster and the others, until Reconnect.
// Packets are dropped on arrival, at both ends, so that no sender is told.
func (m *Member) CutOff(others ...*Member) {
	m.cluster.t.Helper()

	if m.namespace == nil {
		m.cluster.t.Fatalf("only a member of a separated cluster can be cut off")
		return
	}
	for _, other := range others {
		m.dropFrom(other)
		other.dropFrom(m)
	}
}

func (m *Member) dropFrom(other *Member) {
	m.cluster.t.Helper()
	m.namespace.run("nft",
		"add table ip cut",
		"add chain ip cut input { type filter hook input priority 0; }",
		"add rule ip cut input ip saddr "+other.Address+" drop")
}

// Reconnect undoes every CutOff.
func (c *Cluster) Reconnect() {
	c.t.Helper()

	for _, member := range slices.Concat(c.Servers, c.Agents) {
		if member.namespace != nil {
			member.namespace.run("nft", "flush ruleset")
		}
	}
}

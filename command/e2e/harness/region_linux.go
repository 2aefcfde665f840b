package harness

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/twine/twine/structs"
)

// NewDistant returns a separated cluster with a second bridge, which is the round trip away from the hub. Not every
// kernel has netem, so the frames between the two pass through wirefilter. It skips the test if it cannot.
func NewDistant(t SkippableT, roundTrip time.Duration) *Cluster {
	t.Helper()
	NeedProgram(t, "vde_switch", "vde-switch")
	NeedProgram(t, "wirefilter", "vde-wirefilter")

	c := NewSeparated(t)
	c.network.hub.run("ip", "link add far type bridge", "link set far up",
		"tuntap add tofar mode tap", "link set tofar master far up", "tuntap add tohub mode tap", "link set tohub master hub up")

	// Both programs end with their input.
	socket := filepath.Join(c.Dir, "wire")
	start := func(title, line string) {
		c.launch(title, c.Dir, nil, c.network.hub.enter("sh", "-c", "sleep infinity | "+line)...)
	}
	start("vde_switch", "vde_switch --hub --tap tofar --sock "+socket)
	c.Await("the switch listens", func() error {
		_, err := os.Stat(filepath.Join(socket, "ctl"))
		return err
	})
	// Its timer counts whole milliseconds, and may be early by a part of one.
	start("wirefilter", fmt.Sprintf("wirefilter -v %s:tap://tohub -d %d", socket, roundTrip.Milliseconds()/2+1))
	return c
}

// Far puts a member of a distant cluster on the far bridge, and returns it.
func (m *Member) Far() *Member {
	m.cluster.t.Helper()
	m.cluster.network.hub.run("ip", "link set "+m.namespace.port+" master far")
	return m
}

// RoundTrip returns how long it takes this member of a separated cluster to connect to a server.
func (m *Member) RoundTrip(server *Member) time.Duration {
	m.cluster.t.Helper()

	began := time.Now()
	conn, err := m.namespace.dial(net.JoinHostPort(server.Address, strconv.Itoa(structs.APIPort)))
	m.cluster.check(err)
	took := time.Since(began)

	m.cluster.check(conn.Close())
	return took
}

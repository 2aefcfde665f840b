package supervisor

import (
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func TestRootMeasuresTrafficAndStalls(t *testing.T) {
	needRoot(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()

	// It sends only when told to, since counting begins with the first measurement. Its two loops wait for their cap.
	m := newMachine(t)
	spec := shell("talker", fmt.Sprintf(`(while :; do :; done) & (while :; do :; done) &
		busybox nc 127.0.0.1 %d -e sh -c 'read go; head -c 2097152 /dev/zero; sleep 1000'`, listener.Addr().(*net.TCPAddr).Port))
	spec.Spec.Resources.CPUMax = structs.Core / 2
	key := m.start(spec)
	m.running(key)
	measure := func() *Sample {
		samples, err := m.Measure(m.context(), []Key{key})
		must(t, err)
		return samples[0]
	}

	must(t, listener.(*net.TCPListener).SetDeadline(time.Now().Add(patience)))
	conn, err := listener.Accept()
	must(t, err)
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	if first := measure(); first.Network == nil || first.Network.Out > structs.KiB || first.Stalled == nil {
		t.Fatalf("at first it has %+v", first)
	}
	_, err = io.WriteString(conn, "go\n")
	must(t, err)
	_, err = io.CopyN(io.Discard, conn, int64(2*structs.MiB))
	must(t, err)

	if network := measure().Network; network.Out < 2*structs.MiB || network.Out > 3*structs.MiB || network.In > structs.MiB/4 {
		t.Errorf("2MiB sent were counted as %+v", network)
	}
	eventually(t, "it has waited for the CPU", func() bool { return measure().Stalled.CPU > 0 })
}

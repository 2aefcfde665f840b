package peer_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
)

// BenchmarkIdleConnection times a dial, and reports the memory that both ends then hold.
func BenchmarkIdleConnection(b *testing.B) {
	cluster, address := peertest.NewCluster(b), peertest.Address()
	listener, _ := peertest.Serve(b, address, peer.ServeConfig{Credentials: cluster.Member(peer.RoleServer, "a")})
	listener.Handle(peer.ProtocolStream, func(_ context.Context, conn *peer.Conn) {
		_ = conn.Receive(new(peer.AgentMessage), 0)
	})
	dialer := member(cluster, peer.RoleMachine, "m")

	held := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}

	before := held()
	for b.Loop() {
		conn, err := dialer.Dial(b.Context(), address.String(), peer.ProtocolStream, "")
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { _ = conn.Close() })
	}
	b.ReportMetric((held()-before)/float64(b.N)/1024, "KiB/conn")
}

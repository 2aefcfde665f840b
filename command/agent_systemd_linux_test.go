package command

import (
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

// startNotifying starts a member as a unit of Type=notify, and returns once it has said that it is ready.
func (h *agentHost) startNotifying(arguments ...string) {
	socket, err := net.ListenPacket("unixgram", "@twine-test-"+h.address)
	if err != nil {
		h.t.Fatal(err)
	}
	defer socket.Close()

	cmd := h.command(append([]string{"agent", "-bind", h.address, "-name", "one", "-data-dir", h.path("data")}, arguments...)...)
	cmd.Env = append(cmd.Env, notifyVariable+"="+socket.LocalAddr().String())
	if err := cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})

	message := make([]byte, 64)
	_ = socket.SetReadDeadline(time.Now().Add(time.Minute))
	if size, _, err := socket.ReadFrom(message); string(message[:size]) != "READY=1" {
		h.t.Fatalf("systemd has heard %q: %v", message[:size], err)
	}
}

func TestAFounderHasWrittenItsTokensWhenSystemdHearsOfIt(t *testing.T) {
	h := newAgentHost(t)
	h.startNotifying("-server")

	if _, err := os.Stat(h.path("data/admin.json")); err != nil {
		t.Error(err)
	}
}

func TestSystemdHearsOfAServerWhosePeersAreAway(t *testing.T) {
	h := newAgentHost(t)
	if err := os.WriteFile(h.path("server.token"), []byte("unread until a peer answers"), 0o600); err != nil {
		t.Fatal(err)
	}
	h.startNotifying("-server", "-join", h.address, "-token-file", h.path("server.token"))
}

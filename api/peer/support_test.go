package peer_test

import (
	"context"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/structs"
)

// giveUp only keeps a broken test from hanging.
const giveUp = time.Minute

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), giveUp)
	t.Cleanup(cancel)
	return ctx
}

type server struct {
	*peer.Listener
	dialer  *peer.Dialer
	address netip.Addr
	host    string
	stop    func()
}

func serve(t *testing.T, config peer.ServeConfig) *server {
	return serveAt(t, peertest.Address(), config)
}

func serveAt(t *testing.T, address netip.Addr, config peer.ServeConfig) *server {
	listener, stop := peertest.Serve(t, address, config)
	dialer := &peer.Dialer{Credentials: config.Credentials, Source: address}
	return &server{Listener: listener, dialer: dialer, address: address, host: address.String(), stop: stop}
}

func member(cluster *peertest.Cluster, role peer.Role, id string) *peer.Dialer {
	return &peer.Dialer{Credentials: cluster.Member(role, id), Source: peertest.Address()}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, code structs.Code, words string) {
	t.Helper()
	if structs.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v (%s), want one that says %q (%s)", err, structs.CodeOf(err), words, code)
	}
}

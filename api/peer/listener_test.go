package peer_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/structs"
)

// echo says who it is talking to, and then repeats each message.
func echo(_ context.Context, conn *peer.Conn) {
	text := fmt.Sprint(conn.Identity().ID, " ", conn.KeyID(), " ", conn.RemoteAddress())
	for conn.Send(text, 0) == nil && conn.Receive(&text, 0) == nil {
		continue
	}
}

func dialEcho(t *testing.T, dialer *peer.Dialer, host string, protocol peer.Protocol) *peer.Conn {
	t.Helper()

	conn, err := dialer.Dial(testContext(t), host, protocol, "")
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })

	var got string
	check(t, conn.Receive(&got, giveUp))

	own := dialer.Credentials
	if want := fmt.Sprint(own.Identity().ID, " ", peer.KeyID(own.PublicKey()), " ", dialer.Source); got != want {
		t.Errorf("the server saw %q, want %q", got, want)
	}
	return conn
}

func TestEachProtocolIsForOneRole(t *testing.T) {
	ctx, cluster := testContext(t), peertest.NewCluster(t)
	s := serve(t, peer.ServeConfig{Credentials: cluster.Member(peer.RoleServer, "a")})
	server, machine := member(cluster, peer.RoleServer, "b"), member(cluster, peer.RoleMachine, "m")

	for protocol, dialers := range map[peer.Protocol][2]*peer.Dialer{
		peer.ProtocolRaft:     {server, machine},
		peer.ProtocolRPC:      {server, machine},
		peer.ProtocolStream:   {machine, server},
		peer.ProtocolCallback: {machine, server},
	} {
		_, err := dialers[0].Dial(ctx, s.host, protocol, "a")
		wantError(t, err, structs.CodeUnavailable, "still starting")

		s.Handle(protocol, echo)
		dialEcho(t, dialers[0], s.host, protocol)

		_, err = dialers[1].Dial(ctx, s.host, protocol, "a")
		wantError(t, err, structs.CodeForbidden, "may not speak")
	}

	_, err := server.Dial(ctx, s.host, "twine/raft/99", "a")
	wantError(t, err, structs.CodeUnavailable, "no application protocol")
}

func TestTheDialerChecksWhomItReached(t *testing.T) {
	ctx, cluster := testContext(t), peertest.NewCluster(t)
	dialer := member(cluster, peer.RoleServer, "b")

	forger := peertest.NewCluster(t)
	forger.ID = cluster.ID

	for words, credentials := range map[string]*peer.Credentials{
		"is server c and not a": cluster.Member(peer.RoleServer, "c"),
		"not a server's":        cluster.Member(peer.RoleMachine, "a"),
		"unknown authority":     forger.Member(peer.RoleServer, "a"),
	} {
		s := serve(t, peer.ServeConfig{Credentials: credentials})
		s.Handle(peer.ProtocolRaft, echo)

		_, err := dialer.Dial(ctx, s.host, peer.ProtocolRaft, "a")
		wantError(t, err, structs.CodeUnavailable, words)
	}

	_, err := dialer.Dial(ctx, peertest.Address().String(), peer.ProtocolRaft, "a")
	wantError(t, err, structs.CodeUnavailable, "cannot reach")
}

func TestOnlyTheClustersCertificatesGetIn(t *testing.T) {
	cluster, forger := peertest.NewCluster(t), peertest.NewCluster(t)
	forger.ID = cluster.ID

	s := serve(t, peer.ServeConfig{Credentials: cluster.Member(peer.RoleServer, "a")})
	s.Handle(peer.ProtocolRaft, func(context.Context, *peer.Conn) { t.Error("the caller got in") })

	raft, join := string(peer.ProtocolRaft), string(peer.ProtocolJoin)
	forged := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return forger.Member(peer.RoleServer, "b").TLSCertificate(), nil
	}
	genuine := []tls.Certificate{*cluster.Member(peer.RoleServer, "b").TLSCertificate()}

	for name, config := range map[string]*tls.Config{
		"no certificate":    {NextProtos: []string{raft}},
		"join as a pretext": {NextProtos: []string{raft, join}},
		"forged":            {NextProtos: []string{raft}, GetClientCertificate: forged},
		"no protocol":       {Certificates: genuine},
		"TLS 1.2":           {NextProtos: []string{raft}, Certificates: genuine, MaxVersion: tls.VersionTLS12},
	} {
		config.InsecureSkipVerify = true

		conn, err := tls.Dial("tcp", netip.AddrPortFrom(s.address, structs.PeerPort).String(), config)
		if err == nil {
			_, err = conn.Read(make([]byte, 1))
			_ = conn.Close()
		}
		if err == nil {
			t.Errorf("%s: the caller was greeted", name)
		}
	}
}

func TestTwoClustersTellEachOtherApart(t *testing.T) {
	ours, theirs := peertest.NewCluster(t), peertest.NewCluster(t)

	strangers := make(chan peer.Stranger, 4)
	s := serve(t, peer.ServeConfig{
		Credentials: ours.Member(peer.RoleServer, "a"),
		Foreign:     func(stranger peer.Stranger) { strangers <- stranger },
	})
	s.Handle(peer.ProtocolStream, echo)
	dialEcho(t, member(ours, peer.RoleMachine, "m"), s.host, peer.ProtocolStream)

	dialer := member(theirs, peer.RoleMachine, "m")
	_, err := dialer.Dial(testContext(t), s.host, peer.ProtocolStream, "")
	wantError(t, err, structs.CodeUnavailable, "belongs to another cluster")
	if !errors.Is(err, peer.ErrOtherCluster) {
		t.Errorf("%v is not ErrOtherCluster", err)
	}

	want := peer.Stranger{Cluster: theirs.ID, Protocol: peer.ProtocolStream, Address: dialer.Source}
	if got := <-strangers; got != want {
		t.Errorf("the server was told of %v, want %v", got, want)
	}
}

func TestARemovedServerIsLockedOut(t *testing.T) {
	cluster := peertest.NewCluster(t)

	var removed atomic.Bool
	s := serve(t, peer.ServeConfig{
		Credentials: cluster.Member(peer.RoleServer, "a"),
		Admit: func(caller peer.Identity) error {
			if removed.Load() && caller.ID == "b" {
				return structs.Errorf(structs.CodeForbidden, "it was removed")
			}
			return nil
		},
	})
	s.Handle(peer.ProtocolRaft, echo)

	b := member(cluster, peer.RoleServer, "b")
	cut := dialEcho(t, b, s.host, peer.ProtocolRaft)
	kept := dialEcho(t, member(cluster, peer.RoleServer, "c"), s.host, peer.ProtocolRaft)

	removed.Store(true)
	s.Recheck()

	if err := cut.Receive(new(string), giveUp); !errors.Is(err, io.EOF) {
		t.Errorf("its open connection gave %v", err)
	}
	_, err := b.Dial(testContext(t), s.host, peer.ProtocolRaft, "")
	wantError(t, err, structs.CodeForbidden, "it was removed")

	check(t, kept.Send("still here", giveUp))
	check(t, kept.Receive(new(string), giveUp))

	if s.stop(); !errors.Is(kept.Receive(new(string), giveUp), io.EOF) {
		t.Error("a connection outlived its listener")
	}
}

func TestATakenPortIsNamed(t *testing.T) {
	s := serve(t, peer.ServeConfig{Credentials: peertest.NewCluster(t).Member(peer.RoleServer, "a")})

	_, err := peer.Listen(s.address)
	wantError(t, err, structs.CodeInternal, s.host+":7647 is taken")
}

func TestAConnCarriesWholeMessagesFromManySenders(t *testing.T) {
	cluster := peertest.NewCluster(t)
	s := serve(t, peer.ServeConfig{Credentials: cluster.Member(peer.RoleServer, "a")})
	s.Handle(peer.ProtocolStream, echo)
	conn := dialEcho(t, member(cluster, peer.RoleMachine, "m"), s.host, peer.ProtocolStream)

	wantError(t, conn.Send(make([]byte, peer.MaxMachineFrameBytes), giveUp), structs.CodeTooLarge, "past the limit")

	const size = 200 << 10
	var senders sync.WaitGroup
	for _, letter := range "abcdefgh" {
		senders.Go(func() {
			if err := conn.Send(strings.Repeat(string(letter), size), giveUp); err != nil {
				t.Error(err)
			}
		})
	}
	for range 8 {
		var text string
		if check(t, conn.Receive(&text, giveUp)); strings.Count(text, text[:1]) != size {
			t.Fatal("two messages were mixed")
		}
	}
	senders.Wait()

	if err := conn.Receive(new(string), time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("silence gave %v", err)
	}
}

package peer_test

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/structs"
)

// door is a cluster that admits the holders of one token.
type door struct {
	*peertest.Cluster
	token    peer.JoinToken
	requests atomic.Int64
}

func newDoor(t *testing.T, role peer.Role) *door {
	cluster := peertest.NewCluster(t)
	return &door{Cluster: cluster, token: peer.NewJoinToken(role, cluster.Pin)}
}

func (d *door) open(t *testing.T, address netip.Addr) *server {
	s := serveAt(t, address, peer.ServeConfig{Credentials: d.Member(peer.RoleServer, "a")})
	s.HandleJoin(func(_ context.Context, request peer.JoinRequest, _ netip.Addr) peer.JoinResponse {
		d.requests.Add(1)
		if token, _ := peer.ParseJoinToken(request.Token); token.Hash() != d.token.Hash() {
			return peer.JoinResponse{Error: structs.Errorf(structs.CodeUnauthenticated, "the token is unknown")}
		}
		return d.Grant(request)
	})
	return s
}

func joining(t *testing.T, token peer.JoinToken, hosts ...string) peer.EnrollConfig {
	return peer.EnrollConfig{
		Dir: t.TempDir(), Role: token.Role, Hosts: hosts, Source: peertest.Address(),
		Token: func() (string, error) { return token.String() + "\n", nil },
	}
}

// lines passes on each line of a log.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestAMemberJoinsOnceAndStaysInItsCluster(t *testing.T) {
	ctx, d := testContext(t), newDoor(t, peer.RoleMachine)
	config := joining(t, d.token, d.open(t, peertest.Address()).host)

	joined, err := peer.Enroll(ctx, config)
	check(t, err)
	want := peer.Identity{Cluster: d.ID, Role: peer.RoleMachine, ID: peer.MemberID(joined.PublicKey())}

	for _, token := range []func() (string, error){
		config.Token,
		nil,
		func() (string, error) { return "", os.ErrNotExist },
	} {
		config.Token = token
		again, err := peer.Enroll(ctx, config)
		if check(t, err); again.Identity() != want || d.requests.Load() != 1 {
			t.Errorf("after %d requests the member is %v", d.requests.Load(), again.Identity())
		}
	}

	config.Token = joining(t, newDoor(t, peer.RoleMachine).token).Token
	_, err = peer.Enroll(ctx, config)
	wantError(t, err, structs.CodeConflict, "the data dir belongs to another cluster")

	config.Role = peer.RoleServer
	_, err = peer.Enroll(ctx, config)
	wantError(t, err, structs.CodeConflict, "holds the credentials of a machine")
}

func TestAWrongTokenEndsTheJoin(t *testing.T) {
	ctx, d := testContext(t), newDoor(t, peer.RoleServer)
	host := d.open(t, peertest.Address()).host

	// The list names the caller too, which must not make it wait for itself.
	config := joining(t, newDoor(t, peer.RoleServer).token, host)
	config.Hosts = append(config.Hosts, config.Source.String())
	_, err := peer.Enroll(ctx, config)
	wantError(t, err, structs.CodeUnauthenticated, "belongs to another cluster than the join token")

	config = joining(t, peer.NewJoinToken(peer.RoleMachine, d.Pin), host)
	config.Role = peer.RoleServer
	_, err = peer.Enroll(ctx, config)
	wantError(t, err, structs.CodeInvalid, "needs server.token")

	config.Token = nil
	_, err = peer.Enroll(ctx, config)
	wantError(t, err, structs.CodeInvalid, "-token-file")

	_, err = peer.Enroll(ctx, joining(t, d.token))
	wantError(t, err, structs.CodeInvalid, "-join")

	if d.requests.Load() != 0 {
		t.Error("a token was sent to a server that it is not for")
	}

	_, err = peer.Enroll(ctx, joining(t, peer.NewJoinToken(peer.RoleServer, d.Pin), host))
	wantError(t, err, structs.CodeUnauthenticated, "the token is unknown")
}

func TestAForeignHostDoesNotHideOneThatStartsLate(t *testing.T) {
	ctx, d, foreign := testContext(t), newDoor(t, peer.RoleMachine), newDoor(t, peer.RoleMachine)
	late := peertest.Address()

	said := make(lines, 16)
	config := joining(t, d.token, foreign.open(t, peertest.Address()).host, late.String())
	config.Logger = hclog.New(&hclog.LoggerOptions{Output: said})

	result := make(chan error)
	go func() {
		_, err := peer.Enroll(ctx, config)
		result <- err
	}()

	if line := <-said; !strings.Contains(line, "another cluster") || !strings.Contains(line, late.String()) {
		t.Errorf("it waits, saying %q", line)
	}
	d.open(t, late)

	if check(t, <-result); foreign.requests.Load() != 0 {
		t.Error("the token was sent to the foreign host")
	}
}

func TestAServerWithNoLeaderIsPassedOver(t *testing.T) {
	d, said := newDoor(t, peer.RoleMachine), make(lines, 16)
	config := joining(t, d.token)
	config.Logger = hclog.New(&hclog.LoggerOptions{Output: said})

	for range 2 {
		s := d.open(t, peertest.Address())
		config.Hosts = append(config.Hosts, s.host)

		s.HandleJoin(func(_ context.Context, request peer.JoinRequest, _ netip.Addr) peer.JoinResponse {
			if d.requests.Add(1) == 1 {
				return peer.JoinResponse{Error: structs.Errorf(structs.CodeUnavailable, "no leader")}
			}
			return d.Grant(request)
		})
	}

	_, err := peer.Enroll(testContext(t), config)
	if check(t, err); len(said) > 0 {
		t.Errorf("it did not ask the other server in the same try: %s", <-said)
	}
}

func TestAMachineCannotPoseAsAServerToAJoiner(t *testing.T) {
	ctx, cancel := context.WithCancel(testContext(t))
	d := newDoor(t, peer.RoleMachine)

	poser := serve(t, peer.ServeConfig{Credentials: d.Member(peer.RoleMachine, "m")})
	poser.HandleJoin(func(_ context.Context, request peer.JoinRequest, _ netip.Addr) peer.JoinResponse {
		t.Error("the token was sent to a machine")
		return d.Grant(request)
	})

	said := make(lines, 16)
	config := joining(t, d.token, poser.host)
	config.Logger = hclog.New(&hclog.LoggerOptions{Output: said})
	go func() {
		<-said
		cancel()
	}()

	_, err := peer.Enroll(ctx, config)
	if wantError(t, err, structs.CodeUnavailable, "not a server's"); !errors.Is(err, context.Canceled) {
		t.Errorf("%v hides the cancellation", err)
	}
}

func TestRetriesKeepTheStoredKeyAndExplainOnce(t *testing.T) {
	cluster, said := peertest.NewCluster(t), make(lines, 16)
	config := peer.EnrollConfig{
		Dir: t.TempDir(), Role: peer.RoleMachine, Request: peer.JoinRequest{Name: "web-1"},
		Logger: hclog.New(&hclog.LoggerOptions{Output: said}),
	}

	var keys []string
	config.Local = func(_ context.Context, request peer.JoinRequest) peer.JoinResponse {
		stored, err := peer.OpenCredentials(config.Dir)
		check(t, err)

		if keys = append(keys, peer.KeyID(stored.PublicKey())); len(keys) < 4 {
			return peer.JoinResponse{Error: structs.Errorf(structs.CodeConflict, "%s is taken", request.Name)}
		}
		return cluster.Grant(request)
	}

	credentials, err := peer.Enroll(testContext(t), config)
	check(t, err)

	if !slices.Equal(slices.Compact(keys), []string{peer.KeyID(credentials.PublicKey())}) {
		t.Error("the key was not on disk before the first request")
	}
	if len(said) != 1 || !strings.Contains(<-said, "web-1 is taken") {
		t.Error("the wait was not explained exactly once")
	}
}

package peer_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/structs"
)

const (
	greet = peer.Method[string, string]("test.greet")
	grow  = peer.Method[int, []byte]("test.grow")
)

type fleet struct {
	t       *testing.T
	cluster *peertest.Cluster
	hosts   sync.Map
	dials   atomic.Int64
}

func newFleet(t *testing.T) *fleet { return &fleet{t: t, cluster: peertest.NewCluster(t)} }

func (f *fleet) start(id string, address netip.Addr) (*peer.RPC, *server) {
	s := serveAt(f.t, address, peer.ServeConfig{
		Credentials: f.cluster.Member(peer.RoleServer, id),
		Admit:       func(peer.Identity) error { f.dials.Add(1); return nil },
	})
	f.hosts.Store(id, s.host)

	resolve := func(id string) (string, bool) {
		host, ok := f.hosts.Load(id)
		return fmt.Sprint(host), ok
	}
	rpc := peer.NewRPC(peer.RPCConfig{Dialer: s.dialer, Listener: s.Listener, Resolve: resolve})
	f.t.Cleanup(rpc.Close)

	greet.Handle(rpc, func(ctx context.Context, text string) (string, error) {
		if text == "" {
			return "", fmt.Errorf("greet: %w", &structs.Error{Code: structs.CodeInvalid, Message: "empty", Field: "text"})
		}
		return fmt.Sprint(text, " from ", peer.Caller(ctx), " at ", s.host), nil
	})
	return rpc, s
}

func TestCallsShareOneConnection(t *testing.T) {
	ctx, f := testContext(t), newFleet(t)
	a, _ := f.start("a", peertest.Address())
	_, b := f.start("b", peertest.Address())

	var callers sync.WaitGroup
	for i := range 600 {
		callers.Go(func() {
			got, err := greet.Call(ctx, a, "b", fmt.Sprint(i))
			if want := fmt.Sprint(i, " from a at ", b.host); got != want {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
	callers.Wait()

	_, err := greet.Call(ctx, a, "a", "self")
	if check(t, err); f.dials.Load() != 1 {
		t.Errorf("%d connections were made", f.dials.Load())
	}
}

func TestErrorsKeepTheirCodes(t *testing.T) {
	ctx, f := testContext(t), newFleet(t)
	a, _ := f.start("a", peertest.Address())
	b, _ := f.start("b", peertest.Address())

	for _, id := range []string{"a", "b"} {
		_, err := greet.Call(ctx, a, id, "")
		if wantError(t, err, structs.CodeInvalid, "greet: empty"); structs.AsError(err).Field != "text" {
			t.Errorf("%v lost its field", err)
		}

		_, err = grow.Call(ctx, a, id, 1)
		wantError(t, err, structs.CodeUnavailable, "does not offer")
	}

	_, err := greet.Call(ctx, a, "nobody", "hello")
	wantError(t, err, structs.CodeUnavailable, "not known")

	grow.Handle(b, func(_ context.Context, size int) ([]byte, error) { return make([]byte, size), nil })
	_, err = grow.Call(ctx, a, "b", peer.MaxServerFrameBytes)
	wantError(t, err, structs.CodeTooLarge, "past the limit")

	if got, err := grow.Call(ctx, a, "b", 2<<20); len(got) != 2<<20 {
		t.Errorf("a large answer had %d bytes (%v)", len(got), err)
	}
}

func TestTheHandlerSharesItsCallersContext(t *testing.T) {
	f := newFleet(t)
	a, _ := f.start("a", peertest.Address())
	b, _ := f.start("b", peertest.Address())

	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	ended := make(chan error, 1)
	greet.Handle(b, func(ctx context.Context, _ string) (string, error) {
		if _, ok := ctx.Deadline(); !ok {
			t.Error("the handler has no deadline")
		}

		cancel()
		<-ctx.Done()
		ended <- ctx.Err()
		return "", ctx.Err()
	})

	_, err := greet.Call(ctx, a, "b", "hello")
	if wantError(t, err, structs.CodeUnavailable, "cancel"); !errors.Is(<-ended, context.Canceled) {
		t.Error("the handler was not cancelled")
	}
}

func TestAServerIsFoundAfterItMovesOrRestarts(t *testing.T) {
	ctx, f := testContext(t), newFleet(t)
	a, _ := f.start("a", peertest.Address())

	var b *server
	for range 2 {
		_, b = f.start("b", peertest.Address())
		if got, err := greet.Call(ctx, a, "b", "hello"); got != "hello from a at "+b.host {
			t.Fatalf("got %q, %v", got, err)
		}
	}

	b.stop()
	_, err := greet.Call(ctx, a, "b", "hello")
	wantError(t, err, structs.CodeUnavailable, b.host)

	f.start("b", b.address)
	for _, err = greet.Call(ctx, a, "b", "hello"); err != nil && ctx.Err() == nil; {
		_, err = greet.Call(ctx, a, "b", "hello")
	}
	check(t, err)
}

func TestAHungServerIsDroppedAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	ctx, f := testContext(t), newFleet(t)
	a, _ := f.start("a", peertest.Address())
	f.start("b", peertest.Address())

	// Like a stopped process, it keeps the connection open and reads nothing.
	_, hung := f.start("hung", peertest.Address())
	connected := make(chan struct{}, 1)
	hung.Handle(peer.ProtocolRPC, func(ctx context.Context, _ *peer.Conn) {
		connected <- struct{}{}
		<-ctx.Done()
	})

	result := make(chan error, 1)
	go func() {
		_, err := greet.Call(ctx, a, "hung", "hello")
		result <- err
	}()
	<-connected

	_, err := greet.Call(ctx, a, "b", "hello")
	check(t, err)

	if wantError(t, <-result, structs.CodeUnavailable, "did not answer"); ctx.Err() != nil {
		t.Error("only the caller's own deadline ended the call")
	}
}

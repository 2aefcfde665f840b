package peer

import (
	"context"
	"net/netip"
	"testing"
)

func TestTheLobbyBoundsEachAddressAndTheTotal(t *testing.T) {
	l := newLobby(3, 2)
	greedy, other := netip.MustParseAddr("127.1.0.1"), netip.MustParseAddr("127.1.0.2")

	ended, cancel := context.WithCancel(t.Context())
	cancel()

	var leaves []func()
	enter := func(ctx context.Context, address netip.Addr, want bool) {
		t.Helper()

		leave, ok := l.enter(ctx, address)
		if ok != want {
			t.Fatalf("with %d inside, %s entering gave %v", len(l.seats), address, ok)
		}
		if ok {
			leaves = append(leaves, leave)
		}
	}

	enter(t.Context(), greedy, true)
	enter(t.Context(), greedy, true)
	enter(t.Context(), greedy, false)
	enter(t.Context(), other, true)
	enter(ended, other, false)

	leaves[0]()
	enter(t.Context(), other, true)

	for _, leave := range leaves {
		leave()
	}
	if len(l.seats) != 0 || len(l.byAddress) != 0 {
		t.Errorf("an empty lobby remembers %v", l.byAddress)
	}
}

package peer

import (
	"context"
	"net/netip"
	"sync"
)

// The most connections that are open at once without having proved an identity.
const (
	maxUnproven           = 1024
	maxUnprovenPerAddress = 256
)

// lobby bounds the connections that have not proved an identity. When it is full
// the rest wait in the kernel's queue, which paces a fleet that reconnects all at
// once. One address is turned away past its share, so it cannot make others wait.
type lobby struct {
	seats      chan struct{}
	perAddress int

	mu        sync.Mutex
	byAddress map[netip.Addr]int
}

func newLobby(total, perAddress int) *lobby {
	return &lobby{seats: make(chan struct{}, total), perAddress: perAddress, byAddress: map[netip.Addr]int{}}
}

// enter takes a seat. The returned function gives it back, and may be called again.
func (l *lobby) enter(ctx context.Context, address netip.Addr) (leave func(), ok bool) {
	if l.count(address, +1) > l.perAddress {
		l.count(address, -1)
		return nil, false
	}

	select {
	case l.seats <- struct{}{}:
	case <-ctx.Done():
		l.count(address, -1)
		return nil, false
	}

	return sync.OnceFunc(func() {
		l.count(address, -1)
		<-l.seats
	}), true
}

func (l *lobby) count(address netip.Addr, change int) int {
	l.mu.Lock()
	defer l.mu.Unlock()

	count := l.byAddress[address] + change
	l.byAddress[address] = count
	if count == 0 {
		delete(l.byAddress, address)
	}
	return count
}

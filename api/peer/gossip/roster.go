package gossip

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// deadRetention is how long a dead member is listed, and dialled in case it is only cut off.
const deadRetention = time.Hour

// Member is one member of a pool.
type Member struct {
	ID      string
	Address netip.Addr
	// Meta must not be changed.
	Meta []byte
	// Alive is false once the pool has given up on the member.
	Alive bool
}

// nodeName is a member's name inside memberlist, which refuses a known name on
// a new address until it has declared the old one dead. With the address in the
// name, a member that has moved is accepted at once, and the roster merges the two.
func nodeName(id string, address netip.Addr) string { return id + "@" + address.String() }

// node is a member at one address.
type node struct {
	Member

	started uint64
	diedAt  time.Time
}

// roster is the memberlist.EventDelegate. It keeps its own copy of the nodes,
// because memberlist's may not be read from a callback, and omits the dead.
type roster struct {
	changed chan struct{}

	mutex sync.Mutex
	nodes map[string]node
}

func newRoster() *roster {
	return &roster{changed: make(chan struct{}, 1), nodes: map[string]node{}}
}

func (r *roster) NotifyJoin(n *memberlist.Node)   { r.record(n, true, time.Now()) }
func (r *roster) NotifyUpdate(n *memberlist.Node) { r.record(n, true, time.Now()) }
func (r *roster) NotifyLeave(n *memberlist.Node)  { r.record(n, false, time.Now()) }

func (r *roster) record(n *memberlist.Node, alive bool, now time.Time) {
	separator := strings.LastIndexByte(n.Name, '@')
	address, valid := netip.AddrFromSlice(n.Addr)
	if separator < 0 || !valid || len(n.Meta) < startedBytes {
		return
	}

	entry := node{started: binary.BigEndian.Uint64(n.Meta), Member: Member{
		ID:      n.Name[:separator],
		Address: address.Unmap(),
		Meta:    bytes.Clone(n.Meta[startedBytes:]),
		Alive:   alive,
	}}
	if !alive {
		entry.diedAt = now
	}

	r.mutex.Lock()
	r.nodes[n.Name] = entry
	r.mutex.Unlock()

	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// members gives each id its best node: alive before dead, then the latest to start.
func (r *roster) members(now time.Time) []Member {
	r.mutex.Lock()
	maps.DeleteFunc(r.nodes, func(_ string, n node) bool { return !n.Alive && now.Sub(n.diedAt) > deadRetention })
	nodes := slices.Collect(maps.Values(r.nodes))
	r.mutex.Unlock()

	slices.SortFunc(nodes, func(a, b node) int {
		if a.ID == b.ID && a.Alive != b.Alive {
			return a.diedAt.Compare(b.diedAt)
		}
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(b.started, a.started))
	})

	members := make([]Member, 0, len(nodes))
	for i, n := range nodes {
		if i == 0 || nodes[i-1].ID != n.ID {
			members = append(members, n.Member)
		}
	}
	return members
}

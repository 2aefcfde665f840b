package stream

import (
	"math/rand/v2"
	"slices"
	"sync"
)

// hosts is everywhere that a server may be. A wrong entry costs only a dial,
// since the handshake proves the cluster.
type hosts struct {
	mutex sync.Mutex
	join  []string
	// servers are from the newest Welcome, and rumoured from a pool-mate's.
	servers  []string
	rumoured []string
	// last is the host whose stream ended most recently.
	last string
	// foreign are the hosts that have answered for another cluster.
	foreign []string
}

// order returns each host once, shuffled so that machines spread over the servers.
func (h *hosts) order() []string {
	h.mutex.Lock()
	defer h.mutex.Unlock()

	all := slices.Concat(h.join, h.servers, h.rumoured)
	slices.Sort(all)
	all = slices.Compact(all)
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })

	if i := slices.Index(all, h.last); i >= 0 {
		all = append(slices.Delete(all, i, i+1), h.last)
	}
	return all
}

func (h *hosts) setServers(servers []string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.servers = servers
}

// Servers returns the hosts of the servers, as the cluster last told them.
func (s *Stream) Servers() []string {
	s.hosts.mutex.Lock()
	defer s.hosts.mutex.Unlock()
	return slices.Clone(s.hosts.servers)
}

func (h *hosts) setRumoured(servers []string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.rumoured = servers
}

func (h *hosts) failed(host string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.last = host
}

// firstForeign reports whether it is news that the host belongs to another
// cluster. The host is still dialled, since it may be wiped and join this one.
func (h *hosts) firstForeign(host string) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()

	if slices.Contains(h.foreign, host) || len(h.foreign) >= maxSaid {
		return false
	}
	h.foreign = append(h.foreign, host)
	return true
}

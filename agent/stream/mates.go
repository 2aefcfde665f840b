package stream

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/gossip"
)

const (
	// vouchers is how many pool-mates probe a machine that has no stream.
	vouchers = 3
	// missesBeforeFlag keeps a quick change of server out of gossip, which would
	// otherwise carry two messages for each machine of a server that stops.
	missesBeforeFlag = 2
)

// news is a machine's gossip metadata. It only grows.
type news struct {
	NoStream        bool     `json:"no_stream,omitempty"`
	Servers         []string `json:"servers,omitempty"`
	ServersRevision uint64   `json:"revision,omitempty"`
}

// encode leaves out the servers that do not fit. Any one of them tells of the rest.
func (n news) encode() []byte {
	for {
		data, _ := json.Marshal(n) // It holds nothing that JSON cannot express.
		if len(data) <= gossip.MaxMeta {
			return data
		}
		n.Servers = n.Servers[:len(n.Servers)-1]
	}
}

// mate is a member of the pool, which may be this machine.
type mate struct {
	gossip.Member
	news
}

func (p *pool) ownNews() news {
	return news{
		NoStream:        p.missed >= missesBeforeFlag,
		Servers:         p.config.Credentials.Servers(),
		ServersRevision: p.stored.ServersRevision,
	}
}

// round tells the pool how this machine is, and finds out what to tell the servers of the others.
func (p *pool) round() {
	if p.missed++; p.hasStream() {
		p.missed = 0
	}
	if err := p.members.SetMeta(p.ownNews().encode()); err != nil {
		p.config.Logger.Warn("cannot tell the gossip pool of this machine", "error", err)
	}

	select {
	case <-p.members.Changed():
		p.readMates()
	default:
	}

	var vouches []string
	if p.missed == 0 {
		vouches = p.probe(wards(p.mates, p.config.Hello.Machine))
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.vouches = vouches
}

func (p *pool) readMates() {
	wasAlive := map[string]bool{}
	for _, m := range p.mates {
		wasAlive[m.ID] = m.Alive
	}

	p.mates = p.mates[:0]
	var others []mate
	for _, member := range p.members.Members() {
		m := mate{Member: member}
		// What cannot be read tells nothing, and the member is a member still.
		_ = json.Unmarshal(member.Meta, &m.news)

		p.mates = append(p.mates, m)
		if m.Alive && m.ID != p.config.Hello.Machine {
			others = append(others, m)
		}
		if m.Alive != wasAlive[m.ID] {
			p.suspect(m.ID, !m.Alive)
		}
	}

	p.hosts.setRumoured(freshestServers(others))
	p.keepSeeds(others)
}

func (p *pool) suspect(id string, dead bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()

	p.suspects = slices.DeleteFunc(p.suspects, func(other string) bool { return other == id })
	if dead && len(p.suspects) < peer.MaxGossipNames {
		p.suspects = append(p.suspects, id)
	}
}

// keepSeeds remembers some living pool-mates once none of the seeds is one.
func (p *pool) keepSeeds(others []mate) {
	isSeed := func(m mate) bool { return slices.Contains(p.stored.Seeds, m.Address.String()) }
	if len(others) == 0 || slices.ContainsFunc(others, isSeed) {
		return
	}

	// The old seeds come last, and stay if there is room: they may only be cut off.
	file := p.stored
	file.Seeds = nil
	for _, m := range others[:min(len(others), maxSeeds/2)] {
		file.Seeds = append(file.Seeds, m.Address.String())
	}
	file.Seeds = append(file.Seeds, p.stored.Seeds...)
	file.Seeds = file.Seeds[:min(len(file.Seeds), maxSeeds)]

	if err := p.store(file); err != nil {
		p.config.Logger.Warn("cannot remember the cluster's members for the next start", "error", err)
	}
}

// freshestServers trusts a mate that has a stream over one that has none, and then the higher revision.
func freshestServers(others []mate) []string {
	best := news{NoStream: true}
	for _, m := range others {
		if best.NoStream && !m.NoStream || best.NoStream == m.NoStream && m.ServersRevision >= best.ServersRevision {
			best = m.news
		}
	}
	return best.Servers
}

// wards returns the machines that self is to vouch for. With the living members
// in a ring by id, one with no stream is probed by the next few that have one.
func wards(mates []mate, self string) []gossip.Member {
	own := slices.IndexFunc(mates, func(m mate) bool { return m.ID == self })

	var wards []gossip.Member
	nearer := 0
	for back := 1; back < len(mates) && nearer < vouchers && len(wards) < peer.MaxGossipNames; back++ {
		switch m := mates[(own-back+len(mates))%len(mates)]; {
		case !m.Alive:
		case m.NoStream:
			wards = append(wards, m.Member)
		default:
			nearer++
		}
	}
	return wards
}

// probe returns the ids of the members that answer.
func (p *pool) probe(members []gossip.Member) []string {
	ids := make([]string, len(members))

	var probes sync.WaitGroup
	for i, member := range members {
		probes.Go(func() {
			if p.members.Probe(member) {
				ids[i] = member.ID
			}
		})
	}
	probes.Wait()

	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

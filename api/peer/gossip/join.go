package gossip

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"
)

// The pace of joining. A round dials hosts that are not known to be alive.
const (
	joinIntervalAlone = time.Second
	joinInterval      = 10 * time.Second
	joinsPerRound     = 3
)

// Rejoin starts a round of joining now, for when the seeds have changed.
func (p *Pool) Rejoin() {
	select {
	case p.rejoin <- struct{}{}:
	default:
	}
}

func (p *Pool) keepJoining(ctx context.Context) {
	defer close(p.done)

	for {
		// A hung host must not hold up the others. Timeouts bound each join.
		for _, host := range p.missing() {
			go p.join(host)
		}

		interval := joinInterval
		if p.list.NumMembers() == 1 {
			interval = joinIntervalAlone
		}
		select {
		case <-ctx.Done():
			return
		case <-p.rejoin:
		case <-time.After(interval/2 + rand.N(interval)):
		}
	}
}

func (p *Pool) join(host string) {
	if _, err := p.list.Join([]string{host}); err != nil {
		p.config.Logger.Trace("a gossip member does not answer", "host", host, "error", err)
	}
}

// missing picks a few of the seeds and dead members where nobody is known to be alive.
func (p *Pool) missing() []string {
	var hosts []string
	if p.config.Seeds != nil {
		hosts = slices.Clone(p.config.Seeds())
	}

	alive := map[string]bool{p.config.Bind.String(): true}
	for _, member := range p.Members() {
		if member.Alive {
			alive[member.Address.String()] = true
		} else {
			hosts = append(hosts, member.Address.String())
		}
	}

	slices.Sort(hosts)
	hosts = slices.DeleteFunc(slices.Compact(hosts), func(host string) bool { return alive[host] })
	rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	return hosts[:min(len(hosts), joinsPerRound)]
}

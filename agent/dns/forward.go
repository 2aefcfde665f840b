package dns

import (
	"net/netip"
	"slices"
	"time"

	"github.com/miekg/dns"
)

const (
	machineResolvConf = "/etc/resolv.conf"
	forwardPatience   = 2 * time.Second
)

// forward asks each upstream in turn, until one has a verdict.
func (s *Server) forward(network string, query *dns.Msg) *dns.Msg {
	// The client's id could be known to whoever would forge an answer.
	asked := query.Copy()
	asked.Id = dns.Id()

	client, last := dns.Client{Net: network, Timeout: forwardPatience}, failure(query)
	for _, upstream := range s.upstreams() {
		answer, _, err := client.Exchange(asked, upstream.String())
		if err != nil {
			continue
		}
		if answer.Id, last = query.Id, answer; answer.Rcode != dns.RcodeServerFailure && answer.Rcode != dns.RcodeRefused {
			break
		}
	}
	return last
}

// upstreams reads the machine's file each time, since DHCP and VPNs change it. It may name this very server.
func (s *Server) upstreams() []netip.AddrPort {
	upstreams := slices.Clone(s.options.Upstreams)
	if len(upstreams) == 0 {
		upstreams = serversIn(machineResolvConf)
	}
	return slices.DeleteFunc(upstreams, func(upstream netip.AddrPort) bool {
		return upstream.Addr() == s.address && (upstream.Port() == StandardPort || int(upstream.Port()) == s.options.Port)
	})
}

func serversIn(path string) (servers []netip.AddrPort) {
	config, err := dns.ClientConfigFromFile(path)
	if err != nil {
		return nil
	}
	for _, server := range config.Servers {
		if address, err := netip.ParseAddr(server); err == nil {
			servers = append(servers, netip.AddrPortFrom(address, StandardPort))
		}
	}
	return servers
}

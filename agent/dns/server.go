// Package dns answers for the names under .twine from the agent's catalog, and forwards all others.
// It knows nothing of where the catalog's content comes from.
package dns

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/net/netutil"

	"github.com/twine/twine/agent/catalog"
	"github.com/twine/twine/structs"
)

// StandardPort is the only one that a resolv.conf can name.
const StandardPort = 53

const (
	// maxQueries bounds those under way at once, for Twine's names and for others each.
	maxQueries     = 1024
	maxConnections = 256
	// udpBytes is the largest answer that is safe from fragmentation.
	udpBytes = 1232
	// lookUpPatience is shorter than a resolver's own.
	lookUpPatience = 2 * time.Second
)

// Options are an operator's settings.
type Options struct {
	// Port is 0 for no DNS at all.
	Port int
	// Upstreams are the machine's own servers unless they are set.
	Upstreams []netip.AddrPort
	// Clients are the networks that are answered, beside the machine itself.
	Clients []netip.Prefix
}

// Catalog is where jobs are looked up.
type Catalog interface {
	Lookup(ctx context.Context, id structs.JobID) (*catalog.Service, error)
}

// Server answers on one address of a machine.
type Server struct {
	options Options
	address netip.Addr
	catalog Catalog

	listeners      []*dns.Server
	own, forwarded chan struct{}
}

// New returns a Server that listens on no port yet.
func New(options Options, address netip.Addr, catalog Catalog) *Server {
	return &Server{
		options: options, address: address, catalog: catalog, own: make(chan struct{}, maxQueries), forwarded: make(chan struct{}, maxQueries),
	}
}

// Listen takes a port for UDP and TCP. It comes before Run.
func (s *Server) Listen(port int) error {
	address := netip.AddrPortFrom(s.address, uint16(port))
	packets, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address))
	if err != nil {
		return err
	}
	stream, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return errors.Join(err, packets.Close())
	}

	s.listeners = append(s.listeners,
		&dns.Server{PacketConn: packets, Handler: s, UDPSize: udpBytes},
		&dns.Server{Listener: netutil.LimitListener(stream, maxConnections), Handler: s})
	return nil
}

// Run answers until ctx ends, and then gives the ports up.
func (s *Server) Run(ctx context.Context) {
	var serving sync.WaitGroup
	for _, listener := range s.listeners {
		serving.Go(func() { _ = listener.ActivateAndServe() }) // It ends only when it is closed.
	}

	<-ctx.Done()
	for _, listener := range s.listeners {
		_ = listener.ShutdownContext(ctx)
	}
	s.Close()
	serving.Wait()
}

// Close gives the ports up, also those of a Server that never ran.
func (s *Server) Close() {
	for _, listener := range s.listeners {
		if listener.PacketConn != nil {
			_ = listener.PacketConn.Close()
		} else {
			_ = listener.Listener.Close()
		}
	}
}

// ServeDNS implements dns.Handler.
func (s *Server) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	network := w.RemoteAddr().Network()
	answer := s.answer(w.RemoteAddr(), query)

	size := dns.MinMsgSize
	if extended := query.IsEdns0(); extended != nil {
		size = max(size, min(int(extended.UDPSize()), udpBytes))
		if answer.IsEdns0() == nil {
			answer.SetEdns0(udpBytes, false)
		}
	}
	if network == "tcp" {
		size = dns.MaxMsgSize
	}

	// Only an answer that is cut short itself is worth asking again, and over TCP there is no more to be had.
	whole, cut := len(answer.Answer), answer.Truncated
	answer.Truncate(size)
	answer.Truncated = cut || (network != "tcp" && len(answer.Answer) < whole)
	_ = w.WriteMsg(answer) // The client asks again.
}

func (s *Server) answer(from net.Addr, query *dns.Msg) *dns.Msg {
	switch {
	case !s.serves(from):
		return new(dns.Msg).SetRcode(query, dns.RcodeRefused)
	case query.Opcode != dns.OpcodeQuery:
		return new(dns.Msg).SetRcode(query, dns.RcodeNotImplemented)
	case len(query.Question) != 1:
		return new(dns.Msg).SetRcode(query, dns.RcodeFormatError)
	}

	slots, work := s.forwarded, func() *dns.Msg { return s.forward(from.Network(), query) }
	if dns.IsSubDomain(zone, strings.ToLower(query.Question[0].Name)) {
		slots, work = s.own, func() *dns.Msg { return s.resolve(query) }
	}
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
		return work()
	default:
		return failure(query)
	}
}

func failure(query *dns.Msg) *dns.Msg {
	answer := new(dns.Msg).SetRcode(query, dns.RcodeServerFailure)
	answer.RecursionAvailable = true
	return answer
}

// serves keeps the machine from being an open resolver, and the cluster's jobs from strangers.
func (s *Server) serves(from net.Addr) bool {
	source, _ := netip.ParseAddrPort(from.String())
	client := source.Addr().Unmap()
	return client.IsLoopback() || client == s.address ||
		slices.ContainsFunc(s.options.Clients, func(allowed netip.Prefix) bool { return allowed.Contains(client) })
}

package dns

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/twine/twine/agent/catalog"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

const (
	zone = "twine."
	// ttl, in seconds, is well within the default stop_delay.
	ttl = 1
)

// name is [_PORT._tcp.][INDEX.]JOB.ENTITLEMENT.twine.
type name struct {
	job structs.JobID
	// index is -1 for the whole job.
	index int
	// srvOnly is set from the label _tcp or _udp on.
	srvOnly bool
	port    string
}

// parseName takes the labels before the zone, of which there are two or more.
func parseName(labels []string) (n name, valid bool) {
	pop := func() string {
		last := labels[len(labels)-1]
		labels = labels[:len(labels)-1]
		return last
	}

	n.job.Entitlement, n.job.Name, n.index = pop(), pop(), -1
	if len(labels) > 0 && !strings.HasPrefix(labels[len(labels)-1], "_") {
		text := pop()
		if n.index, _ = strconv.Atoi(text); n.index < 0 || strconv.Itoa(n.index) != text {
			return n, false
		}
	}
	if n.srvOnly = len(labels) > 0; n.srvOnly && !slices.Contains([]string{"_tcp", "_udp"}, pop()) {
		return n, false
	}
	if len(labels) > 0 {
		if n.port, valid = strings.CutPrefix(pop(), "_"); !valid || n.port == "" {
			return n, false
		}
	}
	return n, len(labels) == 0 && cmp.Or(structs.ValidateName("", n.job.Entitlement), structs.ValidateName("", n.job.Name)) == nil
}

func (s *Server) resolve(query *dns.Msg) *dns.Msg {
	answer := new(dns.Msg).SetReply(query)
	answer.Authoritative, answer.RecursionAvailable = true, true

	// The zone and the entitlements have no records, but denying them would deny all below.
	question := query.Question[0]
	if labels := dns.SplitDomainName(strings.ToLower(question.Name)); len(labels) > 2 {
		n, valid := parseName(labels[:len(labels)-1])
		service := &catalog.Service{}
		if valid {
			ctx, cancel := context.WithTimeout(context.Background(), lookUpPatience)
			defer cancel()

			var err error
			if service, err = s.catalog.Lookup(ctx, n.job); err != nil {
				return failure(query) // Nobody knows that it does not exist.
			}
		}
		n.fill(answer, question, service)
	}

	if len(answer.Answer) == 0 {
		answer.Ns = []dns.RR{&dns.SOA{Hdr: header(zone, dns.TypeSOA), Ns: zone, Mbox: zone, Serial: 1, Minttl: ttl}}
	}
	return answer
}

func header(owner string, kind uint16) dns.RR_Header {
	return dns.RR_Header{Name: owner, Rrtype: kind, Class: dns.ClassINET, Ttl: ttl}
}

// fill shuffles, so that clients which take the first record, or get only some, spread over the tasks.
func (n name) fill(answer *dns.Msg, question dns.Question, service *catalog.Service) {
	members := slices.DeleteFunc(slices.Clone(service.Members), func(member peer.ServiceMember) bool {
		return member.Index != n.index && (n.index >= 0 || !member.Listed)
	})
	rand.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })

	switch {
	case !service.Exists || (n.index >= 0 && len(members) == 0):
		answer.Rcode = dns.RcodeNameError
	case question.Qclass != dns.ClassINET:
	case question.Qtype == dns.TypeSRV && (n.port != "" || !n.srvOnly):
		n.addServers(answer, question.Name, members, cmp.Or(n.port, service.FirstPort))
	case !n.srvOnly:
		seen := map[string]bool{}
		for _, member := range members {
			record := addressRecord(question.Name, member.Address)
			if record != nil && record.Header().Rrtype == question.Qtype && !seen[member.Address] {
				answer.Answer, seen[member.Address] = append(answer.Answer, record), true
			}
		}
	}
}

func (n name) addServers(answer *dns.Msg, owner string, members []peer.ServiceMember, port string) {
	for _, member := range members {
		target := fmt.Sprintf("%d.%s.%s.%s", member.Index, n.job.Name, n.job.Entitlement, zone)
		if address, number := addressRecord(target, member.Address), member.Ports[port]; address != nil && number != 0 {
			record := &dns.SRV{Hdr: header(owner, dns.TypeSRV), Priority: 1, Weight: 1, Port: uint16(number), Target: target}
			answer.Answer = append(answer.Answer, record)
			answer.Extra = append(answer.Extra, address)
		}
	}
}

// addressRecord returns an A or an AAAA, or nil for a text that is no address.
func addressRecord(owner, text string) dns.RR {
	switch address, err := netip.ParseAddr(text); {
	case err != nil:
		return nil
	case address.Is4():
		return &dns.A{Hdr: header(owner, dns.TypeA), A: address.AsSlice()}
	default:
		return &dns.AAAA{Hdr: header(owner, dns.TypeAAAA), AAAA: address.AsSlice()}
	}
}

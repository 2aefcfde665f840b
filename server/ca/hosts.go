package ca

import (
	"crypto/x509"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/twine/twine/api"
)

const maxDNSNameLength = 253

// The last label begins with a letter, so that no name can be taken for an address.
var dnsNamePattern = regexp.MustCompile(
	`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)

// Covers says whether a server's certificate has every name that Sign would give
// it for these hosts. If not, the server has moved or been renamed, and needs another.
func Covers(certificate *x509.Certificate, hosts []string) bool {
	names, addresses := alternativeNames(hosts)

	for _, address := range addresses {
		names = append(names, address.String())
	}
	return !slices.ContainsFunc(names, func(name string) bool { return certificate.VerifyHostname(name) != nil })
}

// alternativeNames leaves out what no client could ask for: the unspecified
// address, and a server's name that is not a DNS name.
func alternativeNames(hosts []string) (names []string, addresses []net.IP) {
	names = []string{api.ServerName}

	for _, host := range hosts {
		if address, err := netip.ParseAddr(host); err == nil {
			ip := net.IP(address.Unmap().AsSlice())
			if !ip.IsUnspecified() && !slices.ContainsFunc(addresses, ip.Equal) {
				addresses = append(addresses, ip)
			}
			continue
		}

		name := strings.ToLower(strings.TrimSuffix(host, "."))
		if len(name) <= maxDNSNameLength && dnsNamePattern.MatchString(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, addresses
}

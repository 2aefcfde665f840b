package network

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
)

// upstreamResolvers is where systemd-resolved lists the servers behind its own, which is on loopback.
const upstreamResolvers = "/run/systemd/resolve/resolv.conf"

// ResolvConf returns a container's /etc/resolv.conf: the chosen file as it is or, with none, what suits of the machine's.
func ResolvConf(chosen string, bridged bool) (string, error) {
	if chosen != "" {
		text, err := os.ReadFile(chosen)
		return string(text), err
	}

	own, _ := os.ReadFile("/etc/resolv.conf")
	if !bridged {
		return string(own), nil
	}
	upstream, _ := os.ReadFile(upstreamResolvers)
	return reachable(string(own), string(upstream)), nil
}

// Through returns a resolv.conf that has only the one server, and searches the domain first.
// Another server beside it would deny Twine's names, and some resolvers take the first answer that comes.
func Through(server netip.Addr, domain, text string) string {
	var search []string
	var options strings.Builder
	for line := range strings.Lines(text) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case fields[0] == "search" || fields[0] == "domain":
			search = fields[1:]
		case fields[0] == "options":
			fmt.Fprintln(&options, strings.Join(fields, " "))
		}
	}
	return fmt.Sprintf("nameserver %s\nsearch %s\n%s", server, strings.Join(append([]string{domain}, search...), " "), options.String())
}

// reachable returns the first of the texts that has a server which the bridge leads to, without its other servers.
func reachable(texts ...string) (kept string) {
	for _, text := range texts {
		var lines strings.Builder
		found := false
		for line := range strings.Lines(text) {
			if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "nameserver" {
				if address, _ := netip.ParseAddr(fields[1]); !address.Is4() || address.IsLoopback() || address.IsUnspecified() {
					continue
				}
				found = true
			}
			lines.WriteString(line)
		}

		if found {
			return lines.String()
		} else if kept == "" {
			kept = lines.String()
		}
	}
	return kept
}

// Hosts returns a container's /etc/hosts: the machine's, after the container's own name.
func Hosts(name string, address netip.Addr) string {
	machine, _ := os.ReadFile("/etc/hosts")
	return fmt.Sprintf("127.0.0.1\tlocalhost\n::1\tlocalhost\n%s\t%s\n%s", address, name, machine)
}

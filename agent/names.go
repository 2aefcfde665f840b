package agent

import (
	"fmt"
	"net/netip"

	"github.com/twine/twine/agent/dns"
	"github.com/twine/twine/structs"
)

// listenDNS takes the agent's DNS port and, on a machine that runs containers, the standard one for them.
func (c *Config) listenDNS(facts *structs.Facts, jobs dns.Catalog) (*dns.Server, error) {
	options := c.DNS
	if facts.Bridge {
		options.Clients = append([]netip.Prefix{c.Containers.Subnet}, options.Clients...)
	}
	server := dns.New(options, c.taskAddress(), jobs)
	if options.Port == 0 {
		return server, nil
	}
	if err := server.Listen(options.Port); err != nil {
		return nil, fmt.Errorf("the DNS port cannot be had; choose another with -dns-port, or 0 for none: %w", err)
	}

	if facts.Runc == "" || c.Containers.ResolvConf != "" {
		return server, nil
	}
	if options.Port != dns.StandardPort {
		if err := server.Listen(dns.StandardPort); err != nil {
			c.Logger.Warn("containers cannot look up .twine names unless the machine's own resolver can, since port 53 is taken", "error", err)
			return server, nil
		}
	}
	c.Containers.resolver = c.taskAddress()
	return server, nil
}

package command

import (
	"fmt"
	"math"
	"net/netip"

	"github.com/twine/twine/structs"
)

// stackOptions are the agent's flags for DNS and volumes.
type stackOptions struct {
	dnsPort     *int
	upstreams   []netip.AddrPort
	dnsClients  []netip.Prefix
	volumeDir   string
	volumeSpace *structs.Bytes
}

func (o *stackOptions) flags() []agentFlag {
	return []agentFlag{
		{"dns-port", agentFlagText, "Answer DNS on this `PORT`, or with 0 on none (default: 7649)",
			storeIn(&o.dnsPort, pointerTo(wholeNumberIn(0, math.MaxUint16)))},
		{"dns-upstream", agentFlagRepeated, "Forward other names to `IP[:PORT]`; may be repeated (default: the machine's servers)",
			o.addUpstream},
		{"dns-allow", agentFlagRepeated, "Answer DNS also for clients in this `CIDR`; may be repeated", o.addDNSClients},
		{"volume-dir", agentFlagPath, "Keep volumes in `DIR`, which must exist (default: in the data dir)", storeIn(&o.volumeDir, parseWholeDir)},
		{"volume-space", agentFlagText, "Offer this `SIZE` to volumes (default: 80% of their file system)",
			storeIn(&o.volumeSpace, pointerTo(structs.ParseBytes))},
	}
}

func (o *stackOptions) addUpstream(text string) error {
	const dnsPort = 53
	upstream, err := netip.ParseAddrPort(text)
	if address, bare := netip.ParseAddr(text); bare == nil {
		upstream, err = netip.AddrPortFrom(address, dnsPort), nil
	}
	if err != nil || upstream.Port() == 0 {
		return fmt.Errorf("%q is not IP or IP:PORT", text)
	}
	o.upstreams = append(o.upstreams, upstream)
	return nil
}

func (o *stackOptions) addDNSClients(text string) error {
	clients, err := netip.ParsePrefix(text)
	if err != nil {
		return fmt.Errorf("%q is not a network such as 10.0.0.0/8", text)
	}
	o.dnsClients = append(o.dnsClients, clients)
	return nil
}

package command

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// addressChoice is an address, or a network in which to find the machine's, or neither.
type addressChoice struct {
	address netip.Addr
	network netip.Prefix
}

func parseAddressChoice(text string) (addressChoice, error) {
	if network, err := netip.ParsePrefix(text); err == nil {
		return addressChoice{network: network}, nil
	}

	address, err := netip.ParseAddr(text)
	if err != nil || address.Zone() != "" || address.IsMulticast() {
		return addressChoice{}, fmt.Errorf("%q is not an IP address such as 10.0.0.5, with no port, "+
			"or a network such as 10.0.0.0/24", text)
	}
	return addressChoice{address: address.Unmap()}, nil
}

func (c addressChoice) given() bool { return c.address.IsValid() || c.network.IsValid() }

// first returns the lowest address that the choice allows.
func (c addressChoice) first() netip.Addr {
	if c.network.IsValid() {
		return c.network.Masked().Addr()
	}
	return c.address
}

// interfaceAddress is an address of a network interface that is up.
type interfaceAddress struct {
	name    string
	address netip.Addr
}

func (a interfaceAddress) String() string { return fmt.Sprintf("%s (%s)", a.address, a.name) }

// localBridges start the names of interfaces that lead only to this machine's own guests.
var localBridges = []string{"docker", "veth", "virbr", "cni", "podman", "lxcbr", "lxdbr"}

func (a interfaceAddress) reachesOthers() bool {
	return a.address.IsGlobalUnicast() &&
		!slices.ContainsFunc(localBridges, func(prefix string) bool { return strings.HasPrefix(a.name, prefix) })
}

func listInterfaceAddresses() ([]interfaceAddress, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("list the network interfaces: %w", err)
	}

	var found []interfaceAddress
	for _, device := range interfaces {
		if device.Flags&net.FlagUp == 0 {
			continue
		}

		addresses, err := device.Addrs()
		if err != nil {
			return nil, fmt.Errorf("list the addresses of %s: %w", device.Name, err)
		}
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				found = append(found, interfaceAddress{name: device.Name, address: prefix.Addr()})
			}
		}
	}
	return found, nil
}

// addressFinder resolves choices against a machine's addresses.
type addressFinder struct {
	list func() ([]interfaceAddress, error)
	// previous settles a choice that has become ambiguous since the last start.
	previous netip.Addr
	// found is the first address that was picked from the machine's.
	found netip.Addr
}

// addresses returns where the member listens, and what it tells others.
func (f *addressFinder) addresses(o *agentOptions) (bind, advertise netip.Addr, err error) {
	if o.dev && !o.bind.given() {
		bind = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	} else if bind, err = f.find("-bind", o.bind); err != nil {
		return bind, bind, err
	}

	if !o.advertise.given() && !bind.IsUnspecified() {
		return bind, bind, nil
	}
	advertise, err = f.find("-advertise", o.advertise)
	return bind, advertise, err
}

func (f *addressFinder) find(flag string, choice addressChoice) (netip.Addr, error) {
	if choice.address.IsValid() {
		return choice.address, nil
	}

	all, err := f.list()
	if err != nil {
		return netip.Addr{}, err
	}

	switch candidates := f.candidates(all, choice.network); {
	case len(candidates) == 1:
		if !f.found.IsValid() {
			f.found = candidates[0].address
		}
		return candidates[0].address, nil
	case len(candidates) > 1:
		return netip.Addr{}, fmt.Errorf("this machine has several addresses: %s; choose one with %s",
			describeAddresses(candidates), flag)
	case choice.network.IsValid():
		return netip.Addr{}, fmt.Errorf("%s: this machine has no address in %s; it has %s",
			flag, choice.network, describeAddresses(all))
	}
	return netip.Addr{}, errors.New("this machine has no address that others can reach; name one with " + flag)
}

// candidates narrows all down to the best addresses in network or, without one, anywhere.
func (f *addressFinder) candidates(all []interfaceAddress, network netip.Prefix) []interfaceAddress {
	var candidates []interfaceAddress
	for _, candidate := range all {
		fits := network.Contains(candidate.address) || (!network.IsValid() && candidate.reachesOthers())
		same := func(other interfaceAddress) bool { return other.address == candidate.address }

		switch {
		case fits && candidate.address == f.previous:
			return []interfaceAddress{candidate}
		case fits && !slices.ContainsFunc(candidates, same):
			candidates = append(candidates, candidate)
		}
	}

	// Most machines have IPv6 addresses beside their IPv4 one, and those come and go.
	if slices.ContainsFunc(candidates, func(a interfaceAddress) bool { return a.address.Is4() }) {
		return slices.DeleteFunc(candidates, func(a interfaceAddress) bool { return a.address.Is6() })
	}
	return candidates
}

func describeAddresses(addresses []interfaceAddress) string {
	const shown = 8
	return cmp.Or(firstOf(namesOf(addresses, interfaceAddress.String), shown, ", "), "none")
}

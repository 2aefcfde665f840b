package profile

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/structs"
)

// nic has keys such as "eth0 mtu", "eth0 gro" and "eth0 rx_ring".
type nic struct{ *machine }

const mtu, rxRing, txRing = "mtu", "rx_ring", "tx_ring"

func (nic) traits() traits { return traits{name: structs.SettingNIC} }

// can lists only interfaces that have hardware or join others, so that those of containers do not set machines apart.
func (n nic) can(_ context.Context, abilities *abilities) {
	var names []string
	if _, err := n.primary(); err == nil {
		names = append(names, structs.PrimaryNIC)
	}
	for _, dir := range n.glob("sys/class/net/*") {
		if n.has(dir+"/device") || n.has(dir+"/bonding") {
			names = append(names, strings.TrimPrefix(dir, "sys/class/net/"))
		}
	}

	var obstacle error
	if names == nil {
		obstacle = errors.New("there is no network interface")
	}
	abilities.note(structs.SettingNIC, obstacle, names...)
}

// primary returns the name of the interface with the machine's address.
func (n nic) primary() (string, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return "", err
	}

	for _, candidate := range interfaces {
		addresses, _ := candidate.Addrs() // One that has just gone has none.
		for _, address := range addresses {
			prefix, _ := netip.ParsePrefix(address.String())
			holds := prefix.Addr() == n.Address || n.Address.IsLoopback() && prefix.Contains(n.Address)
			if holds && (n.isReal() || n.has("sys/class/net/"+candidate.Name)) {
				return candidate.Name, nil
			}
		}
	}
	return "", errors.New("no interface has the machine's address")
}

func (n nic) want(settings *structs.HostSettings) (entries []entry, err error) {
	for _, wanted := range settings.NICs {
		name := wanted.Name
		if name == structs.PrimaryNIC {
			if name, err = n.primary(); err != nil {
				return nil, err
			}
		}

		for _, number := range []struct {
			part  string
			value int
		}{{mtu, wanted.MTU}, {rxRing, wanted.RXRing}, {txRing, wanted.TXRing}} {
			if number.value != 0 {
				entries = append(entries, entry{name + " " + number.part, strconv.Itoa(number.value)})
			}
		}

		// The kernel turns an offload on only after those that it rests on, which come before it in the list.
		for _, offload := range structs.NICOffloads {
			if enabled, set := wanted.Offloads[offload]; set {
				entries = append(entries, entry{name + " " + offload, onOff(enabled)})
			}
		}
	}
	return entries, nil
}

// read asks the kernel by ioctl, because sys shows the interfaces of whichever network namespace mounted it.
func (n nic) read(_ context.Context, key string) (string, error) {
	name, part, _ := strings.Cut(key, " ")
	switch {
	case !n.isReal() && part == mtu:
		return n.readFile("sys/class/net/" + name + "/mtu")
	case !n.isReal():
		return "", errOwnRoot
	}

	value, err := link(name).get(part)
	if slices.Contains(structs.NICOffloads, part) {
		return onOff(value != 0), err
	}
	return fmt.Sprint(value), err
}

func (n nic) apply(_ context.Context, key, text string) error {
	name, part, _ := strings.Cut(key, " ")
	switch {
	case !n.isReal() && part == mtu:
		return n.writeFile("sys/class/net/"+name+"/mtu", text)
	case !n.isReal():
		return errOwnRoot
	case text == on:
		return link(name).set(part, 1)
	case text == off:
		return link(name).set(part, 0)
	}

	value, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return err
	}
	return link(name).set(part, uint32(value))
}

func (n nic) undo(ctx context.Context, key, text string) error { return n.apply(ctx, key, text) }

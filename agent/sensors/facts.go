// Package sensors detects what a machine has and what it draws. It only reads, and must not know
// what runs on the machine or what its operator has chosen.
package sensors

import (
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"

	"github.com/twine/twine/structs"
)

// maxAddresses keeps the facts small on a host with an interface for each container.
const maxAddresses = 16

// Machine is what is detected.
type Machine struct {
	// Total counts only the cores that this process may run on.
	Total    structs.Resources
	Arch     string
	Kernel   string
	CPUModel string
	// Addresses leaves out loopback and link-local ones.
	Addresses []string
	// BootID changes with each boot.
	BootID string
}

// Detect examines the machine.
func Detect() (Machine, error) {
	machine, err := readKernel("/proc")
	if err != nil {
		return Machine{}, err
	}

	// The runtime counts the cores of the affinity mask.
	machine.Total.CPU = structs.CPU(runtime.NumCPU()) * structs.Core
	machine.Arch = runtime.GOARCH

	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return Machine{}, fmt.Errorf("list the machine's addresses: %w", err)
	}
	machine.Addresses = reachable(addresses)
	return machine, nil
}

// Capacity is what the machine offers: its total, less a reserve for the system
// and the agent. The reserve is 5% of each resource, within 0.1 to 1 core and
// 256 MiB to 4 GiB, and never more than half. An override that is not zero is taken as it is.
func (m Machine) Capacity(override structs.Resources) structs.Resources {
	capacity := override
	if capacity.CPU == 0 {
		capacity.CPU = lessReserve(m.Total.CPU, structs.Core/10, structs.Core)
	}
	if capacity.Memory == 0 {
		// Whole MiB read well, and hide the few pages by which the total differs between boots.
		capacity.Memory = lessReserve(m.Total.Memory, 256*structs.MiB, 4*structs.GiB) / structs.MiB * structs.MiB
	}
	return capacity
}

func lessReserve[T ~int64](total, least, most T) T {
	return total - min(max(total/20, least), most, total/2)
}

func reachable(all []net.Addr) []string {
	var addresses []netip.Addr
	for _, address := range all {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			addresses = append(addresses, prefix.Addr())
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	addresses = slices.Compact(addresses)

	var texts []string
	for _, address := range addresses[:min(len(addresses), maxAddresses)] {
		texts = append(texts, address.String())
	}
	return texts
}

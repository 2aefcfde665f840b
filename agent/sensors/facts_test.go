package sensors

import (
	"net"
	"slices"
	"testing"

	"github.com/twine/twine/structs"
)

func TestCapacityKeepsAReserveUnlessOverridden(t *testing.T) {
	type resources = structs.Resources
	const mib, gib = structs.MiB, structs.GiB

	for name, test := range map[string]struct{ total, override, want resources }{
		"tiny":   {total: resources{CPU: 1000, Memory: 256 * mib}, want: resources{CPU: 900, Memory: 128 * mib}},
		"small":  {total: resources{CPU: 2000, Memory: 2*gib + 4096}, want: resources{CPU: 1900, Memory: 1792 * mib}},
		"medium": {total: resources{CPU: 8000, Memory: 20 * gib}, want: resources{CPU: 7600, Memory: 19 * gib}},
		"large":  {total: resources{CPU: 128000, Memory: 512 * gib}, want: resources{CPU: 127000, Memory: 508 * gib}},
		"told": {
			total:    resources{CPU: 2000, Memory: 20 * gib},
			override: resources{CPU: 64000},
			want:     resources{CPU: 64000, Memory: 19 * gib},
		},
	} {
		if got := (Machine{Total: test.total}).Capacity(test.override); got != test.want {
			t.Errorf("%s: capacity = %+v, want %+v", name, got, test.want)
		}
	}
}

func TestOnlyReachableAddressesAreListed(t *testing.T) {
	var all []net.Addr
	for _, text := range []string{"fd00::5/64", "127.0.0.1/8", "fe80::1/64", "10.0.0.5/24", "10.0.0.5/32"} {
		ip, network, err := net.ParseCIDR(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, &net.IPNet{IP: ip, Mask: network.Mask})
	}

	if got, want := reachable(all), []string{"10.0.0.5", "fd00::5"}; !slices.Equal(got, want) {
		t.Errorf("addresses = %v, want %v", got, want)
	}
}

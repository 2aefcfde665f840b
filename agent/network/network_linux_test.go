package network

import (
	"net/netip"
	"testing"
)

func TestASubnetThatAnInterfaceHasIsFound(t *testing.T) {
	for subnet, want := range map[string]string{"127.9.0.0/24": "lo", "224.0.0.0/24": ""} {
		if got := Overlapping(netip.MustParsePrefix(subnet)); got != want {
			t.Errorf("of %s got %q, want %q", subnet, got, want)
		}
	}
}

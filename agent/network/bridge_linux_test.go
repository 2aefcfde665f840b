package network

import (
	"testing"

	"github.com/containernetworking/cni/pkg/version"
)

func TestPluginsOfBefore1AreAskedInAVersionThatTheySpeak(t *testing.T) {
	_, list, _, err := attachment{Bridge: Bridge{Subnet: DefaultSubnet}}.describe(nil, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}

	// These are the versions of the firewall plugin 0.9.1.
	if refusal := new(version.Reconciler).Check(list.CNIVersion, version.PluginSupports("0.4.0")); refusal != nil {
		t.Error(refusal)
	}
}

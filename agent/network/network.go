// Package network gives containers their network: a namespace on a bridge with mapped ports, through the CNI
// plugins, and the files by which they look up names. It knows nothing of runs, and is told how to run a plugin.
package network

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
)

const bridgeName = "twine0"

// DefaultSubnet is where the addresses on the bridge come from.
var DefaultSubnet = netip.MustParsePrefix("172.29.64.0/20")

// pluginDirs are where packages and releases put the plugins.
var pluginDirs = []string{"/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni"}

// Bridge is a task's attachment to the machine's bridge.
type Bridge struct {
	PluginDir string       `json:"plugin_dir"`
	IPTables  string       `json:"iptables"`
	Subnet    netip.Prefix `json:"subnet"`
	// Address is the one of the machine's that the ports are mapped from. Unset, it is all of them.
	Address netip.Addr `json:"address,omitzero"`
	Ports   []Mapping  `json:"ports"`
}

// Mapping leads a TCP and UDP port of the machine to one of the container.
type Mapping struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// FindPlugins returns the directory that has all the plugins, or "". The chosen one, if any, is the only one looked at.
func FindPlugins(chosen string) string {
	dirs := pluginDirs
	if chosen != "" {
		dirs = []string{chosen}
	}

	for _, dir := range dirs {
		missing := func(plugin string) bool {
			_, err := os.Stat(filepath.Join(dir, plugin))
			return err != nil
		}
		if !slices.ContainsFunc([]string{"bridge", "host-local", "firewall", "portmap"}, missing) {
			return dir
		}
	}
	return ""
}

// Overlapping returns an interface other than the bridge whose network shares addresses with the subnet, or "".
func Overlapping(subnet netip.Prefix) string {
	links, _ := net.Interfaces()
	for _, link := range links {
		addresses, _ := link.Addrs()
		for _, address := range addresses {
			if own, err := netip.ParsePrefix(address.String()); err == nil && link.Name != bridgeName && own.Overlaps(subnet) {
				return link.Name
			}
		}
	}
	return ""
}

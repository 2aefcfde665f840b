package network

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"sync"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/types"
	current "github.com/containernetworking/cni/pkg/types/100"
	"golang.org/x/sys/unix"

	"github.com/twine/twine/api/durable"
)

const (
	// addressDir is shared by the agents of a machine, as the bridge is, and is emptied by a reboot.
	addressDir = "/run/twine/addresses"

	namespaceFile = "network.namespace"
	intentFile    = "network.json"
	resultsDir    = "network.results"
)

const (
	intentFormat = 1
	// cniVersion is the newest that the plugins of Ubuntu 22.04 speak, and the oldest that the firewall plugin does.
	cniVersion = "0.4.0"
)

// attachment is saved before a plugin runs, and is all that undoing it needs.
type attachment struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Bridge
}

// Namespace returns the path of the network namespace that Attach made in dir.
func Namespace(dir string) string { return filepath.Join(dir, namespaceFile) }

// Attach makes a network namespace on the bridge, and returns its address. The id is unique on the machine.
// What it has done is kept in dir, and undone by Detach, also after an error or a crash.
func Attach(ctx context.Context, run Runner, dir, id string, bridge Bridge) (netip.Addr, error) {
	intent := attachment{Format: intentFormat, ID: id, Bridge: bridge}
	text, err := json.Marshal(intent)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, intentFile), text, 0o600)
	}
	if err == nil {
		err = makeNamespace(Namespace(dir))
	}
	if err != nil {
		return netip.Addr{}, err
	}

	plugins, list, runtime, err := intent.describe(run, dir)
	if err != nil {
		return netip.Addr{}, err
	}
	answer, err := addFirstAlone(func() (types.Result, error) { return plugins.AddNetworkList(ctx, list, runtime) })
	if err == nil {
		err = admitMapped(ctx, run, bridge.IPTables)
	}
	if err != nil {
		return netip.Addr{}, err
	}
	result, err := current.NewResultFromResult(answer)
	if err != nil || len(result.IPs) == 0 {
		return netip.Addr{}, errors.Join(errors.New("the plugins gave no address"), err)
	}
	return netip.ParseAddr(result.IPs[0].Address.IP.String())
}

// shared is held until an attachment has made the chains that all use. Plugins that make them at once fail, or make rules twice.
var shared struct {
	sync.Mutex
	made bool
}

func addFirstAlone(add func() (types.Result, error)) (types.Result, error) {
	if shared.Lock(); shared.made {
		shared.Unlock()
		return add()
	}
	defer shared.Unlock()

	result, err := add()
	shared.made = err == nil
	return result, err
}

// Detach removes the interface, the firewall rules and the namespace of dir, if it has any.
func Detach(ctx context.Context, run Runner, dir string) error {
	intent, err := durable.ReadJSON[attachment](filepath.Join(dir, intentFile), intentFormat)
	if errors.Is(err, durable.ErrNewer) {
		return err
	} else if err != nil {
		return releaseNamespace(dir) // Nothing is done before the intent is whole, but somebody may have deleted it.
	}

	plugins, list, runtime, err := intent.describe(run, dir)
	if err != nil {
		return err
	}
	// After a reboot the file is no namespace, which the plugins take for an error.
	var kind unix.Statfs_t
	if unix.Statfs(runtime.NetNS, &kind) != nil || kind.Type != unix.NSFS_MAGIC {
		runtime.NetNS = ""
	}
	if err := plugins.DelNetworkList(ctx, list, runtime); err != nil {
		return err
	}

	return errors.Join(releaseNamespace(dir), os.Remove(filepath.Join(dir, intentFile)))
}

func releaseNamespace(dir string) error {
	if err := unix.Unmount(Namespace(dir), unix.MNT_DETACH); err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("let go of the network namespace: %w", err)
	}
	return nil
}

// describe masquerades only what leaves a container, and what the machine sends it from loopback, so clients keep their addresses.
func (a attachment) describe(run Runner, dir string) (*libcni.CNIConfig, *libcni.NetworkConfigList, *libcni.RuntimeConf, error) {
	list, err := libcni.ConfListFromBytes(fmt.Appendf(nil, `{"cniVersion": %q, "name": "twine", "plugins": [
		{"type": "bridge", "bridge": %q, "isGateway": true, "ipMasq": true, "hairpinMode": true, "mtu": %d, "ipam": {
			"type": "host-local", "dataDir": %q, "ranges": [[{"subnet": %q}]], "routes": [{"dst": "0.0.0.0/0"}]}},
		{"type": "firewall", "backend": "iptables"},
		{"type": "portmap", "capabilities": {"portMappings": true}}]}`, cniVersion, bridgeName, defaultRouteMTU(), addressDir, a.Subnet))

	var mappings []map[string]any
	for _, port := range a.Ports {
		for _, protocol := range []string{"tcp", "udp"} {
			mapping := map[string]any{"hostPort": port.From, "containerPort": port.To, "protocol": protocol, "hostIP": "0.0.0.0"}
			if a.Address.IsValid() {
				mapping["hostIP"] = a.Address.String()
			}
			mappings = append(mappings, mapping)
		}
	}

	plugins := libcni.NewCNIConfigWithCacheDir([]string{a.PluginDir}, filepath.Join(dir, resultsDir), &pluginRunner{run: run})
	runtime := &libcni.RuntimeConf{
		ContainerID: a.ID, NetNS: Namespace(dir), IfName: "eth0", CapabilityArgs: map[string]any{"portMappings": mappings},
	}
	return plugins, list, runtime, err
}

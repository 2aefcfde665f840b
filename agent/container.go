package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/agent/image"
	"github.com/twine/twine/agent/network"
	"github.com/twine/twine/agent/program"
	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/structs"
)

const containerScratchDir = "/twine/scratch"

// ContainerOptions are an operator's settings for containers.
type ContainerOptions struct {
	Images image.Options
	// Runc and PluginDir are looked for in the usual places unless they are set.
	Runc, PluginDir string
	Subnet          netip.Prefix
	CDIDirs         []string
	// ResolvConf, if set, is the file that containers get in place of the machine's.
	ResolvConf string

	iptables string
	// resolver is the agent's own address, if it answers DNS for containers.
	resolver netip.Addr
}

// findRuntime fills in the programs that the machine has, and says in the facts what it can do with them.
func (c *Config) findRuntime(ctx context.Context, info supervisor.Info, facts *structs.Facts) {
	options := &c.Containers
	options.Runc, _ = program.Find(cmp.Or(options.Runc, "runc"))
	options.PluginDir = network.FindPlugins(options.PluginDir)
	if options.Runc == "" || !info.Root || info.Cgroups == "" {
		c.Logger.Info("this machine runs no containers, which need runc, root and cgroups")
		return
	}

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, options.Runc, "--version").Output()
	if words := strings.Fields(string(output)); err == nil && len(words) > 2 {
		facts.Runc = words[2]
	} else {
		c.Logger.Warn("this machine runs no containers, since runc does not tell its version", "program", options.Runc, "error", err)
	}
	options.iptables, _ = program.Find("iptables")
	facts.Bridge = facts.Runc != "" && options.PluginDir != "" && options.iptables != "" && c.taskAddress().Is4()

	options.Subnet = cmp.Or(options.Subnet, network.DefaultSubnet)
	if link := network.Overlapping(options.Subnet); facts.Bridge && link != "" {
		c.Logger.Warn("a task with a mapped port would cut this machine off from part of its network; give another -bridge-subnet",
			"subnet", options.Subnet.String(), "interface", link)
	}
}

// addDownloads tells the supervisor where a run's artifacts and images are.
func (l *loop) addDownloads(launch reconcile.Launch, run *supervisor.RunSpec) error {
	for _, artifact := range run.Spec.Artifacts {
		path, found := l.images.FindArtifact(artifact)
		if !found {
			return fmt.Errorf("artifact %s was deleted after its download", artifact.Name)
		}
		if run.Artifacts == nil {
			run.Artifacts = map[string]string{}
		}
		run.Artifacts[artifact.Name] = path
	}
	if run.Spec.Image == "" {
		return nil
	}

	options := l.config.Containers
	if options.Runc == "" {
		return errors.New("the machine no longer has runc")
	}
	run.Containers = &supervisor.Containers{
		Runc: options.Runc, CDIDirs: options.CDIDirs, ResolvConf: options.ResolvConf, Images: map[string]image.Unpacked{},
	}
	if !run.Spec.Bridged() || !options.resolver.IsLoopback() {
		run.Containers.Resolver = options.resolver
	}
	for _, pinned := range run.Spec.Images() {
		var found bool
		if run.Containers.Images[pinned.Name], found = l.images.Find(pinned.Digest); !found {
			return fmt.Errorf("image %s was deleted after its pull", pinned.Name)
		}
	}
	l.contain(launch, run)
	return nil
}

// contain puts into a container's terms what a command on the host gets as it is.
func (l *loop) contain(launch reconcile.Launch, run *supervisor.RunSpec) {
	spec, containers := run.Spec, run.Containers
	spec.StopSignal = cmp.Or(spec.StopSignal, containers.Images[spec.Image].Config.StopSignal)

	if dir := spec.Env["TWINE_SCRATCH_DIR"]; dir != "" {
		containers.Mounts = append(containers.Mounts, structs.Mount{Path: containerScratchDir, Source: dir})
		spec.Env["TWINE_SCRATCH_DIR"] = containerScratchDir
	}

	// A container has only its own GPUs, which CUDA numbers from 0.
	var inner []string
	for i, number := range launch.GPUs {
		spec.Container.Devices = append(slices.Clip(spec.Container.Devices), "nvidia.com/gpu="+strconv.Itoa(number))
		inner = append(inner, strconv.Itoa(i))
	}
	if len(inner) > 0 && !spec.Container.Privileged {
		spec.Env["CUDA_VISIBLE_DEVICES"] = strings.Join(inner, ",")
	}

	if spec.Bridged() {
		options := l.config.Containers
		containers.Bridge = &network.Bridge{PluginDir: options.PluginDir, IPTables: options.iptables, Subnet: options.Subnet}
		// A cluster that keeps to loopback does not open its tasks to the network.
		if address := l.config.taskAddress(); address.IsLoopback() {
			containers.Bridge.Address = address
		}
		for i, port := range spec.Ports[:min(len(spec.Ports), len(launch.Ports))] {
			containers.Bridge.Ports = append(containers.Bridge.Ports, network.Mapping{From: launch.Ports[i], To: cmp.Or(port.To, launch.Ports[i])})
		}
	}
}

package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/twine/twine/agent/container"
	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/agent/driver/cgroup"
	"github.com/twine/twine/agent/network"
	"github.com/twine/twine/structs"
)

// Where a container finds what Twine gives it.
const (
	containerTaskDir = "/twine/task"
	containerAPIDir  = "/twine/api"
)

const (
	// bundlesDir is in a run's directory of containersDir, and has a bundle for each of its processes.
	bundlesDir = "bundles"
	// hostsFile and resolverFile lie beside it, and are mounted in /etc.
	hostsFile    = "hosts"
	resolverFile = "resolv.conf"
	// pluginPatience bounds the making or undoing of a run's network.
	pluginPatience = time.Minute
)

func (r *run) containerDir() string { return absolute(filepath.Join(containersDir, runName(r.key))) }

func (r *run) containerOf(process string) *driver.Container {
	return &driver.Container{Runc: r.record.intent.Containers.Runc, Bundle: filepath.Join(r.containerDir(), bundlesDir, process)}
}

// openTaskDir returns a directory that any user of the task's containers may write to. It lies
// in one that only root can enter, so nobody on the machine can run what they leave there.
func openTaskDir(closed string) (string, error) {
	dir := filepath.Join(closed, "task")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o777)
}

// sharedConfig describes what the run's containers share. It makes nothing, so it also serves a start that is taken over.
func (r *run) sharedConfig(taskDir string) (shared container.Config, err error) {
	given, dir := r.record.intent.Containers, r.containerDir()
	shared = container.Config{
		Options: r.spec.Container, Resources: r.server.host.Limits(r.spec.Resources),
		CDIDirs: given.CDIDirs, CgroupV2: r.server.host.Cgroups == cgroup.V2,
		Env:    map[string]string{},
		Mounts: append([]structs.Mount{{Path: containerTaskDir, Source: taskDir}}, given.Mounts...),
	}
	for _, name := range []string{hostsFile, resolverFile} {
		mount := structs.Mount{Path: "/etc/" + name, Source: filepath.Join(dir, name), ReadOnly: r.spec.Container.ReadOnly}
		shared.Mounts = append(shared.Mounts, mount)
	}
	if r.mountVolumes(&shared); r.private.dir != "" {
		files := structs.Mount{Path: containerFilesDir, Source: filepath.Join(r.private.dir, filesDir), ReadOnly: true}
		shared.Mounts, shared.Links = append(shared.Mounts, files), r.containerLinks()
	}

	if given.Bridge != nil {
		const maxHostname = 63
		suffix := "-" + strconv.Itoa(r.key.Task.Index)
		shared.Hostname = r.key.Task.Job[:min(len(r.key.Task.Job), maxHostname-len(suffix))] + suffix
		shared.NetworkNamespace = network.Namespace(dir)
	} else if shared.Hostname, err = os.Hostname(); err != nil {
		return shared, err
	}
	return shared, r.addIdentity(&shared)
}

// addIdentity mounts the token's file, and this program as the task's CLI.
func (r *run) addIdentity(shared *container.Config) error {
	if r.record.intent.APIConfig == nil {
		return nil
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}

	target := filepath.Join(containerAPIDir, apiConfigFile)
	shared.Env["TWINE_CONFIG"], shared.ExtraPath = target, containerAPIDir
	shared.Mounts = append(shared.Mounts,
		structs.Mount{Path: target, Source: filepath.Join(r.containerDir(), apiConfigFile), ReadOnly: true},
		structs.Mount{Path: filepath.Join(containerAPIDir, "twine"), Source: program, ReadOnly: true})
	return nil
}

// prepareContainers makes what sharedConfig describes and, for a leased run, the PID namespace.
func (r *run) prepareContainers(shared *container.Config) (err error) {
	dir := r.containerDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := r.prepareNetwork(shared.Hostname); err != nil {
		return fmt.Errorf("set up its network: %w", err)
	}
	if config := r.record.intent.APIConfig; config != nil {
		if err := os.WriteFile(filepath.Join(dir, apiConfigFile), config, 0o444); err != nil {
			return fmt.Errorf("write the file for its api_identity: %w", err)
		}
	}

	if r.spec.Lease > 0 && !r.spec.Container.HostPID {
		if shared.PIDNamespace, r.lifeline, err = r.lease.tether.HoldNamespace(r.server.host, dir); err != nil {
			return fmt.Errorf("tie it to its lease: %w", err)
		}
	}
	return nil
}

func (r *run) prepareNetwork(hostname string) error {
	given, dir := r.record.intent.Containers, r.containerDir()
	resolver, err := network.ResolvConf(given.ResolvConf, given.Bridge != nil)
	if err != nil {
		return err
	}
	if given.Resolver.IsValid() {
		resolver = network.Through(given.Resolver, r.key.Task.Entitlement+".twine", resolver)
	}

	address, _ := netip.ParseAddr(cmp.Or(r.spec.Env["TWINE_IP"], "127.0.0.1"))
	if given.Bridge != nil {
		ctx, cancel := context.WithTimeout(context.Background(), pluginPatience)
		defer cancel()
		if address, err = network.Attach(ctx, r.server.host.Tool, dir, r.server.owner+"-"+shortHash(runName(r.key)), *given.Bridge); err != nil {
			return err
		}
	}

	return errors.Join(
		os.WriteFile(filepath.Join(dir, hostsFile), []byte(network.Hosts(hostname, address)), 0o644),
		os.WriteFile(filepath.Join(dir, resolverFile), []byte(resolver), 0o644))
}

// bundle makes the container of a process that has been settled.
func (r *run) bundle(config container.Config, process structs.Process) (command driver.Command, err error) {
	if config.Cgroup, err = r.sandbox.CgroupFor(process.Name); err != nil {
		return command, err
	}
	config.Image = r.record.intent.Containers.Images[cmp.Or(process.Image, r.spec.Image)]
	config.Command, config.Args, config.WorkDir = process.Command, process.Args, process.WorkDir
	if config.User = process.User; process.Image == "" {
		config.User = cmp.Or(process.User, r.spec.User)
	}

	maps.Copy(process.Env, config.Env)
	config.Env = process.Env

	if r.private.dir != "" {
		config.SpecFile = filepath.Join(r.private.dir, process.Name+".config.json")
	}
	if process.Name == structs.MainProcess || (process.Image == "" && process.User == "") {
		config.AsUser = r.giveVolumes
	}

	command.Container = r.containerOf(process.Name)
	return command, container.Create(command.Container.Bundle, config)
}

// releaseContainers is for a run that has no process left. What it cannot undo is left to the next supervisor.
func (r *run) releaseContainers() {
	if r.lifeline != nil {
		_ = r.lifeline.Close()
	}
	if r.spec.Image != "" {
		r.server.removeContainers(runName(r.key))
	}
}

func (s *server) removeContainers(name string) {
	ctx, cancel := context.WithTimeout(context.Background(), pluginPatience)
	defer cancel()

	dir := absolute(filepath.Join(containersDir, name))
	err := network.Detach(ctx, s.host.Tool, dir)
	if err != nil {
		err = network.Detach(ctx, s.host.Tool, dir) // A plugin can lose a race with another for the firewall.
	}
	bundles, _ := os.ReadDir(filepath.Join(dir, bundlesDir))
	for _, bundle := range bundles {
		err = errors.Join(err, container.Unmount(filepath.Join(dir, bundlesDir, bundle.Name())))
	}

	if err == nil {
		err = os.RemoveAll(dir)
	}
	if err != nil {
		s.logger.Error("cannot clean up after a run's containers", "run", name, "error", err)
	}
}

func (s *server) removeContainersExcept(live map[string]bool) {
	entries, _ := os.ReadDir(containersDir)
	for _, entry := range entries {
		if !live[entry.Name()] {
			s.removeContainers(entry.Name())
		}
	}
}

package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/agent/health"
	"github.com/twine/twine/agent/image"
	"github.com/twine/twine/agent/profile"
	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/scrape"
	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/agent/stream"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/agent/vault"
	"github.com/twine/twine/agent/volume"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/gossip"
	"github.com/twine/twine/structs"
)

// shutdownWait bounds the wait for a supervisor that has been told to exit.
const shutdownWait = 15 * time.Second

// Run is an agent until ctx ends, and then returns nil. Unless the agent is
// ephemeral its tasks go on. The caller keeps other agents out of the data dir.
func Run(ctx context.Context, config Config) error {
	if err := config.prepare(); err != nil {
		return err
	}
	machine, err := sensors.Detect()
	if err != nil {
		return err
	}
	stored, err := loadState(config.DataDir, config.Logger)
	if err != nil {
		return err
	}

	client, err := supervisor.Connect(ctx, supervisor.Config{
		Dir: config.supervisorDir(), Command: config.SupervisorCommand, Ephemeral: config.Ephemeral,
		Logger: config.Logger.Named("supervisor"),
	})
	if err == nil {
		err = runWith(ctx, config, machine, stored, client)
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // What a stop cuts short is no failure.
	}
	return err
}

// prepare fills in the defaults, and finds what is wrong before anything starts.
func (c *Config) prepare() error {
	c.Advertise = cmp.Or(c.Advertise, c.Bind)
	if c.Logger == nil {
		c.Logger = hclog.NewNullLogger()
	}

	if !c.Bind.IsValid() || c.Advertise.IsUnspecified() {
		return structs.Errorf(structs.CodeInvalid, "an agent needs an address of its own: give one with -bind or -advertise")
	}
	if err := structs.ValidateMemberName("machine", c.Name); err != nil {
		return err
	}

	if c.Enroll != nil {
		c.Join = append(slices.Clone(c.Join), c.taskAddress().String())
	} else if err := gossip.CheckPort(c.Bind); err != nil {
		return err
	}

	if err := os.MkdirAll(c.DataDir, 0o711); err != nil {
		return fmt.Errorf("make the agent's directory: %w", err)
	}
	// The mode must not depend on the umask.
	if err := os.Chmod(c.DataDir, 0o711); err != nil {
		return fmt.Errorf("make the agent's directory: %w", err)
	}
	return nil
}

func (c *Config) supervisorDir() string { return filepath.Join(c.DataDir, "supervisor") }

func (c *Config) memoryLink() string { return filepath.Join(c.DataDir, "memory") }

// taskAddress is where tasks listen, so it must be the machine's own. Behind a NAT, Advertise is not.
func (c *Config) taskAddress() netip.Addr {
	if c.Bind.IsUnspecified() {
		return c.Advertise
	}
	return c.Bind
}

func runWith(ctx context.Context, config Config, machine sensors.Machine, stored *reconcile.Stored,
	client *supervisor.Client,
) error {
	first := <-client.Updates()
	shutDown := config.Ephemeral
	var host *profile.Switcher
	defer func() {
		if release(client, shutDown, config.Logger); config.Ephemeral && host != nil {
			host.GiveBack(context.WithoutCancel(ctx))
			removeOutside(config)
		}
	}()

	facts := factsOf(config, machine, client.Info())
	facts.VolumeSpace = volume.Open(config.Volumes, config.DataDir).Space()
	devices := findGPUs(ctx, config, sensors.DetectGPUs)
	devices.describe(&facts)
	config.findRuntime(ctx, client.Info(), &facts)

	host, err := openHost(ctx, config, machine, client.Info(), &facts)
	if err != nil {
		return err
	}

	credentials, err := enroll(ctx, config, facts)
	if err != nil {
		// An agent that could not join leaves no idle supervisor behind.
		shutDown = shutDown || stored == nil && len(first.Runs) == 0
		return err
	}

	id := credentials.Identity().ID
	// A set that was confirmed for another address is trusted no more than one from before a reboot.
	boot := machine.BootID + "@" + config.Advertise.String()
	core := reconcile.New(reconcile.Config{
		Machine: id, BootID: boot, Capacity: facts.Capacity, ExclusiveCores: facts.ExclusiveCores, Host: host.Host(),
	}, stored)
	loop := newLoop(config, core, client)
	monitor := health.New(config.Health, config.DataDir, config.Logger)
	loop.gpus, loop.boot, loop.host = devices, boot, host

	names, err := loop.config.listenDNS(&facts, loop.catalog)
	if err != nil {
		return err
	}
	defer names.Close()

	loop.images, err = image.Open(filepath.Join(config.DataDir, "images"), config.Containers.Images, loop.neededDownloads, config.Logger)
	if err != nil {
		return err
	}

	governor := newGovernor(config, id, &facts, loop.load)
	scraper := scrape.New(config.taskAddress())
	loop.stream, err = stream.New(stream.Config{
		Dir: config.DataDir, Credentials: credentials,
		Bind: config.Bind, Advertise: config.Advertise, Join: config.Join,
		Hello:  peer.Hello{Machine: id, Name: config.Name, Address: config.Advertise.String(), Facts: facts},
		Gossip: config.Enroll == nil, Goodbye: !config.Ephemeral, Monitor: monitor, Catalog: loop.catalog, Power: governor,
		ServeSession: newSessions(client, config.Logger).serve, Measure: measureWith(client), Recovery: loop, HearScrapes: scraper.Hear,
		Handler: loop, ServeLogs: loop.serveLogs, Exec: execIn(client), ServeImages: loop.serveImages, Logger: config.Logger,
	})
	if err != nil {
		return err
	}

	warnOfLimits(client.Info(), config.Logger)
	config.Logger.Info("the agent has started", "machine", config.Name, "address", config.Advertise,
		"cpu", facts.Capacity.CPU.String(), "memory", facts.Capacity.Memory.String(), "gpus", len(facts.GPUs))

	loop.stream.SetHost(core.HostStatus())

	// The governor must not take a machine whose runs it has yet to hear of for an idle one.
	loop.load.hear(first)

	var parts sync.WaitGroup
	parts.Go(func() { governor.Run(ctx, loop.stream.SendPower) })
	parts.Go(func() { loop.reportUsage(ctx, id, scraper) })
	parts.Go(func() { host.Run(ctx, loop) })
	parts.Go(func() { loop.stream.Run(ctx) })
	parts.Go(func() { loop.run(ctx, first) })
	parts.Go(func() { loop.keepGuard(ctx) })
	parts.Go(func() { monitor.Run(ctx) })
	parts.Go(func() { loop.images.Run(ctx) })
	parts.Go(func() { loop.volumes.Run(ctx, loop.stream.SendVolumes, config.Logger) })
	parts.Go(func() { loop.catalog.Run(ctx, config.Logger) })
	parts.Go(func() { names.Run(ctx) })
	parts.Wait()
	return nil
}

func enroll(ctx context.Context, config Config, facts structs.Facts) (*peer.Credentials, error) {
	if err := facts.Validate(); err != nil {
		return nil, fmt.Errorf("this machine cannot join: %w", err)
	}

	return peer.Enroll(ctx, peer.EnrollConfig{
		Dir: config.DataDir, Role: peer.RoleMachine, Hosts: config.Join, Source: config.Bind,
		Token: config.Token, Local: config.Enroll, Logger: config.Logger,
		Request: peer.JoinRequest{
			Name: config.Name, Address: config.Advertise.String(), Facts: facts, Version: config.Version,
		},
	})
}

// removeOutside removes what the agent keeps outside its directory.
func removeOutside(config Config) {
	if err := errors.Join(vault.Remove(config.memoryLink()), volume.Open(config.Volumes, config.DataDir).RemoveTemporary()); err != nil {
		config.Logger.Warn("secrets or volumes are left behind", "error", err)
	}
}

func release(client *supervisor.Client, shutDown bool, logger hclog.Logger) {
	if !shutDown {
		client.Close()
		return
	}

	ctx, cancel := context.WithTimeout(context.Background(), shutdownWait)
	defer cancel()
	if err := client.Shutdown(ctx); err != nil {
		logger.Warn("the supervisor is still stopping tasks, and will exit when they are gone", "error", err)
	}
}

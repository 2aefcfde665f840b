package agent

import (
	"context"
	"path/filepath"
	"sync"

	"github.com/twine/twine/agent/catalog"
	"github.com/twine/twine/agent/health"
	"github.com/twine/twine/agent/image"
	"github.com/twine/twine/agent/power"
	"github.com/twine/twine/agent/scrape"
	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/agent/stream"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/agent/vault"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// openStores reads what an earlier agent has left, and fails if that was of a newer release.
func (l *loop) openStores() (err error) {
	config := &l.config
	if l.secrets, err = vault.Open(config.memoryLink()); err != nil {
		return err
	}
	if l.catalog, err = catalog.Open(config.DataDir, config.Logger); err != nil {
		return err
	}
	if err := l.volumes.CheckFormat(); err != nil {
		return err
	}
	l.images, err = image.Open(filepath.Join(config.DataDir, "images"), config.Containers.Images, l.neededDownloads, config.Logger)
	return err
}

// survey finds out what the machine has, and what it can do.
func (l *loop) survey(ctx context.Context, machine sensors.Machine) (facts structs.Facts, err error) {
	info := l.supervisor.Info()
	facts = factsOf(l.config, machine, info)
	facts.VolumeSpace = l.volumes.Space()

	if l.gpus, err = findGPUs(ctx, l.config, sensors.DetectGPUs); err != nil {
		return facts, err
	}
	l.gpus.describe(&facts)
	l.config.findRuntime(ctx, info, &facts)

	err = l.openHost(ctx, machine, &facts)
	return facts, err
}

// serve runs the parts of a machine that has joined, until ctx ends.
func (l *loop) serve(ctx context.Context, credentials *peer.Credentials, facts structs.Facts, first supervisor.Update) error {
	config, id := &l.config, credentials.Identity().ID
	monitor, scraper := health.New(config.Health, config.DataDir, config.Logger), scrape.New(config.taskAddress())

	names, err := config.listenDNS(&facts, l.catalog)
	if err != nil {
		return err
	}
	defer names.Close()

	governor, err := power.Open(power.Config{
		Dir: config.DataDir, Root: config.Host.Root, Ephemeral: config.Ephemeral,
		Machine: id, Facts: facts, Load: l.load, Logger: config.Logger,
	})
	if err != nil {
		return err
	}

	l.stream, err = stream.New(stream.Config{
		Dir: config.DataDir, Credentials: credentials, Logger: config.Logger,
		Bind: config.Bind, Advertise: config.Advertise, Join: config.Join,
		Hello:  peer.Hello{Machine: id, Name: config.Name, Address: config.Advertise.String(), Facts: facts},
		Gossip: config.Enroll == nil, Goodbye: !config.Ephemeral,
		Handler: l, Recovery: l, Monitor: monitor, Catalog: l.catalog, Power: governor, HearScrapes: scraper.Hear,
		ServeLogs: l.serveLogs, ServeImages: l.serveImages, ServeSession: newSessions(l.supervisor, config.Logger).serve,
		Exec: execIn(l.supervisor), Measure: measureWith(l.supervisor),
	})
	if err != nil {
		return err
	}

	warnOfLimits(l.supervisor.Info(), config.Logger)
	config.Logger.Info("the agent has started", "machine", config.Name, "address", config.Advertise,
		"cpu", facts.Capacity.CPU.String(), "memory", facts.Capacity.Memory.String(), "gpus", len(facts.GPUs))

	l.stream.SetHost(l.core.HostStatus())
	// The governor must not take a machine whose runs it has yet to hear of for an idle one.
	l.load.hear(first)

	var parts sync.WaitGroup
	parts.Go(func() { governor.Run(ctx, l.stream.SendPower) })
	parts.Go(func() { l.reportUsage(ctx, id, scraper) })
	parts.Go(func() { l.host.Run(ctx, l) })
	parts.Go(func() { l.stream.Run(ctx) })
	parts.Go(func() { l.run(ctx, first) })
	parts.Go(func() { l.keepGuard(ctx) })
	parts.Go(func() { monitor.Run(ctx) })
	parts.Go(func() { l.images.Run(ctx) })
	parts.Go(func() { l.volumes.Run(ctx, l.stream.SendVolumes, config.Logger) })
	parts.Go(func() { l.catalog.Run(ctx, config.Logger) })
	parts.Go(func() { names.Run(ctx) })
	parts.Wait()
	return nil
}

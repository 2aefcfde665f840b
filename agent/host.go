package agent

import (
	"context"

	"github.com/twine/twine/agent/profile"
	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/structs"
)

// openHost takes charge of the machine's host settings, and adds to the facts what it can change.
func (l *loop) openHost(ctx context.Context, machine sensors.Machine, facts *structs.Facts) (err error) {
	config := &l.config
	l.host, err = profile.Open(profile.Config{
		Options: config.Host, Dir: config.DataDir, Ephemeral: config.Ephemeral, MayErase: l.volumes.CheckNone,
		Address: config.taskAddress(), Capacity: facts.Capacity, Kernel: machine.Kernel, BootID: machine.BootID,
		CgroupTree: l.supervisor.Info().CgroupTree, Logger: config.Logger,
	})
	if err != nil {
		return err
	}

	if facts.Host = l.host.Abilities(ctx); facts.Host.Refusal != "" {
		config.Logger.Info("no host profile can change this machine", "reason", facts.Host.Refusal)
	}
	return nil
}

// steerHost passes on a step's switch, and what heartbeats are now to say.
func (l *loop) steerHost(effects reconcile.Effects) {
	l.mutex.Lock()
	status := l.core.HostStatus()
	l.mutex.Unlock()

	l.stream.SetHost(status)
	if effects.Switch != nil {
		l.host.Ask(*effects.Switch)
	}
}

// offerScratch tells a task of the machine's owner where the scratch file system is, if there is one.
func (l *loop) offerScratch(ctx context.Context, launch reconcile.Launch, spec *structs.TaskSpec) error {
	if launch.Fleet {
		return nil
	}

	dir, err := l.host.ScratchDir(ctx, launch.Grant.Epoch)
	if dir != "" {
		spec.Env["TWINE_SCRATCH_DIR"] = dir
	}
	return err
}

// The loop is the switcher's Listener.

func (l *loop) HostChanged(host reconcile.Host)        { l.post(reconcile.HostChanged{Host: host}) }
func (l *loop) AbleTo(abilities structs.HostAbilities) { l.stream.SetAbilities(abilities) }
func (l *loop) AwaitFarewell(ctx context.Context)      { l.stream.AwaitFarewell(ctx) }

package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/agent/vault"
	"github.com/twine/twine/api/peer"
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
		Dir: config.supervisorDir(), Ephemeral: config.Ephemeral,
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

func runWith(ctx context.Context, config Config, machine sensors.Machine, stored *reconcile.Stored, client *supervisor.Client) error {
	first := <-client.Updates()
	shutDown := config.Ephemeral
	l := newLoop(config, client)
	defer func() {
		if release(client, shutDown, config.Logger); config.Ephemeral && l.host != nil {
			l.host.GiveBack(context.WithoutCancel(ctx))
			l.removeOutside()
		}
	}()

	if err := l.openStores(); err != nil {
		return err
	}
	facts, err := l.survey(ctx, machine)
	if err != nil {
		return err
	}

	credentials, err := enroll(ctx, config, facts)
	if err != nil {
		// An agent that could not join leaves no idle supervisor behind.
		shutDown = shutDown || stored == nil && len(first.Runs) == 0
		return err
	}

	// A set that was confirmed for another address is trusted no more than one from before a reboot.
	l.boot = machine.BootID + "@" + config.Advertise.String()
	l.core = reconcile.New(reconcile.Config{
		Machine: credentials.Identity().ID, BootID: l.boot, Capacity: facts.Capacity, ExclusiveCores: facts.ExclusiveCores, Host: l.host.Host(),
	}, stored)
	return l.serve(ctx, credentials, facts, first)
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
func (l *loop) removeOutside() {
	if err := errors.Join(vault.Remove(l.config.memoryLink()), l.volumes.RemoveTemporary()); err != nil {
		l.config.Logger.Warn("secrets or volumes are left behind", "error", err)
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

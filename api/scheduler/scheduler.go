// Package scheduler runs an application scheduler: a program that chooses machines for the tasks of the jobs that name it.
//
// It registers the program as the one active instance, keeps a live copy of all that its token may see, and commits
// its decisions, so that a scheduler is one function of a Round. It holds no policy, and the cluster checks each decision again.
package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const (
	// standbyPause is how often an instance that is not active looks whether it can be.
	standbyPause = time.Second
	// resignTimeout bounds how long Run outlasts its context.
	resignTimeout = 2 * time.Second
)

// Config says which scheduler a program is.
type Config struct {
	// Name is the one that jobs give in their scheduler block. Entitlement is theirs, and "default" if it is empty.
	Entitlement, Name string
	// Instance tells this process from others of the scheduler. It is the host's name and the process id if it is empty.
	Instance string
	// Lease is how long the cluster waits for an instance that has gone silent. It is 15 s if it is zero.
	Lease time.Duration
	// Logger is slog.Default if it is nil.
	Logger *slog.Logger
}

// Decide looks at the state, and places the tasks that it can. It is called after each change, and at least once a second,
// never twice at once. The Round is good only until it returns, and ctx ends when the instance is no longer the active one.
//
// Run goes on after an error that a commit has returned for a lost registration or a cluster that is away. Any other ends it.
type Decide func(ctx context.Context, round *Round) error

// Run is the scheduler until ctx ends, and then resigns and returns nil. While another instance is active, it stands by.
// The client's token needs the role deployer in the entitlement.
func Run(ctx context.Context, client *api.Client, config Config, decide Decide) error {
	id := structs.SchedulerID{Entitlement: cmp.Or(config.Entitlement, structs.DefaultEntitlement), Name: config.Name}
	request := structs.RegisterSchedulerRequest{Instance: cmp.Or(config.Instance, processName()), Lease: structs.Duration(config.Lease)}
	logger := cmp.Or(config.Logger, slog.Default()).With("scheduler", id.String())
	if err := structs.ValidateSchedulerName(id.Name); err != nil {
		return err
	}

	for {
		registration, err := register(ctx, client, id, request)
		if err == nil {
			logger.Info("this instance is active", "fence", registration.Fence)
			err = (&session{client: client, id: id, Registration: registration, logger: logger}).run(ctx, decide)
		}

		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // The end of ctx is how a scheduler is told to stop.
		case errors.Is(err, errStandby):
		case structs.CodeOf(err) == structs.CodeConflict || isPassing(err):
			logger.Warn("this instance is not active", "error", err)
		default:
			return err
		}
		sleep(ctx, standbyPause)
	}
}

var errStandby = errors.New("another instance is active")

// register looks before it writes, so that an instance which stands by costs the cluster's log nothing.
func register(
	ctx context.Context, client *api.Client, id structs.SchedulerID, request structs.RegisterSchedulerRequest,
) (structs.Registration, error) {
	known, err := client.AllSchedulers(ctx, id.Entitlement)
	if err != nil {
		return structs.Registration{}, err
	}
	if slices.ContainsFunc(known, func(s structs.SchedulerStatus) bool { return s.SchedulerID == id && s.Active }) {
		return structs.Registration{}, errStandby
	}
	return client.RegisterScheduler(ctx, id, request, api.WriteOptions{})
}

func processName() string {
	host, err := os.Hostname()
	if err != nil || structs.ValidateMemberName("host", host) != nil {
		host = "process"
	}
	return fmt.Sprintf("%.200s-%d", host, os.Getpid())
}

// isPassing reports whether the same call may succeed later.
func isPassing(err error) bool {
	code := structs.CodeOf(err)
	return code == structs.CodeUnavailable || code == structs.CodeRateLimited
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

package supervisor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/structs"
)

// Config says which supervisor to reach, and how to start it.
type Config struct {
	// Dir belongs to the supervisor alone, such as DATA_DIR/supervisor. It is made if need be.
	Dir string
	// Command, with Dir as one more argument, starts a process that calls Main.
	// Empty means this executable with the argument "supervisor".
	Command []string
	// Ephemeral makes the supervisor shut down when this client closes or its process dies.
	// In its shutdown, asked for or not, a run gets at most 3 seconds to stop.
	Ephemeral bool
	Logger    hclog.Logger
}

// Client is the agent's link to its supervisor. It is safe for concurrent use.
//
// If the supervisor dies, the client starts another at once. Calls wait for that,
// and all but Exec are then repeated, until their context ends. Refusals are
// structs.Errors.
type Client struct {
	config  Config
	updates *updateQueue
	cancel  context.CancelFunc
	done    chan struct{}

	mu      sync.Mutex
	session *session
}

// Connect reaches the supervisor of config.Dir, and starts one if there is none.
// ctx bounds only this first connection: the client lives until Close or Shutdown.
func Connect(ctx context.Context, config Config) (*Client, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}

	updates := newUpdateQueue()
	first, err := openSession(ctx, config, updates)
	if err != nil {
		return nil, err
	}

	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	client := &Client{config: config, updates: updates, cancel: cancel, done: make(chan struct{}), session: first}
	go updates.deliver(life)
	go client.stayConnected(life, first)
	return client, nil
}

func (c Config) withDefaults() (Config, error) {
	if c.Dir == "" {
		return c, structs.Errorf(structs.CodeInvalid, "the supervisor needs a directory")
	}
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return c, fmt.Errorf("find the supervisor's directory: %w", err)
	}
	c.Dir = dir

	if len(c.Command) == 0 {
		executable, err := os.Executable()
		if err != nil {
			return c, fmt.Errorf("find this program, to start it as the supervisor: %w", err)
		}
		c.Command = []string{executable, "supervisor"}
	}
	if c.Logger == nil {
		c.Logger = hclog.NewNullLogger()
	}
	return c, nil
}

// Updates carries the states of runs. The first Update is Whole and is ready when
// Connect returns. An Update may arrive after the call that caused it has returned.
// Not reading blocks nothing. The channel is closed by Close and Shutdown.
func (c *Client) Updates() <-chan Update { return c.updates.out }

// Info describes the supervisor as of the newest connection.
func (c *Client) Info() Info { return c.current().info }

// Start returns once the run is known. The rest comes as Updates: a failure to
// start is a run that ends as ExitStartFailed. Start does nothing if the run is
// already known, in any phase.
func (c *Client) Start(ctx context.Context, spec RunSpec) error {
	return c.repeat(ctx, request{Start: &spec})
}

// Stop returns once the stop is stored. The run gets its stop signal, and after
// its stop timeout SIGKILL. Its Exit has this cause and, unless it is empty, this
// message. Only the first Stop counts, and none once the main process has gone.
// An unknown run is CodeNotFound.
func (c *Client) Stop(ctx context.Context, key Key, cause structs.ExitCause, message string) error {
	return c.repeat(ctx, request{Stop: &stopRequest{Key: key, Cause: cause, Message: message}})
}

// Extend lets a run with a lease go on until a time on the BootClock. It does nothing once the lease has run out.
func (c *Client) Extend(ctx context.Context, key Key, until time.Duration) error {
	return c.repeat(ctx, request{Extend: &extendRequest{Key: key, Until: until}})
}

// Forget removes the record of a run, but not its logs or its directory. An
// unknown run is no error, and one that has not ended is CodeConflict.
func (c *Client) Forget(ctx context.Context, key Key) error {
	return c.repeat(ctx, request{Forget: &key})
}

// RemovePlacement deletes a placement's directory, and then forgets all its runs.
// It is CodeConflict while one of them has not ended.
func (c *Client) RemovePlacement(ctx context.Context, task structs.TaskID, placement uint64) error {
	return c.repeat(ctx, request{RemovePlacement: &Key{Task: task, Run: structs.RunID{Placement: placement}}})
}

// Shutdown stops every run, each within its stop timeout, and removes their
// records, cgroups and directories. It waits for the supervisor to exit, and
// closes the client. If ctx ends first, the supervisor goes on by itself.
func (c *Client) Shutdown(ctx context.Context) error {
	defer c.Close()

	err := c.repeat(ctx, request{Shutdown: true})
	if c.current().finished.Load() {
		select {
		case <-c.done:
		case <-ctx.Done():
		}
	}
	return err
}

// Close drops the connection. Runs go on, unless the client is Ephemeral.
func (c *Client) Close() {
	c.cancel()
	<-c.done
}

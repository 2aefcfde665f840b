//go:build chaos

package chaos

import (
	"context"
	"maps"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const (
	writers, readers = 6, 6
	// callsOnOneServer is how long a client stays with a server. Else all would gather on those that are well.
	callsOnOneServer = 8
)

// clients use the cluster through the public Go client, and keep what they are told.
type clients struct {
	t       *testing.T
	servers []*harness.Member
	dial    func(first *harness.Member) (*api.Client, error)
	history *History
	// registers are written all the time, and services and leased whenever a rollout is due.
	registers, services, leased []register

	lastValue, staleReads, failedReads, migrations atomic.Int64

	mutex   sync.Mutex
	healthy map[Run]bool
	// leaders are as last seen, by group, and homes the entitlements' shards.
	leaders, homes map[string]string
}

func (c *clients) write(ctx context.Context, id int, client *api.Client, r register) error {
	value := strconv.FormatInt(c.lastValue.Add(1), 10)
	recorded := value
	if r.secret {
		recorded = ""
	}

	acknowledge := c.history.Write(id, r.Register, recorded)
	version, err := r.write(ctx, client, value)
	if err == nil {
		acknowledge(version)
	}
	c.checkExcusable(ctx, "a write of "+r.Name, err)
	return err
}

// read leaves an answer that is marked as stale out of the history, since that promises nothing.
func (c *clients) read(ctx context.Context, id int, client *api.Client, r register) error {
	answer := c.history.Read(id, r.Register)
	state, meta, err := r.read(ctx, client)

	switch {
	case meta.Stale:
		c.staleReads.Add(1)
		return structs.Errorf(structs.CodeUnavailable, "the answer is stale")
	case err == nil, structs.CodeOf(err) == structs.CodeNotFound:
		answer(state)
	default:
		c.failedReads.Add(1)
		c.checkExcusable(ctx, "a read of "+r.Name, err)
	}
	return err
}

// checkExcusable fails the run for an error that would tell a user not to try again.
func (c *clients) checkExcusable(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil && structs.CodeOf(err) != structs.CodeUnavailable {
		c.t.Errorf("%s was refused as %s: %v", what, structs.CodeOf(err), err)
	}
}

func (c *clients) notice(status structs.JobStatus) {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	for _, task := range status.Tasks {
		if task.Healthy {
			c.healthy[Run{status.Entitlement + "/" + status.Name, task.Index, task.FencingNumber}] = true
		}
	}
}

func (c *clients) seenHealthy() map[Run]bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return maps.Clone(c.healthy)
}

func (c *clients) leaderOf(group string) string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.leaders[group]
}

// survey keeps track of the leaders, for the faults that aim at them, and counts the migrations that complete.
func (c *clients) survey(ctx context.Context, client *api.Client) {
	servers, _, _ := client.Servers(ctx, api.ReadOptions{})
	shards, meta, _ := client.Shards(ctx, api.ReadOptions{})

	c.mutex.Lock()
	defer c.mutex.Unlock()

	for _, server := range servers {
		if server.Leader {
			c.leaders[rootGroup] = server.Name
		}
	}
	for _, shard := range shards {
		c.leaders[shard.Name] = shard.Leader
		for _, name := range shard.Entitlements {
			if home := c.homes[name]; !meta.Stale && home != shard.Name {
				if c.homes[name] = shard.Name; home != "" {
					c.migrations.Add(1)
				}
			}
		}
	}
}

// call is one turn of a client.
type call func(ctx context.Context, id int, client *api.Client, random *rand.Rand)

func oneOf[V any](random *rand.Rand, choices []V) V { return choices[random.IntN(len(choices))] }

// start sets all clients to work until stop is called.
func (c *clients) start(seed uint64, mayMigrate func() bool) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup

	id := 0
	launch := func(count int, pause time.Duration, turn call) {
		for range count {
			id++
			own := id
			running.Go(func() { c.loop(ctx, own, rand.New(rand.NewPCG(seed, uint64(own))), pause, turn) })
		}
	}
	writing := func(registers []register) call {
		return func(ctx context.Context, id int, client *api.Client, random *rand.Rand) {
			_ = c.write(ctx, id, client, oneOf(random, registers))
		}
	}
	reading := func(registers []register) call {
		return func(ctx context.Context, id int, client *api.Client, random *rand.Rand) {
			_ = c.read(ctx, id, client, oneOf(random, registers))
		}
	}

	launch(writers, 200*time.Millisecond, writing(c.registers))
	launch(readers, 200*time.Millisecond, reading(c.registers))
	launch(1, 4*time.Second, writing(c.services))
	launch(2, 400*time.Millisecond, reading(c.services))
	launch(1, 20*time.Second, writing(c.leased))
	launch(1, time.Second, func(ctx context.Context, _ int, client *api.Client, _ *rand.Rand) { c.survey(ctx, client) })
	launch(1, 2*time.Second, func(ctx context.Context, _ int, client *api.Client, random *rand.Rand) {
		if mayMigrate() {
			// It is refused while another is under way, or a shard is down.
			_, _ = client.MigrateEntitlement(ctx, oneOf(random, entitlements),
				structs.MigrateEntitlementRequest{Shard: oneOf(random, shards)}, api.WriteOptions{})
		}
	})

	return sync.OnceFunc(func() {
		cancel()
		running.Wait()
	})
}

// loop gives some calls the time to outlast an election, and abandons others while they are under way.
func (c *clients) loop(ctx context.Context, id int, random *rand.Rand, pause time.Duration, turn call) {
	for ctx.Err() == nil {
		client, err := c.dial(oneOf(random, c.servers))
		if err != nil {
			c.t.Error(err)
			return
		}

		for i := 0; i < callsOnOneServer && ctx.Err() == nil; i++ {
			limited, cancel := context.WithTimeout(ctx, oneOf(random, []time.Duration{300 * time.Millisecond, 2 * time.Second, 8 * time.Second}))
			turn(limited, id, client, random)
			cancel()

			select {
			case <-time.After(between(random, 0, 2*pause)):
			case <-ctx.Done():
			}
		}
		client.Close()
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

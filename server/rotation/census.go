package rotation

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// maxKeyDependents bounds the names in a key's Dependents.
const maxKeyDependents = 20

const (
	reportMethod  = peer.Method[struct{}, report]("rotation.report")
	reportTimeout = 2 * time.Second
)

// report is what one server says of its own keys, and of those of the agents whose streams it holds.
type report struct {
	Version    uint64   `codec:"version"`
	SecretKeys []string `codec:"secret_keys"`
	// Machines has their ids by the version of their keys.
	Machines map[uint64][]string `codec:"machines"`
}

// census is who holds which keys. A member that is not in it is away.
type census struct {
	servers  map[string]report
	machines map[string]uint64
	// asked counts the servers, those that are away too.
	asked int
}

func (s *Service) takeCensus(ctx context.Context, state *root.State) *census {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()

	c := &census{servers: map[string]report{}, machines: map[string]uint64{}, asked: len(state.Servers())}
	var mutex sync.Mutex
	var asking sync.WaitGroup

	for _, server := range state.Servers() {
		asking.Go(func() {
			if answer, err := reportMethod.Call(ctx, s.RPC, server.ID, struct{}{}); err == nil {
				mutex.Lock()
				defer mutex.Unlock()
				c.add(server.ID, answer)
			}
		})
	}
	asking.Wait()
	return c
}

func (c *census) add(server string, answer report) {
	c.servers[server] = answer
	for version, ids := range answer.Machines {
		for _, id := range ids {
			c.machines[id] = max(c.machines[id], version)
		}
	}
}

// holders counts the servers that have a key of the secrets.
func (c *census) holders(keyID string) (count int) {
	for _, answer := range c.servers {
		if slices.Contains(answer.SecretKeys, keyID) {
			count++
		}
	}
	return count
}

// dependents are what still needs an old key, or has yet to get a staged one.
type dependents struct {
	names []string
	count int
	// settling says that some are moving on by themselves, and values that some are, or may be, sealed under the key.
	settling, values bool
}

func (d *dependents) add(name string) {
	if d.count++; len(d.names) < maxKeyDependents {
		d.names = append(d.names, name)
	}
}

func (d *dependents) addMember(name string, present, current bool) {
	switch {
	case !present:
		d.add(name + " (away)")
	case !current:
		d.add(name)
		d.settling = true
	}
}

// dependentsOf is for a key that is not active. Behind are the groups that this server could not catch up with.
func (c *census) dependentsOf(key root.Key, replicas *replica.Set, behind []string) (d dependents) {
	state := replicas.Root.Store.State()
	if key.Hash != "" {
		return d // A member needs its join token only once.
	}

	for _, server := range state.Servers() {
		answer, present := c.servers[server.ID]
		current := answer.Version >= key.SinceVersion
		if key.Kind == structs.KeySecret {
			current = current && slices.Contains(answer.SecretKeys, successorOf(key, state.Cluster))
		}
		d.addMember("server "+server.Name, present, current)
	}

	if key.Kind == structs.KeySecret {
		if key.State == structs.KeyOld {
			d.addValues(key, replicas, behind, c.holders(key.ID) > 0)
		}
		return d
	}

	for _, token := range state.Cluster.Keys {
		if token.AuthorityID == key.ID {
			d.add(string(token.Kind) + " " + token.ID)
		}
	}
	for machine := range state.Machines.All() {
		if version, present := c.machines[machine.ID]; !machine.Simulated() {
			d.addMember("machine "+machine.Name, present, version >= key.SinceVersion)
		}
	}
	return d
}

func successorOf(key root.Key, cluster *root.Cluster) string {
	if key.State == structs.KeyStaged {
		return key.ID
	}
	return cluster.SecretKeys[0]
}

func (d *dependents) addValues(key root.Key, replicas *replica.Set, behind []string, readable bool) {
	before := d.count
	for _, group := range behind {
		d.add("shard " + group + " (no leader)")
	}
	for record := range replicas.Root.Store.State().Entitlements() {
		if !replicas.StateOf(record.Name).Has(record.Name) {
			d.add("entitlement " + record.Name + " (not on this server yet)")
		}
	}

	named := map[string]bool{}
	for _, home := range homesOfSecrets(replicas) {
		for name, value := range valuesOf(home.entitlement) {
			if id := home.entitlement.Name + "/" + name; value.Sealed.KeyID == key.ID && !named[id] {
				named[id] = true
				d.add("secret " + id)
				d.settling = d.settling || readable && !slices.Contains(behind, home.group)
			}
		}
	}
	d.values = d.count > before
}

// valuesOf yields every version of each of an entitlement's secrets, with the secret's name.
func valuesOf(entitlement *shard.Entitlement) iter.Seq2[string, shard.SecretValue] {
	return func(yield func(string, shard.SecretValue) bool) {
		for name, secret := range entitlement.SecretsAfter("") {
			for _, value := range secret.Values {
				if !yield(name, value) {
					return
				}
			}
		}
	}
}

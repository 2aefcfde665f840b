package frontend

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// ListSecrets returns a page of one entitlement's secrets, or of all.
func (f *Frontend) ListSecrets(only string, page paging.Page) ([]structs.Secret, string, error) {
	return pageOfRows(f, only, page, func(e *shard.Entitlement, after string, yield func(string, structs.Secret) bool) {
		users := f.secretUsers(e)
		for name, secret := range e.SecretsAfter(after) {
			newest := secret.Value(0)
			row := structs.Secret{Name: name, Entitlement: e.Name, Version: newest.Version, UpdatedAt: newest.CreatedAt}
			if row.Jobs = append([]string{}, users[name]...); !yield(name, row) {
				return
			}
		}
	})
}

// secretUsers returns the names of the jobs that need each of an entitlement's secrets.
func (f *Frontend) secretUsers(e *shard.Entitlement) map[string][]string {
	if e.SecretCount() == 0 {
		return nil
	}

	users := map[string][]string{}
	for _, job := range jobsAfter(withFleetJobs(f.Replicas.Fleet.Store.State(), e), "") {
		for _, id := range peer.SecretsOf(e.Name, &job.Newest().Spec.TaskSpec) {
			if job.Parent == "" {
				users[id.Name] = slices.Compact(append(users[id.Name], job.Name))
			}
		}
	}
	return users
}

// WatchSecrets signals when any secret, or who needs it, may have changed.
func (f *Frontend) WatchSecrets(ctx context.Context) <-chan struct{} {
	return f.watch(ctx, nil, fsm.Change{Topic: shard.TopicSecret}, fsm.Change{Topic: shard.TopicJob})
}

// PutSecret seals a value and stores it. Fleet jobs live in a store of their own, which gets a copy afterwards.
func (f *Frontend) PutSecret(
	ctx context.Context, key string, by structs.Identity, entitlement, name string, value []byte,
) (change structs.SecretChange, err error) {
	if _, err := f.route(ctx, entitlement, nil); err != nil {
		return change, err
	}
	// A copy of root that lags could name a key that has been retired, and the value would be lost with it.
	if err := f.Replicas.Root.Sync(ctx); err != nil {
		return change, err
	}
	fleet := f.fleetSecrets(ctx, entitlement)
	if fleet != nil {
		if err := fleet.CheckPutSecret(limitOf(by), name); err != nil {
			return change, err
		}
	}

	put := &shard.PutSecret{Entitlement: entitlement, Name: name, CallerRole: limitOf(by)}
	if put.Sealed, err = f.seal(entitlement, name, value); err != nil {
		return change, err
	}
	if err := fsm.Commit(ctx, f.Replicas.Home(entitlement), fsm.Origin{Key: key + "/0"}, put, &change); err != nil {
		return change, err
	}

	if fleet != nil && fleet.CheckDeleteSecret(name) != nil {
		var copied structs.SecretChange
		put.Version = change.Version
		err = fsm.Commit(ctx, f.Replicas.Fleet.Impatient(), fsm.Origin{Key: key + "/0"}, put, &copied)
		change.Jobs = append(change.Jobs, copied.Jobs...)
	}
	return change, err
}

func (f *Frontend) seal(entitlement, name string, value []byte) (shard.Sealed, error) {
	var newest *shard.SecretValue
	if e := f.Replicas.StateOf(entitlement).Entitlement(entitlement); e != nil {
		newest = e.Secret(name).Value(0)
	}
	return f.Keys.SealNext(f.Replicas.Root.Store.State().Cluster.SecretKeys[0], entitlement, name, value, newest)
}

// fleetSecrets returns an entitlement as the fleet jobs' store has it, or nil.
func (f *Frontend) fleetSecrets(ctx context.Context, entitlement string) *shard.Entitlement {
	f.catchUpWithFleetJobs(ctx, entitlement)
	return f.Replicas.Fleet.Store.State().Entitlement(entitlement)
}

// copySecrets returns the commands that bring the fleet jobs' store up to date with the secrets that the jobs name.
func (f *Frontend) copySecrets(entitlement string, jobs []structs.Job) (commands []shard.Command) {
	e := f.Replicas.StateOf(entitlement).Entitlement(entitlement)
	for i := 0; e != nil && i < len(jobs); i++ {
		for _, id := range peer.SecretsOf(entitlement, &jobs[i].TaskSpec) {
			if value := e.Secret(id.Name).Value(0); value != nil {
				commands = append(commands, &shard.PutSecret{Entitlement: entitlement, Name: id.Name, Sealed: value.Sealed, Version: value.Version})
			}
		}
	}
	return commands
}

// DeleteSecret removes a secret that no job needs. Any copy goes first, so that none is left if this fails.
func (f *Frontend) DeleteSecret(ctx context.Context, key, entitlement, name string) error {
	if _, err := f.route(ctx, entitlement, func(e *shard.Entitlement) error { return e.CheckDeleteSecret(name) }); err != nil {
		return err
	}

	command := &shard.DeleteSecret{Entitlement: entitlement, Name: name}
	if fleet := f.fleetSecrets(ctx, entitlement); fleet != nil && fleet.Secret(name) != nil {
		if err := fsm.Commit(ctx, f.Replicas.Fleet.Impatient(), fsm.Origin{Key: key + "/0"}, command, nil); err != nil {
			return err
		}
	}
	return fsm.Commit(ctx, f.Replicas.Home(entitlement), fsm.Origin{Key: key + "/0"}, command, nil)
}

var (
	secretsGauge   = prometheus.NewDesc("twine_secrets", "Secrets that exist.", []string{"entitlement"}, nil)
	secretKeyGauge = prometheus.NewDesc("twine_secret_key_present", "1 if this server has the key of the secrets.", nil, nil)
)

func (f *Frontend) collectSecrets(out samples) {
	present := 0.0
	if f.Keys.Has(f.Replicas.Root.Store.State().Cluster) {
		present = 1
	}
	out.gauge(secretKeyGauge, present)

	for _, e := range f.entitlements() {
		out.gauge(secretsGauge, float64(e.SecretCount()), e.Name)
	}
}

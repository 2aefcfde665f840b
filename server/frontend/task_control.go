package frontend

import (
	"context"
	"crypto/ed25519"

	"github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// ForceJob overrules a job's controller for the stops that wait.
func (f *Frontend) ForceJob(ctx context.Context, key string, id structs.JobID, request structs.ForceJobRequest) (structs.JobChange, error) {
	return f.change(ctx, key, id, &shard.ForceJob{Job: id, Indexes: request.Indexes, OverBudget: request.OverBudget}, nil)
}

// ControlKeys returns the public keys that verify calls to controllers.
func (f *Frontend) ControlKeys() structs.ControlKeys {
	keys := structs.ControlKeys{Keys: []string{}}
	if cluster := f.Replicas.Root.Store.State().Cluster; cluster != nil {
		for _, seed := range cluster.ControlKeys {
			public, _ := ed25519.NewKeyFromSeed(seed).Public().(ed25519.PublicKey)
			keys.Keys = append(keys.Keys, taskcontrol.FormatKey(public))
		}
	}
	return keys
}

package apitest

import (
	"context"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// The backend has no secrets, volumes or tags. It takes writes to them, so that a test can see what reaches it.

// ListSecrets implements httpapi.Secrets.
func (*Backend) ListSecrets(string, paging.Page) ([]structs.Secret, string, error) {
	return nil, "", nil
}

// WatchSecrets implements httpapi.Secrets.
func (b *Backend) WatchSecrets(ctx context.Context) <-chan struct{} { return b.WatchMachines(ctx) }

// PutSecret implements httpapi.Secrets.
func (b *Backend) PutSecret(
	_ context.Context, key string, _ structs.Identity, entitlement, name string, _ []byte,
) (structs.SecretChange, error) {
	return structs.SecretChange{Name: name, Entitlement: entitlement, Outcome: structs.OutcomeCreated, Version: 1}, b.accept(key)
}

// DeleteSecret implements httpapi.Secrets.
func (b *Backend) DeleteSecret(_ context.Context, key, _, _ string) error { return b.accept(key) }

// ListVolumes implements httpapi.Volumes.
func (*Backend) ListVolumes(structs.VolumeQuery, paging.Page) ([]structs.VolumeStatus, string, error) {
	return nil, "", nil
}

// WatchVolumes implements httpapi.Volumes.
func (b *Backend) WatchVolumes(ctx context.Context) <-chan struct{} { return b.WatchMachines(ctx) }

// DeleteVolumes implements httpapi.Volumes.
func (b *Backend) DeleteVolumes(
	_ context.Context, key string, _ structs.JobID, _ structs.DeleteVolumesRequest,
) (structs.DeleteVolumesResponse, error) {
	return structs.DeleteVolumesResponse{Volumes: []structs.VolumeStatus{}}, b.accept(key)
}

// LaunchJob implements httpapi.Schedules.
func (b *Backend) LaunchJob(ctx context.Context, key string, id structs.JobID) (structs.JobChange, error) {
	return b.RestartJob(ctx, key, id, nil)
}

// PrometheusTargets implements httpapi.Discovery.
func (*Backend) PrometheusTargets(string, string, structs.Scope) ([]structs.TargetGroup, error) {
	return []structs.TargetGroup{}, nil
}

// TraefikConfig implements httpapi.Discovery.
func (*Backend) TraefikConfig(string, structs.Scope) (map[string]any, error) {
	return map[string]any{}, nil
}

func (b *Backend) accept(key string) error { return b.write(key, func(*State) error { return nil }) }

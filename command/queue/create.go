package queue

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

var suffixes = []string{structs.WorkersSuffix, structs.OpportunisticSuffix, structs.DispatcherSuffix}

// Create submits a queue's jobs, or gives those of an existing queue a new spec. It returns once that is committed.
func Create(ctx context.Context, client *api.Client, spec structs.QueueSpec) ([]structs.JobChange, error) {
	spec = spec.WithDefaults()
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	jobs := Jobs(&spec)
	if err := checkAllowed(ctx, client, &jobs[1]); err != nil {
		return nil, err
	}
	existing, err := ownJobs(ctx, client, spec.QueueID)
	if err != nil {
		return nil, err
	}

	made, err := ensureSecret(ctx, client, spec.QueueID)
	if err != nil {
		return nil, err
	}
	submitted, err := client.SubmitJobs(ctx, structs.SubmitJobsRequest{Jobs: jobs}, api.WriteOptions{})
	if err != nil && made {
		// This is refused if the jobs were stored after all.
		_ = client.DeleteSecret(ctx, spec.Entitlement, spec.Name+secretSuffix, api.WriteOptions{})
	}

	if spare := spec.Job(structs.OpportunisticSuffix); err == nil && spec.MaxOpportunistic == 0 && slices.Contains(existing, spare) {
		_, err = client.DeleteJob(ctx, spare, api.WriteOptions{})
	}
	return submitted.Jobs, err
}

// checkAllowed holds an admin to the allow list too, since the dispatcher scales the workers with a deployer's token.
func checkAllowed(ctx context.Context, client *api.Client, workers *structs.Job) error {
	entitlement, _, err := client.EntitlementStatus(ctx, workers.Entitlement, api.ReadOptions{})
	if err == nil && entitlement.Spec.Permits(&workers.TaskSpec) != nil {
		return structs.Errorf(structs.CodeForbidden, "a queue needs %q and %q in the allow list of entitlement %s: an admin must add them there",
			structs.AccessHostCommand, structs.AccessDelegate, workers.Entitlement)
	}
	return err
}

// ownJobs returns those of the queue's jobs that exist, the dispatcher last. It fails if one of their names is another job's.
func ownJobs(ctx context.Context, client *api.Client, id structs.QueueID) (own []structs.JobID, _ error) {
	for _, suffix := range suffixes {
		switch job, _, err := client.JobStatus(ctx, id.Job(suffix), api.ReadOptions{Limit: 1}); {
		case structs.CodeOf(err) == structs.CodeNotFound:
		case err != nil:
			return nil, err
		case job.Spec.SecretEnv[wire.KeyVariable] != id.Name+secretSuffix:
			return nil, structs.Errorf(structs.CodeConflict, "job %s exists, and is no part of queue %s", id.Job(suffix), id)
		default:
			own = append(own, id.Job(suffix))
		}
	}
	return own, nil
}

// ensureSecret keeps one that exists, since a new value would restart every worker.
func ensureSecret(ctx context.Context, client *api.Client, id structs.QueueID) (made bool, _ error) {
	name := id.Name + secretSuffix
	secrets, err := client.AllSecrets(ctx, id.Entitlement)
	if err != nil || slices.ContainsFunc(secrets, func(secret structs.Secret) bool { return secret.Name == name && secret.Version > 0 }) {
		return false, err
	}

	if _, err := client.PutSecret(ctx, id.Entitlement, name, []byte(rand.Text()), api.WriteOptions{}); err != nil {
		return false, fmt.Errorf("store the queue's key: %w", err)
	}
	return true, nil
}

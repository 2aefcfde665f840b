package queue

import (
	"context"
	"fmt"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// Delete removes a queue's jobs, its volume and its secret, and tells of each step. Without force it
// refuses unless the dispatcher says that every item has ended. One that was cut short can be repeated.
func Delete(ctx context.Context, client *api.Client, id structs.QueueID, force bool, tell func(step string)) error {
	identity, err := client.Identity(ctx)
	if err != nil {
		return err
	} else if !identity.Role.Includes(structs.RoleOperator) {
		return structs.Errorf(structs.CodeForbidden, "deleting a queue deletes its volume, which needs the role operator")
	}

	jobs, err := ownJobs(ctx, client, id)
	if err == nil && len(jobs) > 0 {
		err = settle(ctx, client, id, force)
	}
	if err != nil {
		return err
	}
	for _, job := range jobs {
		tell("deleting job " + job.String())
		if err := deleteJob(ctx, client, job, force, tell); err != nil {
			return fmt.Errorf("delete job %s: %w", job, err)
		}
	}
	return deleteRemains(ctx, client, id, len(jobs) > 0)
}

// settle leaves no item open, if the dispatcher answers.
func settle(ctx context.Context, client *api.Client, id structs.QueueID, force bool) error {
	status, err := client.QueueStatus(ctx, id)
	switch {
	case err != nil && force, structs.CodeOf(err) == structs.CodeNotFound:
		return nil
	case err != nil:
		return fmt.Errorf("%w; -force deletes it, with any items", err)
	case force:
		_, err = client.CancelItems(ctx, id, structs.CancelItemsRequest{All: true}, api.WriteOptions{})
		return err
	case status.Items.Open() > 0:
		return structs.Errorf(structs.CodeConflict, "%d of the items of queue %s have not ended; wait for them, or give -force",
			status.Items.Open(), id)
	}
	return nil
}

// deleteJob returns once the job has gone.
func deleteJob(ctx context.Context, client *api.Client, id structs.JobID, force bool, tell func(step string)) error {
	_, err := client.DeleteJob(ctx, id, api.WriteOptions{})
	told := false
	for options := (api.ReadOptions{Limit: 1}); err == nil; {
		var job structs.JobStatus
		var meta api.Meta
		job, meta, err = client.JobStatus(ctx, id, options)
		if options.Cursor = meta.Cursor; err == nil && force && job.BlockedBy != "" {
			// It is refused if the stop has gone ahead meanwhile.
			_, _ = client.ForceJob(ctx, id, structs.ForceJobRequest{}, api.WriteOptions{})
		} else if err == nil && job.BlockedBy != "" && !told {
			told = true
			tell(fmt.Sprintf("job %s waits: %s; -force does not wait", id, job.BlockedBy))
		}
	}

	if structs.CodeOf(err) == structs.CodeNotFound {
		return nil
	}
	return err
}

// deleteRemains goes by the secret, which is deleted last: without it, a volume of that job's name may be anybody's.
func deleteRemains(ctx context.Context, client *api.Client, id structs.QueueID, existed bool) error {
	secrets, err := client.AllSecrets(ctx, id.Entitlement)
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		existed = existed || secret.Name == id.Name+secretSuffix
	}
	if !existed {
		return structs.Errorf(structs.CodeNotFound, "queue %s does not exist: see `twine queue list`", id)
	}

	_, err = client.DeleteVolumes(ctx, id.Job(structs.DispatcherSuffix), structs.DeleteVolumesRequest{All: true}, api.WriteOptions{})
	if err == nil || structs.CodeOf(err) == structs.CodeNotFound {
		err = client.DeleteSecret(ctx, id.Entitlement, id.Name+secretSuffix, api.WriteOptions{})
	}
	if structs.CodeOf(err) == structs.CodeNotFound {
		return nil
	}
	return err
}

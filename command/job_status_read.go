package command

import (
	"context"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// searchedTasks bounds the tasks that are read to find those in trouble.
const searchedTasks = 10_000

// readTasks reads a job with all its tasks, or with enough of them to fill a
// short status. It reports whether they are all there.
func readTasks(
	ctx context.Context, client *api.Client, id structs.JobID, all bool,
) (status structs.JobStatus, whole bool, err error) {
	if all {
		status, err = client.JobStatusWithAllTasks(ctx, id)
		return status, true, err
	}

	status, meta, err := client.JobStatus(ctx, id, api.ReadOptions{Limit: structs.DefaultPageLimit})
	if err != nil || meta.NextPage == "" || !troubleLiesBeyond(status) {
		return status, meta.NextPage == "", err
	}

	first := status.Tasks
	rest := api.ReadOptions{Page: meta.NextPage, Limit: searchedTasks - len(first)}
	status, meta, err = client.JobStatus(ctx, id, rest)
	status.Tasks = append(first, status.Tasks...)
	return status, meta.NextPage == "", err
}

// troubleLiesBeyond reports whether the job's counts show more tasks in trouble than were read.
func troubleLiesBeyond(status structs.JobStatus) bool {
	batch := status.Type == structs.JobBatch

	unseen := status.Count - status.Healthy
	if batch {
		unseen = status.Failed
	}
	for _, task := range status.Tasks {
		if batch && task.State == structs.TaskFailed || !batch && !task.Healthy {
			unseen--
		}
	}
	return unseen > 0 && !isStopped(status.JobSummary)
}

// taskTotal counts a job's tasks, among them those that a smaller size has yet to stop.
func taskTotal(status structs.JobStatus, whole bool) int {
	if whole {
		return len(status.Tasks)
	}
	return max(status.Count, status.Placed, len(status.Tasks))
}

func isStopped(job structs.JobSummary) bool {
	return job.State == structs.JobStopping || job.State == structs.JobStopped
}

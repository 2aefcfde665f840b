package main

import (
	"github.com/twine/twine/api"
	"github.com/twine/twine/command/bench/contest"
	"github.com/twine/twine/structs"
)

func smallJob(name string, count int, command ...string) structs.Job {
	return structs.Job{Name: name, Count: &count, TaskSpec: structs.TaskSpec{
		Command: command, Resources: structs.TaskResources{CPU: 10, Memory: 16 << 20},
	}}
}

func usualJob(name string, count int) structs.Job {
	job := smallJob(name, count, "/bin/true")
	job.Resources = structs.TaskResources{CPU: contest.TaskMillicores, Memory: contest.TaskMiB * structs.MiB}
	return job
}

// submit ends the trial if the job is refused.
func (t *trial) submit(client *api.Client, job structs.Job) {
	_, err := client.SubmitJobs(t.Context(), structs.SubmitJobsRequest{Jobs: []structs.Job{job}}, api.WriteOptions{})
	t.check(err)
}

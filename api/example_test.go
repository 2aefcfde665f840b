package api_test

import (
	"context"
	"fmt"
	"log"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// Run a job, and wait by blocking reads until its rollout has ended.
func Example() {
	ctx := context.Background()

	config, err := api.LoadConfig("admin.json")
	if err != nil {
		log.Fatal(err)
	}
	client, err := api.NewClient(config, api.Options{})
	if err != nil {
		log.Fatal(err)
	}

	job := structs.Job{Name: "hello", Count: new(3)}
	job.Command = []string{"/bin/sh", "-c", "while :; do date; sleep 1; done"}

	submitted, err := client.SubmitJobs(ctx, structs.SubmitJobsRequest{Jobs: []structs.Job{job}}, api.WriteOptions{})
	if err != nil {
		log.Fatal(err)
	}

	var options api.ReadOptions
	for {
		status, meta, err := client.JobStatus(ctx, submitted.Jobs[0].JobID, options)
		if err != nil {
			log.Fatal(err)
		}
		if status.Rollout.Revision >= submitted.Jobs[0].Revision && status.Rollout.State != structs.RolloutRunning {
			fmt.Println(status.Rollout.State, status.Rollout.Reason)
			return
		}
		options.Cursor = meta.Cursor
	}
}

// Print each task that fails, for as long as the program runs.
func ExampleClient_Events() {
	config, err := api.LoadConfig("admin.json")
	if err != nil {
		log.Fatal(err)
	}
	client, err := api.NewClient(config, api.Options{})
	if err != nil {
		log.Fatal(err)
	}

	query := structs.EventQuery{Type: "task.failed", Tail: new(0), Follow: true}
	for event, err := range client.Events(context.Background(), query) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Job, event.Message)
	}
}

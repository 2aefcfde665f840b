package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// shownTasks is how many tasks `job status` lists without -all.
const shownTasks = 25

func jobStatusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "Show a job's tasks, and why any of them waits or died",
		ArgsUsage: "JOB",
		Description: describe(fmt.Sprintf("Of a large job it lists %d tasks, those in trouble first. "+
			"The JSON holds every task.", shownTasks),
			"twine job status web", "twine job status web -json"),
		Flags:  []cli.Flag{&cli.BoolFlag{Name: "all", Usage: "List every task"}, jsonFlag()},
		Action: onJob(showJob),
	}
}

func showJob(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	status, err := client.JobStatusWithAllTasks(ctx, id)
	if err != nil {
		return err
	}
	if out.json {
		return out.printJSON(status)
	}

	now := time.Now()
	if err := out.printTable(jobFields(status, now)); err != nil || len(status.Tasks) == 0 {
		return err
	}

	tasks := status.Tasks
	if len(tasks) > shownTasks && !cmd.Bool("all") {
		tasks = worstFirst(status.Type, tasks)[:shownTasks]
	}

	out.say("")
	columns := newTable("TASK", "STATE", "HEALTHY", "VERSION", "MACHINE", "PORTS", "RESTARTS", "EXIT", "AGE", "GPUS")
	row := func(t structs.TaskStatus) []any { return taskRow(t, now) }
	if err := printList(out, tasks, columns, row, "GPUS"); err != nil {
		return err
	}
	if hidden := len(status.Tasks) - len(tasks); hidden > 0 {
		out.say("... and %d more; -all lists them", hidden)
	}

	if notes := explainTasks(tasks, now); len(notes) > 0 {
		out.say("")
		for _, note := range notes {
			out.say("%s", note)
		}
	}
	return nil
}

func jobFields(status structs.JobStatus, now time.Time) *table {
	rollout := string(status.Rollout.State)
	if status.Rollout.State == structs.RolloutRunning {
		rollout += fmt.Sprintf(" for %s, %d of %d updated",
			age(status.Rollout.StartedAt, now), status.Updated, status.Count)
	}
	if status.Rollout.Reason != "" {
		rollout += ": " + status.Rollout.Reason
	}

	fields := &table{}
	fields.add("Job", structs.JobID{Entitlement: status.Entitlement, Name: status.Name})
	fields.add("Type", status.Type)
	fields.add("State", status.State)
	fields.add("Version", status.Version)
	fields.add("Count", status.Count)
	fields.addIf("Tasks", countStates(status))
	fields.add("Rollout", rollout)
	fields.addIf("Waiting", status.Waiting)
	fields.addIf("Blocked", status.Blocked)
	return fields
}

// countStates returns a text such as "2 running (1 healthy), 1 pending".
func countStates(status structs.JobStatus) string {
	var states []structs.TaskState
	counts := map[structs.TaskState]int{}
	for _, task := range status.Tasks {
		if counts[task.State]++; counts[task.State] == 1 {
			states = append(states, task.State)
		}
	}
	slices.SortStableFunc(states, func(a, b structs.TaskState) int { return cmp.Compare(counts[b], counts[a]) })

	var parts []string
	for _, state := range states {
		part := fmt.Sprintf("%d %s", counts[state], state)
		if state == structs.TaskRunning && status.Type != structs.JobBatch {
			part += fmt.Sprintf(" (%d healthy)", status.Healthy)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func taskRow(task structs.TaskStatus, now time.Time) []any {
	exit := ""
	if task.ExitCode != nil {
		exit = strconv.Itoa(*task.ExitCode)
	}
	return []any{
		task.Index, task.State, yesNo(task.Healthy), task.Version, task.Machine,
		strings.Join(endpoints(task), ","), task.Restarts, exit, age(task.StartedAt, now), joinNumbers(task.GPUs),
	}
}

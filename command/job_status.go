package command

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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
		Description: describe(fmt.Sprintf(
			"Of a large job it lists %d tasks, those in trouble first. It reads at most the\n"+
				"first %d to find them. With -all or -json it reads every task.", shownTasks, searchedTasks),
			"twine job status web", "twine job status web -json"),
		Flags:  []cli.Flag{&cli.BoolFlag{Name: "all", Usage: "List every task and launch"}, jsonFlag()},
		Action: onJob(showJob),
	}
}

func showJob(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	status, whole, err := readTasks(ctx, client, id, out.json || cmd.Bool("all"))
	if err != nil {
		return err
	}
	if out.json {
		return out.printJSON(status)
	}

	now := time.Now()
	err = cmp.Or(out.printTable(jobFields(status, whole, now)), printLaunches(out, &status, cmd.Bool("all")))
	if err != nil || len(status.Tasks) == 0 {
		return err
	}

	tasks := withoutOldFailures(status)
	if len(tasks) > shownTasks && !cmd.Bool("all") {
		tasks = worstFirst(status.Type, tasks)[:shownTasks]
	}

	out.say("")
	if err := printTasks(out, status.Type, tasks, now); err != nil {
		return err
	}
	if hidden := taskTotal(status, whole) - len(tasks); hidden > 0 {
		out.say("... and %d more; -all lists them", hidden)
	}
	if !whole && troubleLiesBeyond(status) {
		out.say("Only the first %d tasks were read, and some beyond them may be in trouble.", len(status.Tasks))
	}

	if notes := explainTasks(tasks, now); len(notes) > 0 {
		out.say("")
		for _, note := range notes {
			out.say("%s", note)
		}
	}
	return nil
}

func jobFields(status structs.JobStatus, whole bool, now time.Time) *table {
	rollout := rolloutWord(status.Rollout)
	switch {
	case status.Rollout.State != structs.RolloutRunning:
	case status.Rollout.AwaitsPromotion:
		rollout += fmt.Sprintf(", %d of %d updated", status.Updated, status.Count)
	case status.Move != nil && !isStopped(status.JobSummary):
		rollout = "moving for " + age(status.Rollout.StartedAt, now)
	case isStopped(status.JobSummary):
		rollout = fmt.Sprintf("stopping for %s, %s", age(status.Rollout.StartedAt, now), describeCounts(&status))
	default:
		rollout += fmt.Sprintf(" for %s, %d of %d updated",
			age(status.Rollout.StartedAt, now), status.Updated, status.Count)
	}
	if status.Rollout.Reason != "" {
		rollout += ": " + status.Rollout.Reason
	}

	fields := &table{}
	fields.add("Job", structs.JobID{Entitlement: status.Entitlement, Name: status.Name})
	fields.add("Type", status.Type)
	if status.Spec.Scope != "" {
		fields.add("Scope", status.Spec.Scope)
	}
	fields.addIf("Step of", status.Parent)
	for _, image := range status.Spec.Images() {
		if digest := status.Spec.ImageDigests[image.Name]; digest != "" {
			image.Name += " (" + digest + ")"
		}
		fields.add("Image", image.Name)
	}
	fields.add("State", status.State)
	fields.add("Version", status.Version)
	fields.add("Count", status.Count)
	if lowered := status.LoweredPriority; lowered != nil {
		fields.add("Priority", fmt.Sprintf("%d, lowered from %v by max_priority", *lowered, ifSet(status.Spec.Priority)))
	} else {
		addUnlessDefault(fields, "Priority", status.Spec.Priority, structs.DefaultPriority)
	}
	if status.Spec.Gang {
		fields.add("Gang", "yes: its tasks are placed all or none")
	}
	if status.Spec.Borrow {
		fields.add("Borrow", "yes: its tasks may run beyond the quota")
	}
	if status.Opportunistic {
		fields.add("Opportunistic", "yes: its tasks run in what others leave unused, and may be evicted")
	}
	if status.Spec.Lease != 0 {
		fields.add("Lease", status.Spec.Lease)
	}
	addSizing(fields, &status, now)
	addSchedule(fields, &status)
	addTraits(fields, &status, now)
	fields.addIf("After", strings.Join(status.Spec.After, ", "))
	fields.addIf("Tasks", countStates(status, whole))
	fields.addIf("Move", describeMove(status.JobSummary))
	fields.add("Rollout", rollout)
	fields.addIf("Reverted", describeRevert(status.Reverted))
	fields.addIf("Awaiting", status.Awaiting)
	fields.addIf("Stops first", status.StopsFirst)
	fields.addIf("Waiting", status.Waiting)
	fields.addIf("Blocked", status.BlockedBy)
	fields.addIf("Template", status.TemplateProblem)
	return fields
}

// countStates returns a text such as "2 running (1 healthy), 1 pending".
func countStates(status structs.JobStatus, whole bool) string {
	counts := map[structs.TaskState]int{
		structs.TaskRunning: status.Running, structs.TaskPending: status.Pending,
		structs.TaskSucceeded: status.Succeeded, structs.TaskFailed: status.Failed,
	}
	if whole {
		clear(counts)
		for _, task := range status.Tasks {
			counts[task.State]++
		}
	}
	maps.DeleteFunc(counts, func(_ structs.TaskState, count int) bool { return count == 0 })

	states := slices.SortedFunc(maps.Keys(counts), func(a, b structs.TaskState) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})

	var parts []string
	others := taskTotal(status, whole)
	for _, state := range states {
		others -= counts[state]
		part := fmt.Sprintf("%d %s", counts[state], state)
		if state == structs.TaskRunning && status.Type != structs.JobBatch {
			part += fmt.Sprintf(" (%d healthy)", status.Healthy)
		}
		if state == structs.TaskRunning && status.Suspended > 0 {
			part += fmt.Sprintf(" (%d suspended)", status.Suspended)
		}
		parts = append(parts, part)
	}

	if others > 0 && len(parts) > 0 {
		parts = append(parts, fmt.Sprintf("%d in other states", others))
	}
	return strings.Join(parts, ", ")
}

// printTasks shows of a batch task when it started or ended, in place of its health and age.
func printTasks(out *console, jobType structs.JobType, tasks []structs.TaskStatus, now time.Time) error {
	columns := newTable(
		"TASK", "STATE", "HEALTHY", "VERSION", "MACHINE", "PORTS", "RESTARTS", "EXIT", "AGE", "GPUS", "BORROWED", "WHEN", "CANARY", "STAND-IN",
	)
	row := func(task structs.TaskStatus) []any {
		exit := ""
		if task.ExitCode != nil {
			exit = strconv.Itoa(*task.ExitCode)
		}

		healthy, running, when := yesNo(task.Healthy), age(task.StartedAt, now), ""
		if jobType == structs.JobBatch {
			healthy, running, when = "", "", startOrEnd(task, now)
		}
		return []any{
			task.Index, task.State, healthy, task.Version, task.Machine,
			strings.Join(endpoints(task), ","), task.Restarts, exit, running, joinNumbers(task.GPUs), onlyIf(task.Borrowed, "yes"), when,
			onlyIf(task.Canary, "yes"), onlyIf(task.StandIn, "yes"),
		}
	}

	if jobType == structs.JobBatch {
		return printList(out, tasks, columns, row, "HEALTHY", "AGE", "GPUS", "BORROWED", "WHEN", "CANARY", "STAND-IN")
	}
	return printList(out, tasks, columns, row, "GPUS", "BORROWED", "WHEN", "CANARY", "STAND-IN")
}

func startOrEnd(task structs.TaskStatus, now time.Time) string {
	ends := []structs.TaskState{structs.TaskSucceeded, structs.TaskFailed, structs.TaskStopped}
	switch {
	case slices.Contains(ends, task.State) && task.LastExit != nil && !task.LastExit.Time.IsZero():
		return "ended " + age(task.LastExit.Time, now) + " ago"
	case !task.StartedAt.IsZero():
		return "started " + age(task.StartedAt, now) + " ago"
	}
	return ""
}

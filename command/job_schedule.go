package command

import (
	"context"
	"fmt"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// shownLaunches is how many launches `job status` lists without -all.
const shownLaunches = 5

func jobLaunchCommand() *cli.Command {
	send := func(ctx context.Context, client *api.Client, id structs.JobID) (structs.JobChange, error) {
		return client.LaunchJob(ctx, id, api.WriteOptions{})
	}
	return &cli.Command{
		Name:        "launch",
		Usage:       "Run a scheduled job now",
		ArgsUsage:   "JOB",
		Description: describe("Its ticks go on as before.", "twine job launch backup"),
		Flags:       waitFlags(),
		Action:      jobWrite{doing: "launching", send: send}.run,
	}
}

// inZoneOf returns a time as the clocks of a job's schedule show it.
func inZoneOf(job *structs.Job, at time.Time) string {
	if at.IsZero() {
		return ""
	}
	if zone, err := time.LoadLocation(job.Schedule.TimeZone); err == nil {
		at = at.In(zone)
	}
	return at.Format(time.RFC3339)
}

func addSchedule(fields *table, status *structs.JobStatus) {
	if schedule := status.Spec.Schedule; schedule != nil && status.Schedule != nil {
		fields.add("Schedule", fmt.Sprintf("%s in %s; overlap %s, catch_up %s",
			schedule.Cron, schedule.TimeZone, schedule.Overlap, schedule.CatchUp))
		fields.addIf("Next tick", inZoneOf(&status.Spec, status.Schedule.NextTick))
		fields.addIf("Queued", inZoneOf(&status.Spec, status.Schedule.QueuedTick))
		fields.add("Last success", inZoneOf(&status.Spec, status.Schedule.LastSuccessAt))
	}
}

func printLaunches(out *console, status *structs.JobStatus, all bool) error {
	if status.Schedule == nil || len(status.Schedule.Launches) == 0 {
		return nil
	}
	launches := status.Schedule.Launches
	if !all {
		launches = launches[:min(len(launches), shownLaunches)]
	}

	out.say("")
	return printList(out, launches, newTable("LAUNCH", "STATE", "VERSION", "TOOK", "BY-HAND", "REASON"), func(l structs.Launch) []any {
		took := onlyIf(!l.EndedAt.IsZero(), roughly(l.EndedAt.Sub(l.StartedAt)))
		return []any{inZoneOf(&status.Spec, l.Tick), l.State, unlessZero(l.Version), took, onlyIf(l.Manual, "yes"), l.Reason}
	}, "BY-HAND", "REASON")
}

// describeScheduled ends the wait for a job that has a schedule, or is "" for any other.
func describeScheduled(status *structs.JobStatus) string {
	if status == nil || status.Schedule == nil || status.State != structs.JobScheduled {
		return ""
	}

	text := "scheduled; the next tick is at " + inZoneOf(&status.Spec, status.Schedule.NextTick)
	if status.Schedule.LastSuccessAt.After(status.Rollout.StartedAt) {
		text = "the launch succeeded; the next tick is at " + inZoneOf(&status.Spec, status.Schedule.NextTick)
	}
	return text
}

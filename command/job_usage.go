package command

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// usageSteps are the values of -by.
var usageSteps = map[string]func(structs.UsageHistory) []structs.UsagePoint{
	"5m":   func(history structs.UsageHistory) []structs.UsagePoint { return history.Periods },
	"hour": func(history structs.UsageHistory) []structs.UsagePoint { return history.Hours },
	"day":  func(history structs.UsageHistory) []structs.UsagePoint { return history.Days },
}

func jobUsageCommand() *cli.Command {
	return &cli.Command{
		Name:      "usage",
		Usage:     "Show what a job has used, and the requests that would suit it",
		ArgsUsage: "JOB",
		Description: describe("The figures are for one task: the mean, or the peak of any. `twine job top` shows each task now.",
			"twine job usage web", "twine job usage web -by day"),
		Flags: []cli.Flag{
			&parsedFlag[string]{
				Name: "by", Value: "hour", Usage: "One row for each `STEP`: 5m for 2 hours, hour for a day, or day for 8",
				Config: oneOf("5m", "hour", "day"),
			},
			jsonFlag(),
		},
		Action: onJob(showUsageHistory),
	}
}

func showUsageHistory(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	history, _, err := client.JobUsageHistory(ctx, id, api.ReadOptions{})
	if err != nil {
		return err
	}
	if out.json {
		return out.printJSON(history)
	}

	points := usageSteps[cmd.String("by")](history.UsageHistory)
	if len(points) == 0 {
		out.say("%s: no usage is stored yet; the first comes half a minute after a task has started", id)
		return nil
	}

	fields := &table{}
	fields.add("Job", id)
	fields.add("Requests", describeRequests(history.Requests))
	if history.Submitted != nil {
		fields.add("In its file", describeRequests(*history.Submitted))
	}
	fields.addIf("Recommended", describeRecommendation(history.Recommended))
	if err := out.printTable(fields); err != nil {
		return err
	}

	columns := newTable("FROM", "TASKS", "CPU", "PEAK-CPU", "MEMORY", "PEAK-MEMORY", "NETWORK/S", "DISK/S", "STALLED")
	for _, point := range points {
		tasks := strconv.FormatFloat(float64(point.TaskSeconds)/float64(max(1, point.Seconds)), 'f', 1, 64)
		columns.add(timestamp(point.Start), tasks, point.CPU, point.PeakCPU, point.Memory, point.PeakMemory,
			point.Network, point.Disk, describeStalls(&point.Stalls))
	}
	out.say("")
	return out.printTable(columns)
}

func describeRequests(requests structs.Requests) string {
	return fmt.Sprintf("cpu = %s, memory = %q", requests.CPU, requests.Memory)
}

func describeRecommendation(better *structs.Recommendation) string {
	if better == nil {
		return ""
	}
	now := time.Now()
	return fmt.Sprintf("%s: in %s, %s", describeRequests(better.Requests), age(now.Add(-better.Observed.Std()), now), better.Reason)
}

// describeStalls names the resource that was waited for the most, unless that was for under 1% of the time.
func describeStalls(stalls *structs.Stalls) string {
	all := stalls.Any()
	name, most := "cpu", all.CPU
	if all.Memory > most {
		name, most = "memory", all.Memory
	}
	if all.IO > most {
		name, most = "io", all.IO
	}

	if most < structs.AlwaysStalled/100 {
		return ""
	}
	return percentOf(int64(most), structs.AlwaysStalled) + " " + name
}

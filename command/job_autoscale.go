package command

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// plotWidth is the most marks that a plot has.
const plotWidth = 48

func jobAutoscaleCommand() *cli.Command {
	return &cli.Command{
		Name:      "autoscale",
		Usage:     "Show an autoscaled job's load, and why its count has changed",
		ArgsUsage: "JOB",
		Description: describe("It plots the means of each five minutes for up to a day and, once a pattern is known, the next three hours.",
			"twine job autoscale web", "twine job autoscale web -json"),
		Flags:  []cli.Flag{jsonFlag()},
		Action: onJob(showAutoscale),
	}
}

func showAutoscale(ctx context.Context, _ *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	history, err := client.LoadHistory(ctx, id)
	if err != nil {
		return err
	}
	if out.json {
		return out.printJSON(history)
	}

	fields, now := &table{}, time.Now()
	fields.add("Job", id)
	fields.add("Start-up", history.StartUp)
	fields.addIf("Holding", describeHolding(history.AutoscaleStatus, now))
	fields.addIf("Tasks", plot("", history.Counts))
	for _, signal := range history.Signals {
		fields.add("Load", describeSignal(signal))
		fields.addIf("  past", plot(signal.Name, signal.Past))
		fields.addIf("  expected", plot(signal.Name, signal.Expected))
	}
	if err := out.printTable(fields); err != nil || len(history.Decisions) == 0 {
		return err
	}

	columns := newTable("AGE", "FROM", "TO", "REASON")
	for _, decision := range slices.Backward(history.Decisions) {
		columns.add(age(decision.Time, now), decision.From, decision.To, decision.Reason)
	}
	out.say("")
	return out.printTable(columns)
}

func describeSignal(signal structs.Signal) string {
	target := "the target is " + structs.FormatLoad(signal.Name, signal.PerTask) + " a task"
	switch {
	case signal.Load == nil:
		return fmt.Sprintf("%s is not known, and %s: %s", signal.Name, target, signal.Problem)
	case signal.Problem != "":
		return fmt.Sprintf("%s is at least %s in all, and %s: %s",
			signal.Name, structs.FormatLoad(signal.Name, *signal.Load), target, signal.Problem)
	}
	return fmt.Sprintf("%s is %s in all, and %s", signal.Name, structs.FormatLoad(signal.Name, *signal.Load), target)
}

func describeHolding(status structs.AutoscaleStatus, now time.Time) string {
	if status.Holding == "" {
		return ""
	}
	return "for " + age(status.HoldingSince, now) + ": " + status.Holding
}

// plot draws the highest value of each stretch of time as a bar from zero, and leaves a stretch with none blank.
func plot(signal string, points []structs.LoadPoint) string {
	if len(points) == 0 {
		return ""
	}
	from, until := points[0].Time, points[len(points)-1].Time.Add(structs.UsagePeriod)
	marks := slices.Repeat([]float64{-1}, min(plotWidth, int(until.Sub(from)/structs.UsagePeriod)))
	for _, point := range points {
		at := int(point.Time.Sub(from) * time.Duration(len(marks)) / until.Sub(from))
		marks[at] = max(marks[at], point.Value)
	}

	var line strings.Builder
	bars, top := []rune("▁▂▃▄▅▆▇█"), slices.Max(marks)
	for _, mark := range marks {
		if mark < 0 {
			line.WriteRune(' ')
		} else {
			line.WriteRune(bars[int(math.Round(mark/max(top, math.SmallestNonzeroFloat64)*float64(len(bars)-1)))])
		}
	}
	return fmt.Sprintf("%s %s %s, the highest bar is %s",
		from.Local().Format("15:04"), &line, until.Local().Format("15:04"), structs.FormatLoad(signal, top))
}

// addSizing adds what the autoscaler has decided, and what is recommended.
func addSizing(fields *table, status *structs.JobStatus, now time.Time) {
	if spec := status.Spec.Autoscale; spec != nil && status.Autoscale != nil {
		fields.add("Autoscale", fmt.Sprintf("from %v to %d tasks", ifSet(spec.Min), spec.Max))
		if decisions := status.Autoscale.Decisions; len(decisions) > 0 {
			last := decisions[len(decisions)-1]
			fields.add("Scaled", fmt.Sprintf("%s ago, from %d to %d: %s", age(last.Time, now), last.From, last.To, last.Reason))
		}
		fields.addIf("Holding", describeHolding(*status.Autoscale, now))
	}
	fields.addIf("Recommended", describeRecommendation(status.Recommended))
}

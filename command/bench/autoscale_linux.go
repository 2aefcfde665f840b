package main

import (
	"flag"
	"fmt"
	"io"
	"time"

	"github.com/twine/twine/command/bench/replay"
	"github.com/twine/twine/command/bench/scaling"
)

const autoscaleMethod = `
Simulated tasks that take %s to start, under a load that follows the trace's CPU and needs %d tasks at the peak of its first half.
The target is %v of the request. Each autoscaler runs from the start, and %s is scored. Tasks count from when they are asked for.
Time under-provisioned is that in which the ready tasks ran above the target, over 10%% above it, and above their whole request.
Machines hold %d tasks; those freed are what the peak needs, less the mean held in the quarter of the time with the least load.
Kubernetes is the documented algorithm of its HorizontalPodAutoscaler, with its defaults and with no delay in its metrics.
Data: Google's cluster trace of 2019 and Alibaba's of 2018.
`

func defineAutoscale(flags *flag.FlagSet) measurement {
	dir := traceFolder(flags)
	peak := count(flags, "tasks", 400, 10_000, "the tasks that the peak needs")
	ramps := flags.Bool("ramps", false, "move the load evenly between the trace's values, in place of jumps")
	tuning := flags.Bool("tuning", false, "score the first half of each trace, on which the constants were chosen")

	return func(t *trial, out io.Writer) {
		data, err := replay.Read(dir(t))
		t.check(err)

		rows := table{{
			"TRACE", "AUTOSCALER", "TASK-HOURS", "OVER NEED", "ABOVE TARGET", "BY 10%", "ABOVE REQUEST", "STARTS/H", "MACHINES", "FREED",
		}}
		measure := func(name string, trace replay.Series) {
			scenario := scaling.Scenario{Trace: trace, PeakTasks: *peak, Ramps: *ramps, Tuning: *tuning}
			rows.add(scoreRow(name, "Kubernetes", scenario.Run(scaling.Kubernetes()))...)
			rows.add(scoreRow(name, "Twine", scenario.Run(scaling.Twine(true)))...)
			rows.add(scoreRow(name, "Twine, predict = false", scenario.Run(scaling.Twine(false)))...)
		}
		measure("Google 2019", data.Google)
		measure("Alibaba 2018", data.Alibaba)

		scored := map[bool]string{false: "the second half", true: "the first half after its first day"}[*tuning]
		rows.print(t, out, autoscaleMethod, scaling.StartUp, *peak, scaling.Target, scored, scaling.TasksPerMachine)
	}
}

func scoreRow(trace, autoscaler string, score scaling.Score) []string {
	share := func(part time.Duration) string { return fmt.Sprintf("%.2f%%", 100*part.Hours()/score.Time.Hours()) }
	freed := score.PeakMachines - score.OffPeakMachines

	return []string{
		trace, autoscaler, fmt.Sprintf("%.0f", score.TaskHours), fmt.Sprintf("%+.2f%%", 100*(score.TaskHours/score.NeededHours-1)),
		share(score.Short), share(score.FarShort), share(score.Overloaded), fmt.Sprintf("%.0f", float64(score.Started)/score.Time.Hours()),
		fmt.Sprintf("%.0f", score.PeakMachines), fmt.Sprintf("%.1f (%.0f%%)", freed, 100*freed/score.PeakMachines),
	}
}

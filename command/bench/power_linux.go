package main

import (
	"flag"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/twine/twine/command/bench/replay"
)

const powerMethod = `
Simulated machines in %d rows of %d racks under one MSB, with limits for %d machines to a rack at their peaks, by seed %d.
Each trace runs in steps of 1 s for up to %d hours around its highest load. Readings and caps each arrive a step late. A surge
comes every %d s and lasts %d s, and its rows give load and throttling for those seconds. HIGH CAPPED is in machine-seconds.
A run holds if no domain is over its limit for more than %d s on end, and high priority is never capped.
Data: SPECpower_ssj2008 (spec.org), Google's cluster traces of 2011 and 2019, and Alibaba's of 2018.
`

func definePower(flags *flag.FlagSet) measurement {
	dir := traceFolder(flags)
	google := count(flags, "google", 75, replay.MaxSurplusPercent, "the percentage of more machines on Google's trace")
	alibaba := count(flags, "alibaba", 50, replay.MaxSurplusPercent, "the percentage of more machines on Alibaba's trace")
	hours := count(flags, "hours", 24, 10_000, "how much of each trace to replay, around its highest load")
	seed := count(flags, "seed", 1, math.MaxInt32, "picks the servers, their errors, their work and its noise")
	surges := flags.Bool("surges", true, "also replay with sudden surges")
	search := flags.Bool("search", false, "also find the largest surplus that holds")

	return func(t *trial, out io.Writer) {
		data, err := replay.Read(dir(t))
		t.check(err)

		rows := table{{
			"TRACE", "SURPLUS", "SURGE", "MACHINES", "LOAD", "LONGEST OVER", "OVERSHOOT", "HIGH CAPPED",
			"THROTTLED: LOW", "HIGH", "ALL", "HOLDS",
		}}
		measure := func(trace string, load replay.Series, surplus int) {
			t.Logf("Replaying %s", trace)
			scenario := replay.Scenario{Data: data, Load: load.Busiest(*hours), SurplusPercent: surplus, Seed: uint64(*seed)}
			rows = append(rows, powerRows(t, trace, scenario, *surges, *search)...)
		}
		measure("Google 2019", data.Google, *google)
		measure("Alibaba 2018", data.Alibaba, *alibaba)

		rows.print(t, out, powerMethod, replay.Rows, replay.RacksPerRow, replay.RackMachines, *seed, *hours,
			replay.SurgeEverySeconds, replay.SurgeSeconds, replay.MaxSecondsOver)
	}
}

func powerRows(t *trial, trace string, scenario replay.Scenario, surges, search bool) (rows table) {
	rows.add(powerRow(t, trace, "", scenario)...)
	if surges {
		for _, surge := range []replay.Surge{replay.LowSurges, replay.AllSurges} {
			surging := scenario
			surging.Surge = surge
			rows.add(powerRow(t, trace, "", surging)...)
		}
	}
	if search {
		scenario.SurplusPercent = max(0, scenario.LargestSurplus())
		rows.add(powerRow(t, trace, ", the most", scenario)...)
	}
	return rows
}

func powerRow(t *trial, trace, remark string, scenario replay.Scenario) []string {
	percent := func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
	surge := map[replay.Surge]string{replay.NoSurge: "none", replay.LowSurges: "low", replay.AllSurges: "all"}[scenario.Surge]

	outcome, err := scenario.Run()
	t.check(err)
	ofLow, ofHigh, ofAll := outcome.Throttled()
	return slices.Concat(
		[]string{trace, fmt.Sprintf("%d%%%s", scenario.SurplusPercent, remark), surge, strconv.Itoa(outcome.Machines), percent(outcome.Load())},
		[]string{fmt.Sprintf("%d s", outcome.LongestOver), percent(outcome.Overshoot), strconv.Itoa(outcome.HighCapped)},
		[]string{percent(ofLow), percent(ofHigh), percent(ofAll), map[bool]string{true: "yes", false: "no"}[outcome.Holds()]})
}

package main

import (
	"flag"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/twine/twine/command/bench/replay"
	"github.com/twine/twine/command/bench/slack"
	"github.com/twine/twine/structs"
)

const reclaimMethod = `
Each series is a guaranteed task that asks for %v times its peak, with 100%% as %s, packed on simulated machines of %d times
that, by seed %d. A machine has only what those tasks reserve. %d opportunistic tasks always wait; each replays an hour of some series, and
asks by the same rule. Steps are of %v, and a row's use comes all at once. RECLAIMED is the share of all useful CPU time. SHORT counts
the five-minute rows of a machine in which its owners wanted more than opportunistic tasks were leaving, before the weights or the
guard acted, and DIPPED those in which they wanted some of what those had been promised. EXHAUSTED counts the steps that left a kill
to the kernel. OFFERS is changes in the log, for each machine and hour.
Data: Google's cluster trace of 2011 (CC BY 4.0).
`

func defineReclaim(flags *flag.FlagSet) measurement {
	dir := traceFolder(flags)
	units := count(flags, "units", 16, 1000, "the size of a machine, in what 100% of a series stands for")
	seed := count(flags, "seed", 1, math.MaxInt32, "picks the order of the tasks, and the opportunistic ones")
	margin := flags.Float64("margin", structs.DefaultReclaimMargin, "that of the reclaim block")
	half := count(flags, "half", 0, 2, "replay only the first or the second half of the series")
	blind := flags.Bool("blind", false, "leave out the agents' guard")

	return func(t *trial, out io.Writer) {
		owner := structs.Entitlement{Name: "replay", Reclaim: &structs.Reclaim{Margin: margin}}.WithDefaults()
		t.check(owner.Validate())
		cpu, memory, err := replay.ReadUsage(dir(t))
		t.check(err)
		if size := len(cpu) / 2; *half > 0 && size > 0 {
			cpu, memory = cpu[(*half-1)*size:][:size], memory[(*half-1)*size:][:size]
		}

		scenario := slack.Scenario{CPU: cpu, Memory: memory, MachineUnits: *units, Terms: owner.Reclaim, Seed: uint64(*seed), Blind: *blind}
		outcome, err := scenario.Run()
		t.check(err)
		rows := reclaimRows(len(cpu), outcome)
		rows.print(t, out, reclaimMethod, slack.RequestFactor, slack.Unit, *units, *seed, slack.Backlog, slack.Step)
	}
}

func reclaimRows(series int, o *slack.Outcome) (rows table) {
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	ofRows := func(count int) string { return fmt.Sprintf("%d (%.2f%%)", count, 100*float64(count)/float64(o.Rows)) }
	before, after := o.Use()

	rows.add("SERIES", "MACHINES", "RECLAIMED", "CPU USED: BEFORE", "AFTER", "GUARANTEED EVICTED", "EXHAUSTED", "OFFERS")
	rows.add(strconv.Itoa(series), strconv.Itoa(o.Machines), percent(o.Share()), percent(before), percent(after),
		strconv.Itoa(o.OwnersEvicted), strconv.Itoa(o.Exhausted), fmt.Sprintf("%.1f", float64(o.Offers)/float64(o.Rows)/slack.Row.Hours()))
	rows.add()
	rows.add("ROWS", "SHORT: CPU", "MEMORY", "DIPPED: CPU", "MEMORY", "OPPORTUNISTIC RUNS", "SUSPENDED", "EVICTED")
	rows.add(strconv.Itoa(o.Rows), ofRows(o.Short.CPU), ofRows(o.Short.Memory), ofRows(o.Dipped.CPU), ofRows(o.Dipped.Memory),
		strconv.Itoa(o.Started), strconv.Itoa(o.Suspended), strconv.Itoa(o.Evicted))
	return rows
}

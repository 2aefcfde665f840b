package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

func jobPlanCommand() *cli.Command {
	return &cli.Command{
		Name:      "plan",
		Usage:     "Show what running a file would change, and change nothing",
		ArgsUsage: "FILE",
		Description: describe(
			"The servers' own scheduler works the change out on a copy of the cluster's state, taking\n"+
				"every new task to become healthy. Nothing is reserved, so a later run may go otherwise.",
			"twine job plan web.hcl -var tag=1.5"),
		Flags:  append(variableFlags(), jsonFlag()),
		Action: planJobFile,
	}
}

func planJobFile(ctx context.Context, cmd *cli.Command) error {
	out := newConsole(cmd)
	parsed, err := parseFile(cmd, out, cmd.Args().First(), jobspec.Options{Want: jobspec.Jobs})
	if err != nil {
		return err
	}

	return withClient(ctx, cmd, out, func(client *api.Client) error {
		planned, err := client.PlanJobs(ctx, structs.SubmitJobsRequest{Jobs: parsed.Jobs}, api.WriteOptions{})
		if err != nil {
			return err
		}
		if out.json {
			return out.printJSON(planned.Jobs)
		}

		for _, plan := range planned.Jobs {
			printPlan(out, plan)
		}
		return nil
	})
}

func printPlan(out *console, plan structs.JobPlan) {
	if plan.Outcome == structs.OutcomeUnchanged {
		out.say("%s: would stay at version %d", plan.JobID, plan.Version)
	} else {
		out.say("%s: would be %s, version %d", plan.JobID, plan.Outcome, plan.Version)
	}

	printChanges(out, plan.Changes)

	var effects []string
	for _, effect := range []struct {
		count int
		verb  string
	}{{plan.Start, "start"}, {plan.Replace, "be replaced"}, {plan.Stop, "stop"}, {plan.Keep, "keep running"}, {plan.Wait, "wait"}} {
		if effect.count > 0 {
			effects = append(effects, fmt.Sprintf("%s would %s", counted(effect.count, "task"), effect.verb))
		}
	}
	if len(effects) == 0 {
		effects = []string{"no task would start or stop"}
	}
	out.say("  %s", strings.Join(effects, ", "))

	if plan.BeforeRollout {
		out.say("  its before_rollout step would have to succeed first")
	}
	if plan.Canaries > 0 && plan.AutoPromote {
		out.say("  %s would go first, and the rest once that has worked", counted(plan.Canaries, "task"))
	} else if plan.Canaries > 0 {
		out.say(`  %s would go first, and the rest after "twine job promote"`, counted(plan.Canaries, "task"))
	}
	if plan.Machines > 0 {
		out.say("  %s would take %s", plan.Entitlement, counted(plan.Machines, "machine"))
	}
	printVictims(out, plan.Preempt, "be preempted")
	printVictims(out, plan.Recall, "be stopped by a recall of machines")

	if plan.Waiting != "" {
		out.say("  waiting: %s", plan.Waiting)
	}
	if plan.Halts != "" {
		out.say("  the rollout would halt: %s", plan.Halts)
	}
	for _, warning := range plan.Warnings {
		out.warn("%s: %s", plan.JobID, warning)
	}
}

// printVictims says what would become of other jobs' tasks.
func printVictims(out *console, victims []structs.JobTasks, fate string) {
	rest := 0
	for i, victim := range victims {
		switch {
		case i >= fewJobs:
			rest += victim.Tasks
		case victim.Name == "":
			out.say("  %s of other entitlements would %s", counted(victim.Tasks, "task"), fate)
		default:
			out.say("  %s of %s would %s", counted(victim.Tasks, "task"), victim.JobID, fate)
		}
	}

	if len(victims) > fewJobs {
		out.say("  %s of %s would %s", counted(rest, "task"), counted(len(victims)-fewJobs, "other job"), fate)
	}
}

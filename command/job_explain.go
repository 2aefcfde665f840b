package command

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func jobExplainCommand() *cli.Command {
	return &cli.Command{
		Name:      "explain",
		Usage:     "Show why a job's tasks find no machine, or why one is where it is",
		ArgsUsage: "JOB",
		Description: describe("While tasks wait, it counts the machines that fall at each test, and says what change\n"+
			"would let a task run. Otherwise it shows how one task's machine stands by the job's rules.",
			"twine job explain web", "twine job explain web -index 2"),
		Flags: []cli.Flag{
			oneIndexFlag(""),
			jsonFlag(),
		},
		Action: onJob(explainJob),
	}
}

func explainJob(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	explanation, _, err := client.ExplainJob(ctx, id, structs.ExplainQuery{Index: ifGiven[int](cmd, "index")}, api.ReadOptions{})
	switch {
	case err != nil:
		return err
	case out.json:
		return out.printJSON(explanation)
	case explanation.Task != nil:
		return cmp.Or(printTaskExplanation(out, explanation.Task), printTraits(out, &explanation))
	}

	return cmp.Or(printWaiting(out, explanation), printTraits(out, &explanation))
}

func printWaiting(out *console, explanation structs.JobExplanation) error {
	survey, awaited := explanation.Survey, "a machine"
	if explanation.AwaitsImages {
		awaited = "its image"
	} else if explanation.Scheduler != "" {
		awaited = "scheduler " + explanation.Scheduler
	}
	out.say("Waiting for %s: %s. One more would fit on %d of %s.",
		awaited, counted(explanation.Pending, "task"), survey.Fit, counted(survey.Machines, "machine"))
	if explanation.Note != "" {
		out.say("Note: %s.", explanation.Note)
	} else if survey.Machines == 0 {
		out.say("%s", survey.Reason())
	}
	if err := printSurvey(out, survey); err != nil || len(explanation.Remedies) == 0 {
		return err
	}

	out.say("")
	if explanation.Gang {
		out.say("These would help, though the gang may need more than one:")
	} else {
		out.say("Any one of these would let a task run:")
	}
	for _, remedy := range explanation.Remedies {
		out.say("  - %s", remedy)
	}
	return nil
}

func printSurvey(out *console, survey structs.Survey) error {
	if len(survey.Obstacles) == 0 {
		return nil
	}

	tests, left := newTable("TEST", "FELL", "LEFT", "REASON"), survey.Machines
	for _, obstacle := range survey.Obstacles {
		left -= obstacle.Machines
		tests.add(obstacle.Test, obstacle.Machines, left, obstacle.Reason)
	}
	out.say("")
	return out.printTable(tests)
}

func printTaskExplanation(out *console, task *structs.TaskExplanation) error {
	out.say("Task %d is on %s, which has %s of %s cores and %s of %s of memory reserved.", task.Index, task.Machine,
		task.Reserved.CPU, task.Capacity.CPU, task.Reserved.Memory, task.Capacity.Memory)

	rules, weighted := newTable("RULE", "MET", "WEIGHT"), false
	for _, rule := range task.Rules {
		weight := ""
		if rule.Weight != 0 {
			weight, weighted = strconv.Itoa(rule.Weight), true
		}
		rules.add(rule.Rule, yesNo(rule.Met), weight)
	}
	if weighted {
		out.say("Its preferences weigh %d. The best of the machines that pass the hard rules has %d.", task.Score, task.BestScore)
	}

	var err error
	if len(task.Rules) > 0 {
		out.say("")
		err = out.printTable(rules)
	}

	spread := newTable("LEVEL", "DOMAIN", "TASKS-THERE", "DOMAINS-IN-USE")
	for _, share := range task.Spread {
		spread.add(share.By, share.Domain, share.Tasks, fmt.Sprintf("%d of %d", share.Used, share.Eligible))
	}
	out.say("")
	return cmp.Or(err, out.printTable(spread))
}

package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const (
	// silenceLimit is how long a resume waits for machines that have neither answered nor been declared down.
	silenceLimit = 30 * time.Second
	silencePoll  = 500 * time.Millisecond
	// mostPlans bounds how often a plan may change between its showing and its use.
	mostPlans = 3
)

const heldWarning = `the cluster has been restored from a snapshot, and starts and stops no task until "twine operator resume"`

func resumeCommand() *cli.Command {
	return &cli.Command{
		Name:  "resume",
		Usage: "Go on after a restore, or after a mass loss of machines",
		Description: describe(
			"A restored cluster starts and stops nothing until this has shown what would change.\n"+
				"At a terminal it asks first.\n\n"+
				"When many machines vanish at once the fault is most likely the network's, so Twine\n"+
				"does not replace their tasks. This tells it that they are really gone.",
			"twine operator resume -dry-run", "twine operator resume"),
		Flags: []cli.Flag{
			dryRunFlag(),
			&cli.BoolFlag{Name: "yes", Usage: "Do not ask"},
			jsonFlag(),
		},
		Action: connected(resume),
	}
}

func resume(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	plan, err := awaitRecovery(ctx, client, out)
	switch {
	case err != nil:
		return err
	case !plan.Held:
		return resumeAfterLoss(ctx, client, out, cmd.Bool("dry-run"))
	case cmd.Bool("dry-run"):
		return printRecovery(out, plan)
	}

	for tries := 1; ; tries++ {
		if err = confirmRecovery(cmd, out, plan); err != nil {
			return err
		}
		err = client.FinishRecovery(ctx, structs.FinishRecoveryRequest{Plan: plan.Plan}, api.WriteOptions{})
		if structs.CodeOf(err) != structs.CodeConflict || tries == mostPlans {
			break
		}

		out.say("That has changed meanwhile.")
		if plan, err = client.Recovery(ctx); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}

	out.say("The cluster is resumed.")
	return out.printJSONIfAsked(plan)
}

func resumeAfterLoss(ctx context.Context, client *api.Client, out *console, dryRun bool) error {
	response, err := client.ResumeCluster(ctx, structs.ResumeClusterRequest{DryRun: dryRun}, api.WriteOptions{})
	switch {
	case err != nil:
		return err
	case out.json:
		return out.printJSON(response)
	case len(response.Machines) == 0:
		out.say("Nothing was paused.")
	case dryRun:
		out.say("This would give up on %s, and replace any tasks there:", counted(len(response.Machines), "machine"))
		for _, name := range response.Machines {
			out.say("  %s", name)
		}
	default:
		out.say("Gave up on %s. What is gone now uses no quota, and any tasks there are being replaced.",
			counted(len(response.Machines), "machine"))
	}
	return nil
}

// awaitRecovery gives agents time to find a server that has just started.
func awaitRecovery(ctx context.Context, client *api.Client, out *console) (structs.Recovery, error) {
	expected := func(machine structs.SilentMachine) bool { return !machine.Down }
	for began, said := time.Now(), false; ; said = true {
		plan, err := client.Recovery(ctx)
		if err != nil || !slices.ContainsFunc(plan.Silent, expected) || time.Since(began) > silenceLimit {
			return plan, err
		}
		if !said {
			out.say("Waiting for %s to answer.", counted(len(plan.Silent), "machine"))
		}
		time.Sleep(silencePoll)
	}
}

// confirmRecovery shows the plan to a person, also when standard output is for JSON.
func confirmRecovery(cmd *cli.Command, out *console, plan structs.Recovery) error {
	if err := printRecovery(&console{out: out.prose(), err: out.err}, plan); err != nil {
		return err
	}
	if input, ok := cmd.Root().Reader.(*os.File); cmd.Bool("yes") || !ok || !term.IsTerminal(int(input.Fd())) {
		return nil
	}

	out.writeLine(out.err, `Type "yes" to resume.`)
	if answer, _ := bufio.NewReader(cmd.Root().Reader).ReadString('\n'); strings.TrimSpace(answer) != "yes" {
		return errors.New("nothing was resumed")
	}
	return nil
}

func printRecovery(out *console, plan structs.Recovery) error {
	switch {
	case out.json:
		return out.printJSON(plan)
	case !plan.Held:
		out.say("The cluster is no longer held.")
		return nil
	}

	out.say("The cluster was restored to how it was at %s. Agents report %s.",
		timestamp(plan.TakenAt), counted(len(plan.Tasks), "task"))
	rows := newTable("ACTION", "WHAT", "MACHINE", "WHY")
	addTaskRows(rows, plan.Tasks)
	for _, start := range plan.Starts {
		rows.add("start", counted(start.Tasks, "task")+" of "+start.String(), "", "no agent reports them")
	}
	for _, volume := range plan.Volumes {
		rows.add(volume.Action, fmt.Sprintf("volume %s of %s", volume.Name, volume.TaskID), volume.Machine, volume.Reason)
	}
	for _, machine := range plan.Machines {
		rows.add("grant", "the machine to "+machine.To, machine.Name, "it has worked for that since the snapshot")
	}
	for _, machine := range plan.Silent {
		rows.add("silent", counted(machine.Tasks, "task")+" in the snapshot", machine.Name, "they are replaced unless its agent answers")
	}

	if len(*rows) == 1 {
		return nil
	}
	return out.printTable(rows)
}

// addTaskRows gives each task a row, but for those that are kept: the many of one job share one.
func addTaskRows(rows *table, tasks []structs.RecoveredTask) {
	kept := map[structs.JobID]int{}
	for _, task := range tasks {
		if task.Action == structs.RecoveryKeep {
			kept[task.JobID()]++
		}
	}

	for _, task := range tasks {
		if task.Action != structs.RecoveryKeep {
			rows.add(task.Action, task.TaskID, task.Machine, task.Reason)
		} else if count := kept[task.JobID()]; count > 0 {
			rows.add(task.Action, counted(count, "task")+" of "+task.JobID().String(), "", "")
			delete(kept, task.JobID())
		}
	}
}

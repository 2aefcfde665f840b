package command

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/queue"
	"github.com/twine/twine/structs"
)

func queueCreateCommand() *cli.Command {
	spec, usual := &structs.QueueSpec{MinWorkers: 1}, structs.QueueSpec{}.WithDefaults()
	cores, size, length := aboveZero(structs.ParseCPU), aboveZero(structs.ParseBytes), aboveZero(structs.ParseDuration)
	workers := func(least int) parser[int] { return wholeNumberIn(least, structs.MaxQueueWorkers) }

	return &cli.Command{
		Name:      "create",
		Usage:     "Start a queue, or change its settings",
		ArgsUsage: "QUEUE",
		Description: describe("It submits a job for the dispatcher and one for the workers. A queue that exists keeps its\n"+
			"items, and a setting that is left out goes back to its default.",
			"twine queue create q", "twine queue create ci -cpu 8 -memory 16GiB -max-workers 50",
			"twine queue create shared -policy fair -weight ann=2 -guarantee ci=25%"),
		Flags: append([]cli.Flag{
			settingFlag("cpu", &spec.WorkerCPU, cores, usual.WorkerCPU, "The `CORES` that each worker offers"),
			settingFlag("memory", &spec.WorkerMemory, size, usual.WorkerMemory, "The `SIZE` that each worker offers"),
			settingFlag("min-workers", &spec.MinWorkers, workers(0), 1, "Keep `N` workers when idle"),
			settingFlag("max-workers", &spec.MaxWorkers, workers(1), usual.MaxWorkers, "Grow to `N` workers at most"),
			settingFlag("max-opportunistic", &spec.MaxOpportunistic, workers(0), 0, "And to `N` on reclaimed resources"),
			settingFlag("target-wait", &spec.TargetWait, length, usual.TargetWait, "Grow when items would wait over this `DURATION`"),
			settingFlag("idle-timeout", &spec.IdleTimeout, length, usual.IdleTimeout, "Shrink after this `DURATION`"),
			&cli.StringSliceFlag{Name: "require", Usage: "An `EXPRESSION` that the workers' machines must meet; may be repeated"},
			&cli.StringFlag{Name: "policy", Usage: "The `POLICY` for whose item is next: priority or fair", Value: string(usual.Policy)},
			&cli.StringSliceFlag{Name: "weight", Usage: "With fair, a weight as `USER=N`; may be repeated"},
			&cli.StringSliceFlag{Name: "guarantee", Usage: "With fair, a guaranteed share as `USER=N%`; may be repeated"},
			settingFlag("recall-after", &spec.RecallAfter, length, usual.RecallAfter, "Kill borrowers of a share after this `DURATION`"),
			settingFlag("max-items", &spec.MaxItems, wholeNumberIn(1, structs.MaxQueueItems), usual.MaxItems, "Be full at `N` open items"),
			settingFlag("max-output", &spec.MaxOutput, size, usual.MaxOutput, "Keep this `SIZE` of an item's output"),
			settingFlag("disk", &spec.Disk, size, usual.Disk, "The `SIZE` of the dispatcher's volume"),
			&cli.BoolFlag{Name: "force", Usage: "Make the workers smaller even if items have not ended"},
		}, waitFlags()...),
		Action: onQueue(func(ctx context.Context, q *queueCall) error { return q.create(ctx, *spec) }),
	}
}

func (q *queueCall) create(ctx context.Context, spec structs.QueueSpec) (err error) {
	spec.QueueID, spec.Policy, spec.Require = q.id, structs.QueuePolicy(q.cmd.String("policy")), q.cmd.StringSlice("require")
	if spec.Shares, err = parseShares(q.cmd); err == nil {
		spec = spec.WithDefaults()
		err = spec.Validate()
	}
	if err != nil {
		return usageErrorf("%w", err)
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	if err := q.review(ctx, spec); err != nil {
		return err
	}
	changes, err := queue.Create(ctx, q.client, spec)
	if err != nil {
		return explainWrite(ctx, err)
	}
	if err := q.out.printJSONIfAsked(changes); err != nil {
		return err
	}
	for _, change := range changes {
		q.out.say("%s: %s", change.JobID, change.Outcome)
		// The dispatcher sets the workers' count, and no file does.
		change.Warnings = slices.DeleteFunc(change.Warnings, func(warning string) bool { return strings.Contains(warning, "scaled size") })
		reportWarnings(q.out, change)
	}

	// One timeout is for both waits.
	ctx, cancel := within(ctx, q.cmd.Duration("timeout"))
	defer cancel()
	if err := await(ctx, q.client, q.out, changes, waitOptions{detach: q.cmd.Bool("detach")}); err != nil || q.cmd.Bool("detach") {
		return err
	}
	return q.confirm(ctx, spec.MinWorkers)
}

// review says what would change in a queue that exists. One that does not answer must be open to repair, so that is no obstacle.
func (q *queueCall) review(ctx context.Context, spec structs.QueueSpec) error {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	if spec.MaxOpportunistic > 0 {
		entitlement, _, err := q.client.EntitlementStatus(ctx, spec.Entitlement, api.ReadOptions{})
		if err == nil && entitlement.Spec.Parent == "" && entitlement.Spec.Reclaim == nil {
			q.out.warn("opportunistic items wait until entitlement %s has a reclaim block", spec.Entitlement)
		}
	}

	if status, err := q.client.QueueStatus(ctx, q.id); err == nil {
		printChanges(q.out, queue.Changes(status.Spec, spec))
		if !q.cmd.Bool("force") {
			return queue.CheckChange(status, spec)
		}
	}
	return nil
}

// confirm sees that the workers have found the dispatcher. Their health says only that they run.
func (q *queueCall) confirm(ctx context.Context, workers int) error {
	const patience = 30 * time.Second

	began := time.Now()
	return poll(ctx, q.out, 0, goesOn("queue status", q.id), func(ctx context.Context, _ *progress) (bool, error) {
		switch status, err := q.client.QueueStatus(ctx, q.id); {
		case err != nil:
			return ctx.Err() == nil && time.Since(began) > patience, err
		case len(status.Pools) > 0 && status.Pools[0].Workers >= workers:
			q.out.warnOf(status.Warnings)
			q.out.say("queue %s is ready", q.id)
			return true, nil
		case time.Since(began) > patience:
			return true, fmt.Errorf(`the workers run, but do not reach the dispatcher: see "twine job logs %s"`, q.id.Job(structs.WorkersSuffix))
		}
		return false, nil
	})
}

func parseShares(cmd *cli.Command) (map[string]structs.QueueShare, error) {
	shares := map[string]structs.QueueShare{}
	for _, flag := range []string{"weight", "guarantee"} {
		for _, pair := range cmd.StringSlice(flag) {
			at := strings.LastIndex(pair, "=")
			number, err := strconv.Atoi(strings.TrimSuffix(pair[at+1:], "%"))
			if at < 1 || err != nil || number < 1 {
				return nil, fmt.Errorf("-%s %.64q must be a user, = and a whole number from 1", flag, pair)
			}

			share := shares[pair[:at]]
			if flag == "weight" {
				share.Weight = number
			} else {
				share.GuaranteePercent = number
			}
			shares[pair[:at]] = share
		}
	}
	return shares, nil
}

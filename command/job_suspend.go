package command

import (
	"context"
	"fmt"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func jobSuspendCommand() *cli.Command {
	return &cli.Command{
		Name:      "suspend",
		Usage:     "Freeze all of a job's tasks where they are",
		ArgsUsage: "JOB",
		Description: describe("They keep their machines and their memory, use no CPU, and leave service discovery.\n"+
			`No task starts or is replaced until "twine job resume".`, "twine job suspend crunch"),
		Flags:  waitFlags(),
		Action: interruptible(onJob(suspension{suspended: true, done: "suspended", send: (*api.Client).SuspendJob}.apply)),
	}
}

func jobResumeCommand() *cli.Command {
	return &cli.Command{
		Name:        "resume",
		Usage:       "Thaw a suspended job's tasks",
		ArgsUsage:   "JOB",
		Description: describe("They go on from where they were.", "twine job resume crunch"),
		Flags:       waitFlags(),
		Action:      interruptible(onJob(suspension{done: "resumed", send: (*api.Client).ResumeJob}.apply)),
	}
}

// suspension is a change that is no rollout, and so has a wait of its own.
type suspension struct {
	suspended bool
	done      string
	send      func(*api.Client, context.Context, structs.JobID, api.WriteOptions) (structs.JobChange, error)
}

func (s suspension) apply(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	change, err := s.send(client, ctx, id, api.WriteOptions{})
	if err != nil {
		return explainWrite(ctx, err)
	}
	if err := out.printJSONIfAsked(change); err != nil {
		return err
	}
	reportWarnings(out, change)

	switch {
	case change.Outcome == structs.OutcomeUnchanged && !s.suspended:
		out.say("%s: unchanged, since it was not suspended", id)
	case cmd.Bool("detach"):
		out.say("%s: to be %s", id, s.done)
	default:
		return s.await(ctx, client, out, id, cmd.Duration("timeout"))
	}
	return nil
}

func (s suspension) await(ctx context.Context, client *api.Client, out *console, id structs.JobID, timeout time.Duration) error {
	return poll(ctx, out, timeout, goesOn("job status", id), func(ctx context.Context, _ *progress) (bool, error) {
		switch status, meta, err := client.JobStatus(ctx, id, api.ReadOptions{Limit: 1}); {
		case err != nil:
			return false, err
		case meta.Stale:
			return false, errNoLeader
		case (status.State == structs.JobSuspended) != s.suspended:
			return true, fmt.Errorf("job %s was changed again before it had been %s, and is now %s", id, s.done, status.State)
		case s.suspended && status.Suspended == status.Running, !s.suspended && status.Suspended == 0:
			out.say("%s: %s, with %s", id, s.done, counted(status.Running, "task"))
			return true, nil
		}
		return false, nil
	})
}

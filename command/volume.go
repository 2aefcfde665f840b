package command

import (
	"context"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func volumeCommand() *cli.Command {
	return &cli.Command{
		Name:        "volume",
		Usage:       "List and delete the directories that outlive jobs",
		Description: describe("", "twine volume list", "twine volume delete db -all"),
		Commands: []*cli.Command{{
			Name:        "list",
			Usage:       "List the volumes, also those of jobs that were deleted",
			Description: describe("", "twine volume list", "twine volume list -machine m7 -json"),
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "entitlement", Usage: "Only the volumes of the entitlement with this `NAME`"},
				&cli.StringFlag{Name: "machine", Usage: "Only those on the machine with this `NAME`"},
				jsonFlag(),
			},
			Action: connected(listVolumes),
		}, {
			Name:      "delete",
			Usage:     "Delete volumes of a job, with their data",
			ArgsUsage: "JOB",
			Description: describe("It waits until the data is gone, but not for a machine that is down.",
				"twine volume delete db -all", "twine volume delete db -index 2 -force"),
			Flags: append([]cli.Flag{
				&cli.BoolFlag{Name: "all", Usage: "Every volume of the job"},
				indexFlag("Only those of the task with index `N`; may be repeated"),
				&cli.StringFlag{Name: "name", Usage: "Only those with this `NAME`"},
				&cli.StringFlag{Name: "machine", Usage: "Only those on the machine with this `NAME`"},
				&cli.BoolFlag{Name: "force", Usage: "Also those that a task still needs; it starts again with an empty one"},
			}, waitFlags()...),
			Before: checkVolumeChoice,
			Action: onJob(deleteVolumes),
		}},
	}
}

func listVolumes(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	volumes, err := client.AllVolumes(ctx, structs.VolumeQuery{Entitlement: cmd.String("entitlement"), Machine: cmd.String("machine")})
	if err != nil {
		return err
	}
	return printVolumes(out, volumes)
}

func printVolumes(out *console, volumes []structs.VolumeStatus) error {
	now := time.Now()
	columns := newTable("JOB", "ENTITLEMENT", "TASK", "VOLUME", "STATE", "MACHINE", "SIZE", "USED", "AGE")
	return printList(out, volumes, columns, func(v structs.VolumeStatus) []any {
		used := v.Used
		if used >= structs.MiB {
			used = used / structs.MiB * structs.MiB
		}
		return []any{v.Job, v.Entitlement, v.Index, v.Name, v.State, v.Machine, v.Size, used, age(v.CreatedAt, now)}
	})
}

func volumeChoice(cmd *cli.Command) structs.DeleteVolumesRequest {
	return structs.DeleteVolumesRequest{
		All: cmd.Bool("all"), Indexes: cmd.IntSlice("index"), Name: cmd.String("name"), Machine: cmd.String("machine"), Force: cmd.Bool("force"),
	}
}

func checkVolumeChoice(ctx context.Context, cmd *cli.Command) (context.Context, error) {
	// An unset shell variable must not widen the choice.
	blank := func(flag string) bool { return cmd.IsSet(flag) && cmd.String(flag) == "" }
	if volumeChoice(cmd).Validate() != nil || blank("name") || blank("machine") {
		return ctx, usageErrorf("say which volumes to delete: either -all, or any of -index, -name and -machine with a value")
	}
	return checkWaitFlags(ctx, cmd)
}

func deleteVolumes(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	ctx, stop := untilInterrupted(ctx)
	defer stop()

	answer, err := client.DeleteVolumes(ctx, id, volumeChoice(cmd), api.WriteOptions{})
	if err != nil {
		return explainWrite(ctx, err)
	}
	if out.json {
		if err := out.printJSON(answer); err != nil {
			return err
		}
	}
	for _, volume := range answer.Volumes {
		out.say("%s: deleting volume %s on %s", volume.TaskID, volume.Name, volume.Machine)
	}
	if cmd.Bool("detach") {
		return nil
	}

	ctx, cancel := within(ctx, cmd.Duration("timeout"))
	defer cancel()
	if err := awaitVolumes(ctx, client, out, id, answer.Volumes); ctx.Err() == nil {
		return err
	}
	return endedEarlyf(`Stopped waiting. The deletion goes on: see "twine volume list", `+
		`and "twine job status %s" for a task that has yet to stop.`, id)
}

// awaitVolumes waits until each of the volumes is gone, or is on a machine that is down.
func awaitVolumes(ctx context.Context, client *api.Client, out *console, id structs.JobID, open []structs.VolumeStatus) error {
	const pause = 200 * time.Millisecond
	for unreached := 0; ; {
		listed, err := client.AllVolumes(ctx, structs.VolumeQuery{Entitlement: id.Entitlement, Job: id.Name})
		if err != nil {
			return err
		}
		open = slices.DeleteFunc(open, func(v structs.VolumeStatus) bool {
			return !slices.ContainsFunc(listed, func(l structs.VolumeStatus) bool { return l.Index == v.Index && l.CreatedAt.Equal(v.CreatedAt) })
		})

		if len(open) == 0 {
			if unreached == 0 {
				out.say("%s: the data is deleted", id)
			}
			return nil
		}

		name := open[0].Machine
		if machine, _, err := client.MachineStatus(ctx, name, api.ReadOptions{}); err == nil && machine.State == structs.MachineDown {
			out.warn("machine %s is down; it deletes its volumes if it returns, and `twine machine remove` forgets them", name)
			open, unreached = slices.DeleteFunc(open, func(v structs.VolumeStatus) bool { return v.Machine == name }), unreached+1
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

package command

import (
	"context"
	"fmt"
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
				filterFlag("entitlement"),
				filterFlag("machine"),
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
				indexesFlag(),
				&cli.StringFlag{Name: "name", Usage: "Only those with this `NAME`"},
				filterFlag("machine"),
				&cli.BoolFlag{Name: "force", Usage: "Also those that a task still needs; it starts again with an empty one"},
			}, waitFlags()...),
			Before: checkVolumeChoice,
			Action: interruptible(onJob(deleteVolumes)),
		}},
	}
}

func listVolumes(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	query := structs.VolumeQuery{Entitlement: cmd.String("entitlement"), Machine: cmd.String("machine")}
	volumes, err := client.AllVolumes(ctx, query)
	if err == nil && len(volumes) == 0 && query.Machine != "" {
		_, _, err = client.MachineStatus(ctx, query.Machine, api.ReadOptions{}) // A misspelt name must not pass for an empty machine.
	}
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
	if volumeChoice(cmd).Validate() != nil {
		return ctx, usageErrorf("say which volumes to delete: either -all, or any of -index, -name and -machine")
	}
	return ctx, nil
}

func deleteVolumes(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	answer, err := client.DeleteVolumes(ctx, id, volumeChoice(cmd), api.WriteOptions{})
	if err != nil {
		return explainWrite(ctx, err)
	}
	if err := out.printJSONIfAsked(answer); err != nil {
		return err
	}
	for _, volume := range answer.Volumes {
		out.say("%s: deleting volume %s on %s", volume.TaskID, volume.Name, volume.Machine)
	}
	if cmd.Bool("detach") {
		return nil
	}

	outlook := fmt.Sprintf(`The change goes on; "twine volume list" shows it, and "twine job status %s" a task that has yet to stop.`, id)
	return poll(ctx, out, cmd.Duration("timeout"), outlook, lookAtVolumes(client, out, id, answer.Volumes))
}

// lookAtVolumes ends once each of the volumes is gone, or is on a machine that is down.
func lookAtVolumes(client *api.Client, out *console, id structs.JobID, open []structs.VolumeStatus) look {
	unreached := false
	return func(ctx context.Context, _ *progress) (bool, error) {
		left, err := client.AllVolumes(ctx, structs.VolumeQuery{Entitlement: id.Entitlement, Job: id.Name})
		if err != nil {
			return false, err
		}
		open = slices.DeleteFunc(open, func(v structs.VolumeStatus) bool {
			return !slices.ContainsFunc(left, func(l structs.VolumeStatus) bool { return l.Index == v.Index && l.CreatedAt.Equal(v.CreatedAt) })
		})

		if len(open) == 0 {
			if !unreached {
				out.say("%s: the data is deleted", id)
			}
			return true, nil
		}

		name := open[0].Machine
		if machine, _, err := client.MachineStatus(ctx, name, api.ReadOptions{}); err == nil && machine.State == structs.MachineDown {
			out.warn("machine %s is down; it deletes its volumes if it returns, and `twine machine remove` forgets them", name)
			open, unreached = slices.DeleteFunc(open, func(v structs.VolumeStatus) bool { return v.Machine == name }), true
		}
		return false, nil
	}
}

package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/bundle"
)

func debugCommand() *cli.Command {
	return &cli.Command{
		Name:  "debug",
		Usage: "Write an archive that helps to debug the cluster, and holds no secret",
		Description: describe("It has the state in summary, the events, and each server's metrics and Go profiles. It has names\n"+
			"and addresses, but no text that a user or a task wrote: no command, value of a variable, URL or log.",
			"twine operator debug", "twine operator debug -out trouble.zip -cpu-profile 0s"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "Write to this new `FILE`", DefaultText: "twine-debug-TIME.zip"},
			&parsedFlag[time.Duration]{
				Name: "cpu-profile", Usage: "Profile each server's CPU for this `DURATION`, or with 0s not at all",
				Value: 5 * time.Second, Config: parseProfileLength,
			},
			jsonFlag(),
		},
		Action: interruptible(connected(writeBundle)),
	}
}

func parseProfileLength(text string) (time.Duration, error) {
	length, err := parseDuration(text)
	if err == nil && (length%time.Second != 0 || length > api.MaxCPUProfileSeconds*time.Second) {
		err = fmt.Errorf("it must be whole seconds, from 0s to %ds", api.MaxCPUProfileSeconds)
	}
	return length, err
}

func writeBundle(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	path := cmp.Or(cmd.String("out"), time.Now().UTC().Format("twine-debug-20060102T150405Z.zip"))
	file, err := createNew(path)
	if err != nil {
		return err
	}

	options := bundle.Options{Version: version, CPUSeconds: int(cmd.Duration("cpu-profile") / time.Second)}
	manifest, err := bundle.Write(ctx, client, file, options)
	if err = cmp.Or(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}

	for _, name := range slices.Sorted(maps.Keys(manifest.Missing)) {
		out.warn("it lacks %s: %s", name, manifest.Missing[name])
	}
	if out.json {
		return out.printJSON(map[string]any{"path": path, "manifest": manifest})
	}
	out.say("Wrote %s, with %s.", path, counted(len(manifest.Files)+1, "file"))
	return nil
}

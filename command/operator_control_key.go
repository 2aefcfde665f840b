package command

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
)

func controlKeyCommand() *cli.Command {
	return &cli.Command{
		Name:        "control-key",
		Usage:       "Print the public key with which controllers verify the cluster's calls",
		Description: describe("It is no secret.", "twine operator control-key"),
		Flags:       []cli.Flag{jsonFlag()},
		Action:      connected(printControlKeys),
	}
}

func printControlKeys(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
	keys, _, err := client.ControlKeys(ctx, api.ReadOptions{})
	switch {
	case err != nil:
		return err
	case out.json:
		return out.printJSON(keys)
	}
	for _, key := range keys.Keys {
		out.say("%s", key)
	}
	return nil
}

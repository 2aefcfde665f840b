package command

import (
	"context"
	"runtime"

	"github.com/urfave/cli/v3"
)

// version is this build's release. A release sets it with
// -ldflags "-X github.com/twine/twine/command.version=1.2.3".
var version = "0.1.0-dev"

func versionCommand() *cli.Command {
	return &cli.Command{
		Name:        "version",
		Usage:       "Print this program's version",
		Description: describe(`It needs no server. "twine server list" shows the servers' versions.`, "twine version"),
		Flags:       []cli.Flag{jsonFlag()},
		Action:      printVersion,
	}
}

func printVersion(_ context.Context, cmd *cli.Command) error {
	out, platform := newConsole(cmd), runtime.GOOS+"/"+runtime.GOARCH
	if out.json {
		return out.printJSON(map[string]string{"version": version, "go": runtime.Version(), "platform": platform})
	}

	out.say("twine %s (%s, %s)", version, runtime.Version(), platform)
	return nil
}

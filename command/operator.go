package command

import "github.com/urfave/cli/v3"

func operatorCommand() *cli.Command {
	return &cli.Command{
		Name:        "operator",
		Usage:       "Check, upgrade, back up and recover the cluster, and manage its keys",
		Description: describe("", "twine operator check", "twine operator snapshot save backup.snap"),
		Commands: append([]*cli.Command{
			checkCommand(), debugCommand(), upgradeCommand(), operatorKeyCommand(), controlKeyCommand(), snapshotCommand(), resumeCommand(),
		}, recoveryCommands()...),
	}
}

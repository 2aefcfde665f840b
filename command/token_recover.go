package command

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func recoverCommand() *cli.Command {
	return &cli.Command{
		Name:  "recover",
		Usage: "Replace a lost admin token, from any server's disk",
		Description: describe("Run it on a server, as a user who can read its data dir. It needs no token, and the cluster must be up.\n"+
			"The token that had the name is revoked.", "twine token recover -out admin.json",
			"twine token recover -name rescue -data-dir /srv/twine -out -"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "data-dir", Usage: "The server's `DIR`", DefaultText: "that of twine agent"},
			&cli.StringFlag{Name: "name", Usage: "The token's `NAME`", Value: "admin"},
			&cli.StringFlag{Name: "out", Usage: tokenOutUsage, Required: true},
			jsonFlag(),
		},
		Action: func(ctx context.Context, cmd *cli.Command) error {
			if err := structs.ValidateName("token", cmd.String("name")); err != nil {
				return usageErrorf("%w", err)
			}
			return deliverToken(cmd, newConsole(cmd), func() (structs.NewToken, api.Config, error) {
				return recoverAdmin(ctx, cmd.String("data-dir"), cmd.String("name"))
			})
		},
	}
}

package command

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func serverCommand() *cli.Command {
	return &cli.Command{
		Name:        "server",
		Usage:       "List and remove servers",
		Description: describe(`"twine agent -server" starts one.`, "twine server list"),
		Commands: []*cli.Command{
			{
				Name:        "list",
				Usage:       "List the servers",
				Description: describe("VOTER and LEADER are of the root group.", "twine server list"),
				Flags:       []cli.Flag{jsonFlag()},
				Action:      connected(listServers),
			},
			{
				Name:        "remove",
				Usage:       "Take a server out of the cluster",
				ArgsUsage:   "SERVER",
				Description: describe("It then no longer counts towards a majority.", "twine server remove server3"),
				Flags:       []cli.Flag{jsonFlag()},
				Action:      connected(removeServer),
			},
		},
	}
}

func listServers(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
	servers, _, err := client.Servers(ctx, api.ReadOptions{})
	if err != nil {
		return err
	}

	columns := newTable("NAME", "ADDRESS", "VOTER", "LEADER", "UP", "VERSION")
	return printList(out, servers, columns, func(s structs.Server) []any {
		return []any{s.Name, s.Address, yesNo(s.Voter), yesNo(s.Leader), yesNo(s.Up), s.Version}
	})
}

func removeServer(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	name := cmd.Args().First()
	if err := client.RemoveServer(ctx, name, api.WriteOptions{}); err != nil {
		return err
	}

	out.say("Removed server %s.", name)
	return out.printJSONIfAsked(map[string]string{"name": name})
}

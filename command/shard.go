package command

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func shardCommand() *cli.Command {
	return &cli.Command{
		Name:        "shard",
		Usage:       "List shards",
		Description: describe("A shard is a Raft group that owns some entitlements.", "twine shard list"),
		Commands: []*cli.Command{{
			Name:        "list",
			Usage:       "List the shards, with their leaders and entitlements",
			Description: describe("", "twine shard list"),
			Flags:       []cli.Flag{jsonFlag()},
			Action:      connected(listShards),
		}},
	}
}

func listShards(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
	shards, _, err := client.Shards(ctx, api.ReadOptions{})
	if err != nil {
		return err
	}

	return printList(out, shards, newTable("NAME", "LEADER", "SERVERS", "ENTITLEMENTS"), func(s structs.Shard) []any {
		return []any{s.Name, s.Leader, strings.Join(s.Servers, ","), strings.Join(s.Entitlements, ",")}
	})
}

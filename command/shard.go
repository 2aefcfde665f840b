package command

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func shardCommand() *cli.Command {
	return &cli.Command{
		Name:  "shard",
		Usage: "Spread entitlements over several Raft groups",
		Description: describe("A shard is a Raft group that owns some entitlements. All of them share one pool of machines.",
			"twine shard create second", "twine entitlement migrate search -shard second"),
		Commands: []*cli.Command{
			{
				Name:        "list",
				Usage:       "List the shards, with their leaders, load and entitlements",
				Description: describe("If the load is uneven, it suggests a migration.", "twine shard list"),
				Flags:       []cli.Flag{jsonFlag()},
				Action:      connected(listShards),
			},
			{
				Name:      "create",
				Usage:     "Make an empty shard",
				ArgsUsage: "SHARD",
				Description: describe("Its servers are chosen across fault domains. A new entitlement goes to the least loaded shard.",
					"twine shard create second", "twine shard create east -region us-east -replicas 5"),
				Flags: []cli.Flag{
					&parsedFlag[int]{Name: "replicas", Usage: "Have `N` servers vote: 3 or 5", DefaultText: "3", Config: wholeNumberIn(3, 5)},
					&cli.StringFlag{Name: "region", Usage: "Keep it in this `REGION`, for the entitlements that live only there"},
					jsonFlag(),
				},
				Action: createShard,
			},
			{
				Name:        "delete",
				Usage:       "Remove a shard",
				ArgsUsage:   "SHARD",
				Description: describe(`It must have no entitlement, and cannot be "first".`, "twine shard delete second"),
				Flags:       []cli.Flag{jsonFlag()},
				Action:      connected(deleteShard),
			},
		},
	}
}

func listShards(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
	shards, _, err := client.Shards(ctx, api.ReadOptions{})
	if err != nil {
		return err
	}

	columns := newTable("NAME", "LEADER", "SERVERS", "REGION", "MACHINES", "JOBS", "TASKS", "ENTITLEMENTS")
	err = printList(out, shards, columns, func(s structs.Shard) []any {
		return []any{s.Name, s.Leader, markAway(s), s.Region, s.Machines, s.Jobs, s.Tasks, firstOf(s.Entitlements, shownEntitlements, ",")}
	}, "REGION")

	for _, shard := range shards {
		switch {
		case !shard.Ready:
			out.say("Shard %s waits for its servers.", shard.Name)
		case shard.Leader == "":
			out.say("Shard %s has no leader: more than half of its servers must be up and in touch.", shard.Name)
		default:
			warnOfFewServers(out, shard)
		}
		for _, migration := range shard.Migrations {
			out.say("Entitlement %s is migrating %s.", migration.Entitlement, describeMigration(migration))
		}
		if move := shard.Suggested; move != nil {
			out.say("To even the load out: twine entitlement migrate %s -shard %s", move.Entitlement, move.To)
		}
	}
	return err
}

// markAway returns a text with no spaces, such as "b4,b5(away)".
func markAway(shard structs.Shard) string {
	names := slices.Clone(shard.Servers)
	for i, name := range names {
		if slices.Contains(shard.Away, name) {
			names[i] += "(away)"
		}
	}
	return strings.Join(names, ",")
}

// warnOfFewServers is only for a region's shard. Any other has as many as the cluster can give.
func warnOfFewServers(out *console, shard structs.Shard) {
	switch voters := len(shard.Servers); {
	case shard.Region == "" || voters >= shard.Replicas:
	case voters < 3:
		out.warn("shard %s has %s, so the loss of one stops it: start more in region %s", shard.Name, counted(voters, "server"), shard.Region)
	default:
		out.warn("shard %s has %d of its %d servers: start more in region %s", shard.Name, voters, shard.Replicas, shard.Region)
	}
}

func createShard(ctx context.Context, cmd *cli.Command) error {
	request := structs.CreateShardRequest{Name: cmd.Args().First(), Replicas: cmd.Int("replicas"), Region: cmd.String("region")}
	if err := new(request.WithDefaults()).Validate(); err != nil {
		return usageErrorf("%w", err)
	}

	out := newConsole(cmd)
	return withClient(ctx, cmd, out, func(client *api.Client) error {
		created, err := client.CreateShard(ctx, request, api.WriteOptions{})
		switch {
		case err != nil:
			return err
		case out.json:
			return out.printJSON(created)
		case created.Ready:
			out.say("Created shard %s, on %s.", created.Name, listed(created.Servers))
			warnOfFewServers(out, created)
		default:
			out.say(`Created shard %s. It waits for its servers: see "twine shard list".`, created.Name)
		}
		return nil
	})
}

func deleteShard(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	name := cmd.Args().First()
	return reportDeleted(out, "shard", name, client.DeleteShard(ctx, name, api.WriteOptions{}))
}

package command

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const keyKindsHelp = "KIND is ca, gossip, secret, server-token or agent-token."

func operatorKeyCommand() *cli.Command {
	return &cli.Command{
		Name:        "key",
		Usage:       "List, rotate and retire the cluster's keys and join tokens",
		Description: describe("None of this restarts a task.", "twine operator key rotate gossip", "twine operator key retire gossip"),
		Commands: []*cli.Command{
			{
				Name:        "list",
				Usage:       "List the keys, and what depends on the old ones",
				Description: describe("Nothing secret is shown.", "twine operator key list"),
				Flags:       []cli.Flag{jsonFlag()},
				Action:      connected(listKeys),
			},
			{
				Name:      "rotate",
				Usage:     "Make a new key or join token",
				ArgsUsage: "KIND",
				Description: describe(keyKindsHelp+" The old one is accepted until it is retired.\n"+
					"It waits until the members that are running use the new key. A join token is printed, once.",
					"twine operator key rotate ca", "twine operator key rotate agent-token > agent.token"),
				Flags: append([]cli.Flag{&parsedFlag[time.Duration]{
					Name: "certificate-lifetime", Config: parseLifetime, DefaultText: "as before",
					Usage: "With ca, let members' certificates last for this `DURATION`",
				}}, waitFlags()...),
				Action: rotateKey,
			},
			{
				Name:      "retire",
				Usage:     "Stop accepting the old keys or join tokens of a kind",
				ArgsUsage: "KIND",
				Description: describe(keyKindsHelp+" It refuses while something depends on one.",
					"twine operator key retire secret", "twine operator key retire ca -force"),
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "id", Usage: "Retire only the key with this `ID`, which may be staged"},
					&cli.BoolFlag{Name: "force", Usage: "Retire it although something depends on it"},
					jsonFlag(),
				},
				Action: retireKeys,
			},
			{
				Name:      "trust",
				Usage:     "Make a client configuration trust the cluster's present CAs, and no other",
				ArgsUsage: "[FILE]",
				Description: describe("FILE is such as admin.json, and is rewritten. By default it is "+configVariable+", or the stored login.",
					"twine operator key trust", "twine operator key trust ci.json"),
				Flags:  []cli.Flag{jsonFlag()},
				Action: trustAuthorities,
			},
		},
	}
}

func listKeys(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
	keys, _, err := client.Keys(ctx, api.ReadOptions{})
	if err != nil {
		return err
	}

	now, columns := time.Now(), newTable("KIND", "ID", "STATE", "AGE", "EXPIRES", "CERTIFICATE-LIFETIME", "WAITS-FOR")
	return printList(out, keys, columns, func(key structs.Key) []any {
		expires := timestamp(valueOr(key.ExpiresAt, time.Time{}))
		return []any{key.Kind, key.ID, key.State, age(key.CreatedAt, now), expires, unlessZero(key.CertificateLifetime), dependentsOf(key)}
	}, "WAITS-FOR")
}

func dependentsOf(key structs.Key) string {
	const shown = 3
	text := strings.Join(key.Dependents[:min(len(key.Dependents), shown)], ", ")
	if key.DependentCount > shown {
		text += fmt.Sprintf(" and %d more", key.DependentCount-shown)
	}
	return text
}

func retireKeys(ctx context.Context, cmd *cli.Command) error {
	kind, out := structs.KeyKind(cmd.Args().First()), newConsole(cmd)
	if err := kind.Validate(); err != nil {
		return usageErrorf("%w", err)
	}
	request := structs.RetireKeysRequest{ID: cmd.String("id"), Force: cmd.Bool("force")}

	return withClient(ctx, cmd, out, func(client *api.Client) error {
		retired, err := client.RetireKeys(ctx, kind, request, api.WriteOptions{})
		switch {
		case err != nil:
			return err
		case out.json:
			return out.printJSON(retired)
		case len(retired.IDs) == 0:
			out.say("There is no old %s key.", kind)
			return nil
		}

		out.say("Retired %s key %s.", kind, strings.Join(retired.IDs, ", "))
		if kind == structs.KeyCA {
			out.say(`Copies of admin.json go on working, and trust the old CA until "twine operator key trust FILE".`)
			out.say(`Save a snapshot now: members would not trust servers that were restored from one before the rotation.`)
		}
		return nil
	})
}

func trustAuthorities(ctx context.Context, cmd *cli.Command) (err error) {
	path := cmd.Args().First()
	if path == "" {
		if path, err = configInUse(); err != nil {
			return err
		}
	}
	config, err := api.LoadConfig(path)
	if err != nil {
		return err
	}

	out := newConsole(cmd)
	return withClientOf(config, out, func(client *api.Client) error {
		authorities, meta, err := client.Authorities(ctx, api.ReadOptions{})
		if err == nil && slices.Contains(meta.Behind, "root") {
			err = errNoLeader
		}
		if err == nil {
			config.CA = authorities.CA
			err = rewriteConfig(path, config)
		}

		switch {
		case err != nil:
			return fmt.Errorf("%s was not changed: %w", path, err)
		case out.json:
			return out.printJSON(authorities)
		}
		out.say("%s now trusts the cluster's %s.", path, counted(strings.Count(config.CA, "-----BEGIN"), "CA"))
		return nil
	})
}

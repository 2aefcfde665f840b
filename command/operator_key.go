package command

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/atomicwriter"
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
				Before: checkWaitFlags,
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

func parseLifetime(text string) (time.Duration, error) {
	lifetime, err := parseDuration(text)
	if err != nil {
		return 0, err
	}
	// In a request, zero means that none is given.
	return lifetime, structs.RotateKeyRequest{CertificateLifetime: structs.Duration(max(lifetime, 1))}.Validate(structs.KeyCA)
}

func listKeys(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
	keys, _, err := client.Keys(ctx, api.ReadOptions{})
	if err != nil {
		return err
	}

	now, columns := time.Now(), newTable("KIND", "ID", "STATE", "AGE", "EXPIRES", "CERTIFICATES LAST", "WAITS FOR")
	return printList(out, keys, columns, func(key structs.Key) []any {
		expires := ""
		if key.ExpiresAt != nil {
			expires = key.ExpiresAt.Format(time.DateOnly)
		}
		return []any{key.Kind, key.ID, key.State, age(key.CreatedAt, now), expires, unlessZero(key.CertificateLifetime), dependentsOf(key)}
	}, "WAITS FOR")
}

func dependentsOf(key structs.Key) string {
	const shown = 3
	text := strings.Join(key.Dependents[:min(len(key.Dependents), shown)], ", ")
	if key.DependentCount > shown {
		text += fmt.Sprintf(" and %d more", key.DependentCount-shown)
	}
	return text
}

func rotateKey(ctx context.Context, cmd *cli.Command) error {
	kind, out := structs.KeyKind(cmd.Args().First()), newConsole(cmd)
	request := structs.RotateKeyRequest{CertificateLifetime: structs.Duration(cmd.Duration("certificate-lifetime"))}
	if err := request.Validate(kind); err != nil {
		return usageErrorf("%w", err)
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()

	return withClient(out, func(client *api.Client) error {
		rotated, err := client.RotateKey(ctx, kind, request, api.WriteOptions{})
		if err != nil {
			return explainWrite(ctx, err)
		}

		var old []structs.Key
		if rotated.Secret == "" && !cmd.Bool("detach") {
			if old, err = followRotation(ctx, client, rotated, cmd.Duration("timeout")); err != nil {
				return err
			}
		}
		return sayRotated(out, rotated, old)
	})
}

func sayRotated(out *console, rotated structs.RotateKeyResponse, old []structs.Key) error {
	switch {
	case out.json:
		return out.printJSON(rotated)
	case rotated.Secret != "":
		out.writeLine(out.err, `Made %s %s, which is shown only now. The old one works until "twine operator key retire %[1]s".`,
			rotated.Kind, rotated.ID)
		_, err := fmt.Fprintln(out.out, rotated.Secret)
		return err
	}

	out.say(`Made %s key %s. The old one is accepted until "twine operator key retire %[1]s".`, rotated.Kind, rotated.ID)
	for _, key := range old {
		if key.DependentCount > 0 {
			out.say("These still depend on %s: %s.", key.ID, dependentsOf(key))
		}
	}
	return nil
}

// followRotation returns the old keys of the kind, once the new one is in use and nothing more moves by itself.
func followRotation(
	ctx context.Context, client *api.Client, rotated structs.RotateKeyResponse, timeout time.Duration,
) ([]structs.Key, error) {
	ctx, cancel := within(ctx, timeout)
	defer cancel()

	for options := (api.ReadOptions{}); ; {
		keys, meta, err := client.Keys(ctx, options)
		switch {
		case ctx.Err() != nil:
			return nil, endedEarlyf(`Stopped waiting for %s key %s. The rotation goes on: see "twine operator key list".`, rotated.Kind, rotated.ID)
		case structs.CodeOf(err) == structs.CodeUnavailable, err == nil && slices.Contains(meta.Behind, "root"):
			time.Sleep(refreshInterval)
			continue
		case err != nil:
			return nil, fmt.Errorf("the rotation is committed, but cannot be followed: %w", err)
		}

		keys = slices.DeleteFunc(keys, func(key structs.Key) bool { return key.Kind != rotated.Kind })
		if !slices.ContainsFunc(keys, func(key structs.Key) bool { return key.ID == rotated.ID }) {
			return nil, fmt.Errorf("%s key %s was retired meanwhile", rotated.Kind, rotated.ID)
		}
		if !slices.ContainsFunc(keys, func(key structs.Key) bool { return key.State == structs.KeyStaged || key.Settling }) {
			return slices.DeleteFunc(keys, func(key structs.Key) bool { return key.State != structs.KeyOld }), nil
		}
		options.Cursor = meta.Cursor
	}
}

func retireKeys(ctx context.Context, cmd *cli.Command) error {
	kind, out := structs.KeyKind(cmd.Args().First()), newConsole(cmd)
	if err := kind.Validate(); err != nil {
		return usageErrorf("%w", err)
	}
	request := structs.RetireKeysRequest{ID: cmd.String("id"), Force: cmd.Bool("force")}
	if cmd.IsSet("id") && request.ID == "" {
		return usageErrorf("-id is empty")
	}

	return withClient(out, func(client *api.Client) error {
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

func trustAuthorities(ctx context.Context, cmd *cli.Command) error {
	path, err := configToRewrite(cmd)
	if err != nil {
		return err
	}
	config, err := api.LoadConfig(path)
	if err != nil {
		return err
	}

	out := newConsole(cmd)
	return withClientOf(config, out, func(client *api.Client) error {
		authorities, meta, err := client.Authorities(ctx, api.ReadOptions{})
		if err == nil && slices.Contains(meta.Behind, "root") {
			err = structs.Errorf(structs.CodeUnavailable, "the servers have no leader")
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

func configToRewrite(cmd *cli.Command) (string, error) {
	switch {
	case cmd.NArg() > 1 || cmd.NArg() == 1 && cmd.Args().First() == "":
		return "", usageErrorf("give one FILE, or none\nUsage: %s", synopsis(cmd))
	case cmd.NArg() == 1:
		return cmd.Args().First(), nil
	case os.Getenv(configVariable) != "":
		return os.Getenv(configVariable), nil
	}
	return loginFile()
}

// rewriteConfig keeps the file's mode, and a link that leads to it.
func rewriteConfig(path string, config api.Config) error {
	if err := config.Validate(); err != nil {
		return err
	}
	text, err := json.MarshalIndent(config, "", "  ")
	if err != nil {
		return err
	}

	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, append(text, '\n'), info.Mode().Perm())
}

package command

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const tokenOutUsage = "Write a configuration with the token to this new `FILE`, or with - to standard output"

func tokenCommand() *cli.Command {
	return &cli.Command{
		Name:        "token",
		Usage:       "Give people and programs access to the API",
		Description: describe("", "twine token create ci -role deployer -entitlement shop -out ci.json", "twine token list"),
		Commands: []*cli.Command{{
			Name:      "create",
			Usage:     "Make an API token",
			ArgsUsage: "TOKEN",
			Description: describe("The secret is shown once: alone on standard output, or with -out in a file like admin.json.",
				"twine token create ci -role deployer -entitlement shop -out ci.json", "twine token create prometheus -role metrics -no-expiry"),
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "role", Usage: "The `ROLE`: admin, operator, deployer, viewer or metrics", Value: "viewer"},
				&cli.StringSliceFlag{Name: "entitlement", Usage: "Reach only this `ENTITLEMENT`; may be repeated"},
				&parsedFlag[time.Duration]{Name: "ttl", Usage: "Expire after this `DURATION`", DefaultText: "2160h, 90 days", Config: parseDuration},
				&cli.BoolFlag{Name: "no-expiry", Usage: "Never expire"},
				&parsedFlag[int]{
					Name: "max-rate", Usage: "Allow `N` requests a second on each server", DefaultText: "by role",
					Config: wholeNumberIn(1, structs.MaxTokenRate),
				},
				&parsedFlag[int]{
					Name: "max-streams", Usage: "Allow `N` open streams on each server", DefaultText: "by role",
					Config: wholeNumberIn(1, structs.MaxTokenStreams),
				},
				&parsedFlag[structs.Bytes]{
					Name: "max-body", Usage: "Allow requests up to this `SIZE`", DefaultText: "8MiB", Config: aboveZero(structs.ParseBytes),
				},
				&cli.StringFlag{Name: "out", Usage: tokenOutUsage},
				jsonFlag(),
			},
			Action: createToken,
		}, {
			Name:        "list",
			Usage:       "List the API tokens and sign-ins, without their secrets",
			Description: describe("", "twine token list", "twine token list -all -json"),
			Flags:       []cli.Flag{&cli.BoolFlag{Name: "all", Usage: "Also those that have lately ended"}, jsonFlag()},
			Action:      connected(listTokens),
		}, {
			Name:        "revoke",
			Usage:       "End a token, and all that it holds open",
			ArgsUsage:   "[TOKEN]",
			Description: describe("", "twine token revoke ci", "twine token revoke -user dev@example.com"),
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "user", Usage: "End every sign-in of this `USER`"},
				&cli.BoolFlag{Name: "force", Usage: "Also the last admin token that does not expire"},
				jsonFlag(),
			},
			Action: revokeToken,
		}, recoverCommand()},
	}
}

func describeGrant(role structs.Role, scope structs.Scope, expires time.Time) string {
	text := "the role " + string(role)
	if scope != nil {
		text += " in " + listed(scope)
	}
	if !expires.IsZero() {
		text += ", until " + timestamp(expires)
	}
	return text
}

func listTokens(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	tokens, err := client.AllTokens(ctx, structs.TokenQuery{All: cmd.Bool("all")})
	if err != nil {
		return err
	}

	now := time.Now()
	return printList(out, tokens, newTable("NAME", "STATE", "ROLE", "SCOPE", "AGE", "EXPIRES", "CREATED-BY"), func(t structs.Token) []any {
		expires := cmp.Or(timestamp(t.ExpiresAt), "never")
		return []any{t.Name, t.State, t.Role, scopeCell(t.Scope), age(t.CreatedAt, now), expires, t.CreatedBy}
	})
}

func scopeCell(scope structs.Scope) string {
	if scope == nil {
		return "(all)"
	}
	return strings.Join(scope, ",")
}

func revokeToken(ctx context.Context, cmd *cli.Command) error {
	request := structs.RevokeTokensRequest{Name: cmd.Args().First(), User: cmd.String("user"), Force: cmd.Bool("force")}
	if request.Validate() != nil {
		return usageErrorf("give one TOKEN, or -user\nUsage: %s", synopsis(cmd))
	}

	out := newConsole(cmd)
	return withClient(ctx, cmd, out, func(client *api.Client) error {
		revocation, err := client.RevokeTokens(ctx, request, api.WriteOptions{})
		if err != nil {
			return err
		}
		for _, server := range revocation.Unreached {
			out.warn("server %s did not answer; if it is running, it honours the token until it has caught up", server)
		}

		if out.json {
			return out.printJSON(revocation)
		}
		out.say("Revoked %s.", listed(revocation.Tokens))
		return nil
	})
}

// checkNotSecret keeps a token's secret out of messages and of the audit log.
func checkNotSecret(name string) error {
	if strings.HasPrefix(name, "twine_api_") {
		return errors.New("that is a token's secret: give its name, which `twine token list` shows")
	}
	return nil
}

package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func tokenCommand() *cli.Command {
	return &cli.Command{
		Name:        "token",
		Usage:       "Give people and programs access to the API",
		Description: describe("", "twine token create ci -role deployer -entitlement shop -out ci.json", "twine token list"),
		Commands: []*cli.Command{{
			Name:      "create",
			Usage:     "Make an API token",
			ArgsUsage: "NAME",
			Description: describe("The secret is shown once: alone on standard output, or with -out in a file like admin.json.",
				"twine token create ci -role deployer -entitlement shop -out ci.json", "twine token create prometheus -role metrics -no-expiry"),
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "role", Usage: "The `ROLE`: admin, operator, deployer, viewer or metrics", Value: "viewer"},
				&cli.StringSliceFlag{Name: "entitlement", Usage: "Reach only the entitlement with this `NAME`; may be repeated"},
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
				&parsedFlag[structs.Bytes]{Name: "max-body", Usage: "Allow requests up to this `SIZE`", DefaultText: "8MiB", Config: parseBodyLimit},
				outFlag("Write a configuration with the token to this new `FILE`, or with - to standard output"),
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
			ArgsUsage:   "[NAME]",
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

func outFlag(usage string) cli.Flag { return &cli.StringFlag{Name: "out", Usage: usage} }

// parseBodyLimit refuses zero, which the API takes for the default.
func parseBodyLimit(text string) (structs.Bytes, error) {
	size, err := structs.ParseBytes(text)
	if err == nil && size == 0 {
		err = errors.New("it must be more than nothing")
	}
	return size, err
}

func tokenRequest(cmd *cli.Command) (structs.CreateTokenRequest, error) {
	body, _ := cmd.Value("max-body").(structs.Bytes)
	request := structs.CreateTokenRequest{
		Name: cmd.Args().First(), Role: structs.Role(cmd.String("role")), NoExpiry: cmd.Bool("no-expiry"),
		Limits: structs.TokenLimits{Rate: cmd.Int("max-rate"), Streams: cmd.Int("max-streams"), Body: body},
	}
	if cmd.IsSet("entitlement") {
		request.Scope = cmd.StringSlice("entitlement")
	}
	if cmd.IsSet("ttl") {
		request.TTL = new(structs.Duration(cmd.Duration("ttl")))
	}

	if err := request.Validate(); err != nil {
		return request, usageErrorf("%w", err)
	}
	return request, nil
}

func createToken(ctx context.Context, cmd *cli.Command) error {
	request, err := tokenRequest(cmd)
	if err != nil {
		return err
	}
	out := newConsole(cmd)
	config, err := findConfig(out)
	if err != nil {
		return err
	}

	return deliverToken(cmd, out, func() (token structs.NewToken, _ api.Config, _ error) {
		err := withClientOf(config, out, func(client *api.Client) (err error) {
			token, err = client.CreateToken(ctx, request, api.WriteOptions{})
			config.Addresses = client.Addresses()
			return err
		})
		return token, config, err
	})
}

// deliverToken makes the file of -out before the token, so that a bad path cannot lose a secret.
func deliverToken(cmd *cli.Command, out *console, create func() (structs.NewToken, api.Config, error)) (err error) {
	path := cmd.String("out")
	if path == "-" && out.json {
		return usageErrorf("-json and -out - both ask for standard output: give one of them")
	}
	destination, finish, err := openOut(cmd, out)
	if err != nil {
		return err
	}
	defer func() { err = finish(err) }()

	token, config, err := create()
	if err != nil {
		return err
	}
	for _, warning := range token.Warnings {
		out.warn("%s", warning)
	}

	if config.Token, config.SignIn = token.Secret, false; destination != nil {
		if err := printConfig(destination, config); err != nil {
			return fmt.Errorf("token %s was made but not written, so revoke it: %w", token.Name, err)
		}
	}

	out.writeLine(out.err, "Token %s has %s.", token.Name, describeGrant(token.Role, token.Scope, token.ExpiresAt))
	switch {
	case out.json && destination != nil:
		return out.printJSON(token.Token)
	case out.json:
		return out.printJSON(token)
	case destination == nil:
		_, err = fmt.Fprintln(out.out, token.Secret)
	case path != "-":
		out.writeLine(out.err, "Use it with `twine login %s`, or %s=%[1]s.", path, configVariable)
	}
	return err
}

// openOut returns where -out leads, or nil. finish removes the file if the command has failed.
func openOut(cmd *cli.Command, out *console) (_ io.Writer, finish func(error) error, _ error) {
	path, nothing := cmd.String("out"), func(err error) error { return err }
	switch {
	case !cmd.IsSet("out"):
		return nil, nothing, nil
	case path == "":
		return nil, nil, usageErrorf("-out is empty: name a file, or - for standard output")
	case path == "-":
		return out.out, nothing, nil
	}

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, nil, fmt.Errorf("%s exists, and may hold another token: remove it, or name another file", path)
	} else if err != nil {
		return nil, nil, err
	}

	return file, func(err error) error {
		if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
			_ = os.Remove(path) // It holds nothing of use.
		}
		return err
	}, nil
}

func printConfig(w io.Writer, config api.Config) error {
	text, err := encodeJSON(config, "  ")
	if err == nil {
		_, err = fmt.Fprintln(w, text)
	}
	return err
}

func describeGrant(role structs.Role, scope structs.Scope, expires time.Time) string {
	text := "the role " + string(role)
	if scope != nil {
		text += " in " + listed(scope)
	}
	if !expires.IsZero() {
		text += ", until " + expires.Local().Format(time.RFC3339)
	}
	return text
}

func listTokens(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	tokens, err := client.AllTokens(ctx, structs.TokenQuery{All: cmd.Bool("all")})
	if err != nil {
		return err
	}

	now := time.Now()
	return printList(out, tokens, newTable("NAME", "STATE", "ROLE", "SCOPE", "AGE", "ENDS", "CREATED BY"), func(t structs.Token) []any {
		ends := "never"
		if !t.ExpiresAt.IsZero() {
			ends = t.ExpiresAt.Local().Format(time.RFC3339)
		}
		return []any{t.Name, t.State, t.Role, scopeCell(t.Scope), age(t.CreatedAt, now), ends, t.CreatedBy}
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
	if cmd.NArg() > 1 || request.Validate() != nil {
		return usageErrorf("give the NAME of one token, or -user\nUsage: %s", synopsis(cmd))
	}
	if strings.HasPrefix(request.Name, "twine_api_") {
		return usageErrorf("that is a token's secret: give its name, which `twine token list` shows")
	}

	out := newConsole(cmd)
	return withClient(out, func(client *api.Client) error {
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

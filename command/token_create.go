package command

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func tokenRequest(cmd *cli.Command) (structs.CreateTokenRequest, error) {
	request := structs.CreateTokenRequest{
		Name: cmd.Args().First(), Role: structs.Role(cmd.String("role")), NoExpiry: cmd.Bool("no-expiry"),
		Limits: structs.TokenLimits{Rate: cmd.Int("max-rate"), Streams: cmd.Int("max-streams"), Body: flagValue[structs.Bytes](cmd, "max-body")},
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

	return withConfig(ctx, cmd, out, func(config api.Config, client *api.Client) error {
		return deliverToken(cmd, out, func() (structs.NewToken, api.Config, error) {
			token, err := client.CreateToken(ctx, request, api.WriteOptions{})
			config.Addresses = client.Addresses()
			return token, config, err
		})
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
	out.warnOf(token.Warnings)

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

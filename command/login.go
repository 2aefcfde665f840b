package command

import (
	"context"
	"fmt"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
)

func loginCommand() *cli.Command {
	return &cli.Command{
		Name:      "login",
		Usage:     "Store a cluster's admin.json for later commands, or sign in",
		ArgsUsage: "[FILE]",
		Description: describe("The file is tried against the cluster first. A FILE of - is standard input. The file of\n"+
			"`twine oidc status -out` has you sign in at the cluster's provider, and no FILE does that again.",
			"twine login admin.json", "twine login cluster.json -device",
			"ssh server1 sudo cat /var/lib/twine/admin.json | twine login -"),
		Flags:  append(signInFlags(), jsonFlag()),
		Action: login,
	}
}

// configToLogIn returns the command's file or, with none, the stored login if that was a sign-in.
func configToLogIn(cmd *cli.Command) (api.Config, error) {
	switch source := cmd.Args().First(); {
	case source == "-":
		return api.ReadConfig(cmd.Root().Reader)
	case source != "":
		return api.LoadConfig(source)
	}

	if path, err := loginFile(); err == nil {
		if stored, err := api.LoadConfig(path); err == nil && stored.SignIn {
			return stored, nil
		}
	}
	return api.Config{}, usageErrorf("FILE is missing, and there is no earlier sign-in to repeat\nUsage: %s", synopsis(cmd))
}

func login(ctx context.Context, cmd *cli.Command) error {
	config, err := configToLogIn(cmd)
	if err != nil {
		return err
	}

	out := newConsole(cmd)
	if config.SignIn {
		if config.Token, err = signIn(ctx, cmd, out, config); err != nil {
			return err
		}
	} else if cmd.IsSet("device") || cmd.IsSet("no-browser") || cmd.IsSet("role") {
		return usageErrorf("-device, -no-browser and -role are for signing in, and this file has a token of its own")
	}

	return withClientOf(config, out, func(client *api.Client) error {
		identity, err := client.Identity(ctx)
		if err != nil {
			return fmt.Errorf("nothing was stored: %w", err)
		}

		path, err := storeLogin(config)
		if err != nil {
			return fmt.Errorf("store the login: %w", err)
		}

		switch dev, _ := runningDevConfig(); {
		case os.Getenv(configVariable) != "":
			out.warn("%s is set, and commands will use it in place of this login", configVariable)
		case dev != "":
			out.warn("a -dev agent is running, and commands will use it in place of this login until it stops")
		}

		if out.json {
			return out.printJSON(identity)
		}
		out.say("Logged in to %s with %s. The login is in %s.",
			client.Addresses()[0], describeGrant(identity.Role, identity.Scope, identity.ExpiresAt), path)
		return nil
	})
}

package command

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
)

func loginCommand() *cli.Command {
	return &cli.Command{
		Name:      "login",
		Usage:     "Store a cluster's admin.json for later commands",
		ArgsUsage: "FILE",
		Description: describe("The file is tried against the cluster first. A FILE of - is standard input.",
			"twine login admin.json",
			"ssh server1 sudo cat /var/lib/twine/admin.json | twine login -"),
		Flags:  []cli.Flag{jsonFlag()},
		Action: login,
	}
}

func loginFile() (string, error) {
	dir, err := configDir()
	return filepath.Join(dir, "config.json"), err
}

func login(ctx context.Context, cmd *cli.Command) (err error) {
	var config api.Config
	if source := cmd.Args().First(); source == "-" {
		config, err = api.ReadConfig(cmd.Root().Reader)
	} else {
		config, err = api.LoadConfig(source)
	}
	if err != nil {
		return err
	}

	out := newConsole(cmd)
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
		out.say("Logged in to %s with the role %s. The login is in %s.", client.Addresses()[0], identity.Role, path)
		return nil
	})
}

func storeLogin(config api.Config) (path string, err error) {
	if path, err = loginFile(); err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}

	text, err := json.MarshalIndent(config, "", "  ")
	if err != nil {
		return "", err
	}
	return path, atomicwriter.WriteFile(path, append(text, '\n'), 0o600)
}

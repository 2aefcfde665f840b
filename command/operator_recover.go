package command

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/offline"
)

func recoveryCommands() []*cli.Command {
	return []*cli.Command{{
		Name:  "recover",
		Usage: "Rebuild a cluster that has lost its majority, from one server's disk",
		Description: describe("Stop every server first. This one then goes on as after a restore, from the newest\n"+
			"state that it has. The others must join it with empty data dirs.", "twine operator recover -data-dir /var/lib/twine"),
		Flags:  []cli.Flag{dataDirFlag("The surviving server's `DIR`"), jsonFlag()},
		Action: recoverCluster,
	}, {
		Name:      "rejoin",
		Usage:     "Have a damaged server join its cluster afresh",
		ArgsUsage: "HOST [HOST...]",
		Description: describe("The server must be stopped, and the HOSTs are other servers, which must have a majority.\n"+
			"Its state is set aside. Its snapshots, and the tasks that it runs, stay.",
			"twine operator rejoin 10.0.0.2 10.0.0.3 -data-dir /var/lib/twine -token-file server.token"),
		Flags: []cli.Flag{
			dataDirFlag("The damaged server's `DIR`"),
			&cli.StringFlag{Name: "token-file", Usage: "Read the servers' join token from `FILE`", Required: true},
		},
		Action: rejoinServer,
	}, {
		Name:      "relocate",
		Usage:     "Tell this CLI, a server or an agent where the servers have moved to",
		ArgsUsage: "HOST [HOST...]",
		Description: describe("With -data-dir, that member looks there from its next start.",
			"twine operator relocate 10.1.0.1 10.1.0.2 10.1.0.3 -data-dir /var/lib/twine", "twine operator relocate 10.1.0.1"),
		Flags:  []cli.Flag{&cli.StringFlag{Name: "data-dir", Usage: "Tell the member whose data dir is `DIR`"}},
		Action: relocate,
	}}
}

func recoverCluster(_ context.Context, cmd *cli.Command) error {
	dir := cmd.String("data-dir")
	snapshot, aside, err := offline.Recover(dir)
	if err != nil {
		return err
	}

	out := newConsole(cmd)
	out.say("The server's old state is in %s. It has the cluster's keys: delete it once all is well.", aside)
	return printRestored(out, snapshot, dir)
}

// hostsOf checks the arguments as -join would.
func hostsOf(cmd *cli.Command) ([]string, error) {
	var options agentOptions
	for _, host := range cmd.Args().Slice() {
		if err := options.addJoin(host); err != nil {
			return nil, usageErrorf("%w", err)
		}
	}
	return options.join, nil
}

func rejoinServer(_ context.Context, cmd *cli.Command) error {
	hosts, err := hostsOf(cmd)
	if err != nil {
		return err
	}
	dir := cmd.String("data-dir")

	options := agentOptions{tokenFile: cmd.String("token-file")}
	token, err := options.readToken()
	if err != nil {
		return err
	}
	aside, err := offline.Rejoin(dir, hosts, token)
	if err != nil {
		return err
	}

	out := newConsole(cmd)
	out.say("The server's old state is in %s. It has the cluster's keys: delete it once all is well.", aside)
	out.say("Start the server with its usual flags. With the same name and address, it takes its old place.")
	return nil
}

func relocate(ctx context.Context, cmd *cli.Command) error {
	hosts, err := hostsOf(cmd)
	if err != nil {
		return err
	}

	out := newConsole(cmd)
	if !cmd.IsSet("data-dir") {
		return relocateLogin(ctx, out, hosts)
	}
	if err := offline.Relocate(cmd.String("data-dir"), hosts); err != nil {
		return err
	}
	out.say("From its next start, this member also looks for the servers at %s.", listed(hosts))
	return nil
}

// relocateLogin changes the file that commands use, once the cluster has answered at one of the hosts.
func relocateLogin(ctx context.Context, out *console, hosts []string) error {
	path, err := configInUse()
	if err != nil {
		return err
	}
	config, err := api.LoadConfig(path)
	if err != nil {
		return err
	}

	config.Addresses = nil
	for _, host := range hosts {
		config.Addresses = append(config.Addresses, api.Address(host))
	}
	rememberServers(config, nil)

	return withClientOf(config, out, func(client *api.Client) error {
		if _, err := client.Identity(ctx); err != nil {
			return fmt.Errorf("%s was not changed: %w", path, err)
		}

		if err := rewriteConfig(path, config); err != nil {
			return err
		}
		out.say("%s now names the servers at %s.", path, listed(hosts))
		return nil
	})
}

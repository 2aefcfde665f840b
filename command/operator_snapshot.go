package command

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/archive"
	"github.com/twine/twine/command/offline"
	"github.com/twine/twine/structs"
)

func snapshotCommand() *cli.Command {
	passphrase := func(verb string) cli.Flag {
		return &cli.StringFlag{Name: "passphrase-file", Usage: verb + " with the passphrase in `FILE`"}
	}
	identity := func() cli.Flag {
		return &cli.StringFlag{Name: "identity-file", Usage: "Decrypt with the age secret key in `FILE`"}
	}

	return &cli.Command{
		Name:        "snapshot",
		Usage:       "Back up the cluster, and restore it",
		Description: describe("", "twine operator snapshot save backup.snap"),
		Commands: []*cli.Command{{
			Name:      "save",
			Usage:     "Save all that the servers store, with the keys",
			ArgsUsage: "FILE",
			Description: describe("Whoever can read the file controls the cluster. A FILE of - is standard output.",
				"twine operator snapshot save backup.snap", "twine operator snapshot save backup.snap -passphrase-file passphrase.txt"),
			Flags: []cli.Flag{
				&cli.StringSliceFlag{Name: "recipient", Usage: "Encrypt to this age public `KEY`; may be repeated"}, passphrase("Encrypt"),
			},
			Action: saveSnapshot,
		}, {
			Name:      "inspect",
			Usage:     "Check a snapshot, and say what it holds",
			ArgsUsage: "FILE",
			Description: describe("It makes the checks of a restore, and needs no cluster. A FILE of - is standard input.",
				"twine operator snapshot inspect backup.snap"),
			Flags:  []cli.Flag{identity(), passphrase("Decrypt"), jsonFlag()},
			Action: inspectSnapshot,
		}, {
			Name:      "restore",
			Usage:     "Make an empty data dir that of a restored cluster's first server",
			ArgsUsage: "FILE",
			Description: describe("No server of the old cluster may be running, now or later. A FILE of - is standard input.",
				"twine operator snapshot restore backup.snap -data-dir /var/lib/twine"),
			Flags:  []cli.Flag{dataDirFlag("Restore into `DIR`"), identity(), passphrase("Decrypt"), jsonFlag()},
			Action: restoreSnapshot,
		}},
	}
}

// dataDirFlag has no default, since a wrong guess could cost a cluster.
func dataDirFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "data-dir", Usage: usage, Required: true}
}

func saveSnapshot(ctx context.Context, cmd *cli.Command) error {
	out, path := newConsole(cmd), cmd.Args().First()
	recipients, err := recipientsOf(cmd)
	if err != nil {
		return err
	}
	if _, _, terminal := terminalSize(out.out); path == "-" && terminal {
		return usageErrorf("a snapshot is not text: name a file, or pipe it into a program")
	}
	if info, err := os.Stat(path); path != "-" && err == nil && !info.Mode().IsRegular() {
		return usageErrorf("%s is not a plain file: name one, or - for standard output", path)
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	return withClient(ctx, cmd, out, func(client *api.Client) error {
		download := func(w io.Writer) error { return client.SaveSnapshot(ctx, w) }
		if path == "-" {
			return archive.Encrypt(out.out, recipients, download)
		}
		if err := archive.Save(path, recipients, download); err != nil {
			return fmt.Errorf("%s was not saved: %w", path, err)
		}

		if len(recipients) > 0 {
			out.say("Saved %s, encrypted.", path)
		} else {
			out.say("Saved %s. It holds the cluster's keys and is not encrypted, so keep it as safe as a server's disk.", path)
		}
		return nil
	})
}

// withSnapshot calls use with the file that the command names.
func withSnapshot(cmd *cli.Command, use func(offline.File) (structs.Snapshot, error)) (none structs.Snapshot, err error) {
	file := offline.File{Path: cmd.Args().First(), Content: cmd.Root().Reader}
	if file.Identities, err = identitiesOf(cmd); err != nil {
		return none, err
	}
	if file.Path == "-" {
		file.Path = "standard input"
		return use(file)
	}

	opened, err := os.Open(file.Path)
	if err != nil {
		return none, err
	}
	defer opened.Close()
	file.Content = opened
	return use(file)
}

func inspectSnapshot(_ context.Context, cmd *cli.Command) error {
	snapshot, err := withSnapshot(cmd, offline.File.Inspect)
	if err != nil {
		return err
	}
	return printSnapshot(newConsole(cmd), snapshot)
}

func printSnapshot(out *console, snapshot structs.Snapshot) error {
	if out.json {
		return out.printJSON(snapshot)
	}

	rows := &table{}
	rows.add("Cluster", snapshot.Cluster)
	rows.add("Taken", timestamp(snapshot.TakenAt)+", "+age(snapshot.TakenAt, time.Now())+" ago")
	rows.addIf("By", snapshot.Server)
	rows.addIf("Version", snapshot.Version)
	rows.add("Feature level", snapshot.FeatureLevel)
	rows.add("Shards", strings.Join(snapshot.Shards, ", "))
	rows.add("Holds", listed([]string{
		counted(snapshot.Entitlements, "entitlement"), counted(snapshot.Machines, "machine"), counted(snapshot.Jobs, "job"),
		counted(snapshot.Tasks, "task"), counted(snapshot.Secrets, "secret"), counted(snapshot.Volumes, "volume"),
	}))
	return out.printTable(rows)
}

func restoreSnapshot(_ context.Context, cmd *cli.Command) error {
	dir := cmd.String("data-dir")
	snapshot, err := withSnapshot(cmd, func(file offline.File) (structs.Snapshot, error) { return file.Restore(dir) })
	if err != nil {
		return err
	}
	return printRestored(newConsole(cmd), snapshot, dir)
}

func printRestored(out *console, snapshot structs.Snapshot, dir string) error {
	if err := printSnapshot(out, snapshot); err != nil {
		return err
	}

	out.say("")
	out.say("Restored into %s. No other server of the old cluster may ever start with its old data dir. Next:", dir)
	out.say("  1. Start a server here with -data-dir %s. It writes admin.json and the join tokens.", dir)
	out.say("  2. Join more servers, each with an empty data dir.")
	out.say(`  3. Run "twine operator resume". Until then no task is started or stopped.`)
	return nil
}

package command

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func secretCommand() *cli.Command {
	return &cli.Command{
		Name:  "secret",
		Usage: "Store values that only tasks can read",
		Description: describe(`A SECRET is ENTITLEMENT/NAME. A bare NAME is in $TWINE_ENTITLEMENT, else in "default".`,
			"twine secret put db-password < password.txt"),
		Commands: []*cli.Command{{
			Name:      "put",
			Usage:     "Set a secret from standard input, and roll it out",
			ArgsUsage: "SECRET",
			Description: describe("A value of one line loses its line ending. At a terminal it is asked for, unseen.",
				"twine secret put db-password < password.txt", "twine secret put shop/tls-key -raw < key.der"),
			Flags:        append([]cli.Flag{&cli.BoolFlag{Name: "raw", Usage: "Keep every byte as it is"}}, waitFlags()...),
			ArgValidator: checkPutArguments,
			Action:       putSecret,
		}, {
			Name:        "list",
			Usage:       "List the secrets of every entitlement, without their values",
			Description: describe("", "twine secret list", "twine secret list -entitlement default -json"),
			Flags:       []cli.Flag{filterFlag("entitlement"), jsonFlag()},
			Action:      connected(listSecrets),
		}, {
			Name:        "delete",
			Usage:       "Remove a secret that no job needs",
			ArgsUsage:   "SECRET",
			Description: describe("", "twine secret delete db-password"),
			Flags:       []cli.Flag{jsonFlag()},
			Action:      connected(deleteSecret),
		}},
	}
}

// checkPutArguments does not repeat an argument that is one too many, since that is likely the value.
func checkPutArguments(ctx context.Context, cmd *cli.Command) error {
	if cmd.NArg() > 1 {
		return usageErrorf("a secret's value is read from standard input, where no list of processes shows it: twine secret put SECRET < FILE")
	}
	return checkArguments(ctx, cmd)
}

func putSecret(ctx context.Context, cmd *cli.Command) error {
	entitlement, name, err := splitName(cmd.Args().First())
	if err != nil {
		return err
	}
	out := newConsole(cmd)
	value, err := readSecret(cmd.Root().Reader, out.err, cmd.Bool("raw"))
	if err != nil {
		return err
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	return withClient(ctx, cmd, out, func(client *api.Client) error {
		change, err := client.PutSecret(ctx, entitlement, name, value, api.WriteOptions{})
		if err != nil {
			return explainWrite(ctx, err)
		}
		if err := out.printJSONIfAsked(change); err != nil {
			return err
		}

		out.say("secret %s/%s: %s, version %d", change.Entitlement, change.Name, change.Outcome, change.Version)
		for _, job := range change.Jobs {
			out.say("%s: updating to version %d", job.JobID, job.Version)
		}
		if len(change.Jobs) == 0 {
			return nil
		}
		return await(ctx, client, out, change.Jobs, waitOptionsOf(cmd))
	})
}

func readSecret(input io.Reader, prompt io.Writer, raw bool) ([]byte, error) {
	if file, is := input.(*os.File); is && term.IsTerminal(int(file.Fd())) {
		_, _ = fmt.Fprint(prompt, "Value, on one line: ")
		defer func() { _, _ = fmt.Fprintln(prompt) }()
		return term.ReadPassword(int(file.Fd()))
	}

	if !raw {
		input = transform.NewReader(input, unicode.BOMOverride(transform.Nop))
	}
	const lineEnding = len("\r\n")
	value, err := io.ReadAll(io.LimitReader(input, int64(structs.MaxSecretBytes+lineEnding+1)))
	if err != nil {
		return nil, fmt.Errorf("read the secret from standard input: %w", err)
	}

	if line := bytes.TrimRight(value, "\r\n"); !raw && utf8.Valid(value) && !bytes.ContainsAny(line, "\r\n") {
		value = line
	}
	return value, nil
}

func listSecrets(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	secrets, err := client.AllSecrets(ctx, cmd.String("entitlement"))
	if err != nil {
		return err
	}

	now := time.Now()
	return printList(out, secrets, newTable("NAME", "ENTITLEMENT", "VERSION", "AGE", "JOBS"), func(s structs.Secret) []any {
		return []any{s.Name, s.Entitlement, s.Version, age(s.UpdatedAt, now), strings.Join(s.Jobs, ",")}
	})
}

func deleteSecret(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	entitlement, name, err := splitName(cmd.Args().First())
	if err != nil {
		return err
	}
	return reportDeleted(out, "secret", entitlement+"/"+name, client.DeleteSecret(ctx, entitlement, name, api.WriteOptions{}))
}

package command

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/command/importer"
)

func jobImportCommand() *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "Print a Nomad job or a Compose file as Twine jobs",
		ArgsUsage: "FILE",
		Description: describe(
			"It needs no server. What does not carry over is listed with its line, on standard error and as\n"+
				"comments. Variables stay variables, and -var gives one a new default. A FILE of - is standard input.",
			"twine job import web.nomad.hcl > web.hcl",
			"twine job import compose.yaml -var TAG=1.5 > shop.hcl"),
		Flags: append(variableFlags(), jsonFlag(),
			&cli.BoolFlag{Name: "fetch-checksums", Usage: "Download each artifact that has no SHA-256, and write that in"}),
		Action: importFile,
	}
}

func importFile(ctx context.Context, cmd *cli.Command) error {
	out := newConsole(cmd)
	result, err := importer.Import(ctx, cmd.Args().First(), importer.Options{
		Vars: cmd.StringSlice("var"), VarFiles: cmd.StringSlice("var-file"), Stdin: cmd.Root().Reader,
		FetchChecksums: cmd.Bool("fetch-checksums"),
	})
	if err != nil {
		return err
	}

	if out.json {
		err = out.printJSON(result)
	} else {
		_, err = io.WriteString(out.out, result.Text)
	}
	for _, note := range result.Notes {
		out.writeLine(out.err, "%s:%d: %s", result.Name, note.Line, note.Message)
	}

	if err == nil && len(result.Problems) > 0 {
		return errors.New("the jobs were printed, but must be mended before they can run:\n" + strings.Join(result.Problems, "\n"))
	}
	return err
}

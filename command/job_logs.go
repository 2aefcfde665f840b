package command

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const timestampLayout = "2006-01-02T15:04:05.000Z07:00"

func jobLogsCommand() *cli.Command {
	return &cli.Command{
		Name:      "logs",
		Usage:     "Print what a job's tasks wrote",
		ArgsUsage: "JOB",
		Description: describe(
			"The tasks' standard output and error are merged by time. With several tasks, each line\n"+
				"starts with its task's index.",
			"twine job logs web", "twine job logs web -follow -tail 10", "twine job logs web -index 0 -previous"),
		Flags: []cli.Flag{
			indexFlag("Only the task with index `N`; may be repeated"),
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "Go on with new lines, and with later runs"},
			&cli.BoolFlag{Name: "previous", Usage: "Read the run before the current one"},
			tailFlag("Start with the last `N` lines of each task", "all"),
			&cli.BoolFlag{Name: "timestamps", Usage: "Start each line with its time"},
			jsonFlag(),
		},
		Action: func(ctx context.Context, cmd *cli.Command) error {
			if cmd.Bool("follow") && cmd.Bool("previous") {
				return usageErrorf("the previous run has ended, so -previous cannot go with -follow")
			}
			return onJob(showLogs)(ctx, cmd)
		},
	}
}

func showLogs(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	query := structs.LogQuery{
		Indexes:  slices.Compact(slices.Sorted(slices.Values(cmd.IntSlice("index")))),
		Previous: cmd.Bool("previous"),
		Follow:   cmd.Bool("follow"),
		Tail:     tail(cmd),
	}

	_, _, terminal := terminalSize(out.out)
	format := &logFormat{prefix: len(query.Indexes) > 1, timestamps: cmd.Bool("timestamps"), escape: terminal}
	if len(query.Indexes) == 0 && !out.json {
		status, meta, err := client.JobStatus(ctx, id, api.ReadOptions{Limit: 2})
		if err != nil {
			return err
		}
		format.prefix = len(status.Tasks) > 1 || meta.NextPage != ""
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()

	unread := map[int]bool{}
	lines := withoutProblems(client.JobLogs(ctx, id, query), func(line structs.LogLine) {
		unread[line.Index] = true
		out.warn("task %d: %s", line.Index, line.Problem)
	})

	err := streamPrinter[structs.LogLine]{out: out, follow: query.Follow, text: format.print}.print(ctx, lines)
	format.endLine(out.out)
	if err == nil && len(unread) > 0 {
		return fmt.Errorf("the logs of %s could not be read", counted(len(unread), "task"))
	}
	return err
}

func withoutProblems(
	lines iter.Seq2[structs.LogLine, error], problem func(structs.LogLine),
) iter.Seq2[structs.LogLine, error] {
	return func(yield func(structs.LogLine, error) bool) {
		for line, err := range lines {
			if line.Problem != "" {
				problem(line)
			} else if !yield(line, err) {
				return
			}
		}
	}
}

// logFormat writes log lines for people.
type logFormat struct {
	prefix     bool
	timestamps bool
	// escape is for a terminal. A pipe gets the task's own bytes.
	escape bool

	// last is the line before, if there was one.
	last *structs.LogLine
}

func (f *logFormat) print(w io.Writer, line structs.LogLine) {
	// A job may grow while it is followed.
	f.prefix = f.prefix || f.last != nil && f.last.Index != line.Index

	continues := f.last != nil && f.last.Partial &&
		f.last.Index == line.Index && f.last.Run == line.Run && f.last.Stream == line.Stream
	if !continues {
		f.endLine(w)
		if f.timestamps {
			_, _ = fmt.Fprintf(w, "%s ", line.Time.Local().Format(timestampLayout))
		}
		if f.prefix {
			_, _ = fmt.Fprintf(w, "[%d] ", line.Index)
		}
	}

	text := line.Text
	if f.escape {
		text = printable(text)
	}
	if !line.Partial {
		text += "\n"
	}
	_, _ = io.WriteString(w, text)
	f.last = &line
}

// endLine closes a line whose rest has not come, so that no other is glued to it.
func (f *logFormat) endLine(w io.Writer) {
	if f.last != nil && f.last.Partial {
		_, _ = io.WriteString(w, "\n")
	}
}

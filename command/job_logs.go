package command

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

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
			indexesFlag(),
			followFlag("Go on with new lines, and with later runs"),
			&cli.BoolFlag{Name: "previous", Usage: "Read the run before the current one"},
			tailFlag("Start with the last `N` lines of each task", "all"),
			sinceFlag(),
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
		Tail:     ifGiven[int](cmd, "tail"),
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

	// A follow never ends by itself, so it says at once what would keep it silent.
	if query.Follow {
		explainSilence(ctx, client, out, id, query.Indexes, couldNotStart)
	}

	unread, silent, since := map[int]bool{}, true, flagValue[time.Time](cmd, "since")
	lines := filtered(client.JobLogs(ctx, id, query), func(line structs.LogLine) bool {
		silent = false
		if line.Problem != "" {
			unread[line.Index] = true
			out.warn("task %d: %s", line.Index, line.Problem)
		}
		return line.Problem == "" && !line.Time.Before(since)
	})

	err := streamPrinter[structs.LogLine]{out: out, follow: query.Follow, text: format.print}.print(ctx, lines)
	format.endLine(out.out)
	if err == nil && len(unread) > 0 {
		return fmt.Errorf("the logs of %s could not be read", counted(len(unread), "task"))
	}

	if err == nil && silent && !query.Follow && (query.Tail == nil || *query.Tail > 0) {
		explainSilence(ctx, client, out, id, query.Indexes, func(task structs.TaskStatus) bool {
			return isFailure(task.LastExit) || task.State == structs.TaskPending
		})
	}
	return err
}

func couldNotStart(task structs.TaskStatus) bool {
	return task.State != structs.TaskRunning && task.LastExit != nil && task.LastExit.Cause == structs.ExitStartFailed
}

// explainSilence says why the tasks that picks accepts have written nothing. It
// looks at one page of tasks, and says nothing if it cannot read that.
func explainSilence(
	ctx context.Context, client *api.Client, out *console, id structs.JobID, indexes []int,
	picks func(structs.TaskStatus) bool,
) {
	const mostLines = 8

	status, _, _ := client.JobStatus(ctx, id, api.ReadOptions{})
	tasks := slices.DeleteFunc(status.Tasks, func(task structs.TaskStatus) bool {
		return !picks(task) || len(indexes) > 0 && !slices.Contains(indexes, task.Index)
	})

	notes := explainTasks(tasks, time.Now())
	for _, note := range notes[:min(len(notes), mostLines)] {
		if strings.HasPrefix(note, " ") {
			out.writeLine(out.err, "%s", note)
		} else {
			out.warn("no output from %s", note)
		}
	}
}

// logFormat writes log lines for people.
type logFormat struct {
	prefix     bool
	timestamps bool
	// escape is for a terminal. A pipe gets control characters as they are.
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

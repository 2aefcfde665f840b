package command

import (
	"cmp"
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

const recentEvents = 50

var eventTypeWidth = len(slices.MaxFunc(structs.EventTypes, func(a, b string) int { return len(a) - len(b) }))

func eventsCommand() *cli.Command {
	return &cli.Command{
		Name:  "events",
		Usage: "Show what has happened in the cluster",
		Description: describe("With -since, or with -json and no -follow, all events that are kept are the default.",
			"twine events", "twine events -follow -job web", "twine events -type machine.down -since 24h"),
		Flags: []cli.Flag{
			followFlag("Go on with new events"),
			tailFlag("Start with the newest `N` events", fmt.Sprint(recentEvents)),
			&cli.BoolFlag{Name: "all", Usage: "Start with the oldest event that is kept"},
			sinceFlag(),
			&cli.StringFlag{Name: "after", Usage: "Start after the event with this `CURSOR`, from -json"},
			filterFlag("job"),
			filterFlag("entitlement"),
			filterFlag("machine"),
			&cli.StringFlag{Name: "type", Usage: "Only this `TYPE`, such as task.failed, or this noun, such as task"},
			jsonFlag(),
		},
		Action: filtering(showEvents),
	}
}

func showEvents(ctx context.Context, cmd *cli.Command) error {
	query, err := eventQuery(cmd)
	if err != nil {
		return err
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()

	out := newConsole(cmd)
	return withClient(ctx, cmd, out, func(client *api.Client) error {
		warnOfUnknownSubjects(ctx, client, out, query)

		printer := streamPrinter[structs.Event]{out: out, follow: query.Follow, text: printEvent}
		since := flagValue[time.Time](cmd, "since")
		return printer.print(ctx, filtered(client.Events(ctx, query), func(event structs.Event) bool { return !event.Time.Before(since) }))
	})
}

// warnOfUnknownSubjects tells a misspelt name from a quiet one. What is gone may
// still have events. A read that fails is left for the stream itself to report.
func warnOfUnknownSubjects(ctx context.Context, client *api.Client, out *console, query structs.EventQuery) {
	warnIfUnknown := func(subject string, lookup error, about structs.EventQuery) {
		if code := structs.CodeOf(lookup); code != structs.CodeNotFound && code != structs.CodeInvalid {
			return
		}

		about.Tail = new(1)
		for range client.Events(ctx, about) {
			return
		}
		out.warn("there is no %s, and no event of one is kept", subject)
	}

	if query.Job != "" {
		id := structs.JobID{Entitlement: query.Entitlement, Name: query.Job}
		_, _, err := client.JobStatus(ctx, id, api.ReadOptions{Limit: 1})
		warnIfUnknown("job "+id.String(), err, structs.EventQuery{Entitlement: id.Entitlement, Job: id.Name})
	}
	if query.Entitlement != "" && query.Job == "" {
		_, _, err := client.EntitlementStatus(ctx, query.Entitlement, api.ReadOptions{})
		warnIfUnknown("entitlement "+query.Entitlement, err, structs.EventQuery{Entitlement: query.Entitlement})
	}
	if query.Machine != "" {
		_, _, err := client.MachineStatus(ctx, query.Machine, api.ReadOptions{})
		warnIfUnknown("machine "+query.Machine, err, structs.EventQuery{Machine: query.Machine})
	}
}

func eventQuery(cmd *cli.Command) (structs.EventQuery, error) {
	query := structs.EventQuery{
		After:       cmd.String("after"),
		Entitlement: cmd.String("entitlement"),
		Machine:     cmd.String("machine"),
		Type:        cmd.String("type"),
		Tail:        ifGiven[int](cmd, "tail"),
		Follow:      cmd.Bool("follow"),
	}

	starts := 0
	for _, given := range []bool{query.After != "", query.Tail != nil, cmd.Bool("all")} {
		if given {
			starts++
		}
	}
	if starts > 1 {
		return query, usageErrorf("-tail, -all and -after each say where to start; give one of them")
	}
	if starts == 0 && !cmd.IsSet("since") && (query.Follow || !cmd.Bool("json")) {
		query.Tail = new(recentEvents)
	}

	job := cmd.String("job")
	if job == "" {
		return query, nil
	}
	if query.Entitlement != "" && !strings.HasPrefix(job, query.Entitlement+"/") {
		job = query.Entitlement + "/" + job
	}

	id, err := parseJobID(job)
	query.Entitlement, query.Job = id.Entitlement, id.Name
	return query, err
}

// printEvent pads to fixed widths, since later events are not known yet.
func printEvent(w io.Writer, event structs.Event) {
	subject := cmp.Or(event.Machine, event.Server, event.Entitlement, "-")
	if event.Job != "" {
		subject = event.Entitlement + "/" + event.Job
	}
	if event.Index != nil {
		subject += fmt.Sprintf("[%d]", *event.Index)
	}

	line := fmt.Sprintf("%s  %-*s  %-24s  %s",
		timestamp(event.Time), eventTypeWidth, event.Type, subject, event.Message)
	_, _ = fmt.Fprintln(w, printable(line))
}

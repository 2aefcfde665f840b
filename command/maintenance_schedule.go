package command

import (
	"context"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func scheduleCommand() *cli.Command {
	span := func(name, usage, fallback string) cli.Flag {
		return &parsedFlag[structs.Duration]{
			Name: name, Usage: usage, DefaultText: fallback, Required: fallback == "", Config: structs.ParseDuration,
		}
	}

	return &cli.Command{
		Name: "schedule", Usage: "Plan a window on machines, or on a rack, row or MSB", ArgsUsage: "[MACHINE...]",
		Description: describe(
			"Tasks move away, unless their job's controller has them stop in place or stay. At the start\n"+
				"those that are left stop regardless, apart from those that stay through a loss of network.",
			"twine maintenance schedule host7 -start 1h -duration 20m -loses power",
			`twine maintenance schedule -topology rack=r7 -start "2030-01-06 02:00" -duration 5m -loses network`),
		Flags: append(selectorFlags(),
			&cli.StringFlag{Name: "start", Usage: "Start at `TIME`: now, from now (2h), local (2030-01-06 02:00) or RFC 3339", Required: true},
			span("duration", "The window lasts this `DURATION`", ""),
			&cli.StringFlag{Name: "loses", Usage: "`WHAT` the machines lose: network or power", Required: true},
			span("lead", "Close the machines and move tasks this `DURATION` before the start", structs.DefaultWindowLead.String()),
			span("grace", "Wait for machines for this `DURATION` after the end", structs.DefaultWindowGrace.String()),
			reasonFlag(),
			jsonFlag(),
		),
		Action: scheduleWindow,
	}
}

func scheduleWindow(ctx context.Context, cmd *cli.Command) error {
	request, err := windowRequestOf(cmd)
	if err != nil {
		return err
	}

	out := newConsole(cmd)
	return withClient(ctx, cmd, out, func(client *api.Client) error {
		window, err := client.ScheduleMaintenance(ctx, request, api.WriteOptions{})
		if err != nil {
			return err
		}
		if out.json {
			return out.printJSON(window)
		}

		out.say("Scheduled %s: a loss of %s on %s, at %s for %s.",
			window.ID, window.Loses, counted(window.Machines, "machine"), timestamp(window.Start), window.Duration)
		out.say("Tasks begin to leave at %s.", timestamp(window.Start.Add(-window.Lead.Std())))
		return nil
	})
}

func windowRequestOf(cmd *cli.Command) (request structs.ScheduleMaintenanceRequest, err error) {
	if request.CordonMachinesRequest, err = cordonRequestOf(cmd); err != nil {
		return request, err
	}

	request.Duration = flagValue[structs.Duration](cmd, "duration")
	request.Lead, request.Grace = ifGiven[structs.Duration](cmd, "lead"), ifGiven[structs.Duration](cmd, "grace")
	request.Loses = structs.Loss(cmd.String("loses"))
	if request.Start, request.After, err = parseStart(cmd.String("start"), time.Local); err != nil {
		return request, err
	}

	if err := request.Validate(); err != nil {
		return request, usageErrorf("%w", err)
	}
	return request, nil
}

// parseStart reads a time, or else the time until it, which the server's clock then measures.
func parseStart(text string, zone *time.Location) (time.Time, *structs.Duration, error) {
	if text == "now" {
		return time.Time{}, new(structs.Duration(0)), nil
	}
	if after, err := structs.ParseDuration(text); err == nil && after > 0 {
		return time.Time{}, &after, nil
	}

	if start, ok := parseTime(text, zone); ok {
		return start, nil, nil
	}
	return time.Time{}, nil, usageErrorf(
		`-start must be now, the time until then such as 2h, or a time such as "2030-01-06 02:00" or 2030-01-06T02:00:00Z, not %.64q`, text)
}

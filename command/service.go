package command

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func serviceCommand() *cli.Command {
	return &cli.Command{
		Name:        "service",
		Usage:       "Show where jobs serve",
		Description: describe("A service is a job that has a port. Its endpoints are its healthy tasks.", "twine service status web"),
		Commands: []*cli.Command{{
			Name:        "list",
			Usage:       "List the services of every entitlement",
			Description: describe("", "twine service list", "twine service list -entitlement default -json"),
			Flags:       []cli.Flag{filterFlag("entitlement"), jsonFlag()},
			Action:      connected(listServices),
		}, {
			Name:      "status",
			Usage:     "Show the endpoints that a job's clients should use",
			ArgsUsage: "JOB",
			Description: describe("A task leaves the list before it is stopped, by the job's stop_delay.",
				"twine service status web", "twine service status web -follow -json"),
			Flags: []cli.Flag{
				followFlag("Show them again after each change"),
				jsonFlag(),
			},
			Action: onJob(showService),
		}},
	}
}

func listServices(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	services, err := client.AllServices(ctx, cmd.String("entitlement"))
	if err != nil {
		return err
	}

	columns := newTable("NAME", "ENTITLEMENT", "PORTS", "ENDPOINTS", "UNCONFIRMED", "MOVING-TO")
	return printList(out, services, columns, func(s structs.ServiceSummary) []any {
		return []any{s.Name, s.Entitlement, strings.Join(s.Ports, ","), s.EndpointCount, unlessZero(s.Unconfirmed), s.MovingTo}
	}, "UNCONFIRMED", "MOVING-TO")
}

func showService(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	if cmd.Bool("follow") {
		return followService(ctx, client, out, id)
	}

	service, err := client.ServiceWithAllEndpoints(ctx, id)
	switch {
	case err != nil:
		return err
	case out.json:
		return out.printJSON(service)
	}
	return printEndpoints(out, service)
}

// followService waits through the loss of servers, once it has had an answer.
func followService(ctx context.Context, client *api.Client, out *console, id structs.JobID) error {
	ctx, stop := untilInterrupted(ctx)
	defer stop()

	answered, warned := false, false
	changes := func(yield func(structs.Service, error) bool) {
		for service, err := range client.FollowService(ctx, id) {
			away := answered && structs.CodeOf(err) == structs.CodeUnavailable
			if away && !warned {
				out.warn("%v; the last endpoints stand", err)
			}
			if answered, warned = true, away; !away && !yield(service, err) {
				return
			}
		}
	}

	text := func(w io.Writer, service structs.Service) {
		to := &console{out: w, err: out.err}
		to.say("%s  %s", timestamp(time.Now()), counted(service.EndpointCount, "endpoint"))
		_ = printEndpoints(to, service) // The writer keeps its own errors.
		to.say("")
	}
	return streamPrinter[structs.Service]{out: out, follow: true, text: text}.print(ctx, changes)
}

func printEndpoints(out *console, service structs.Service) error {
	id := structs.JobID{Entitlement: service.Entitlement, Name: service.Name}
	switch {
	case len(service.Ports) == 0:
		out.say("Job %s has no port, and so no endpoints.", id)
		return nil
	case len(service.Endpoints) == 0:
		out.say(`Job %s has no healthy task: see "twine job status %s".`, id, id)
		return nil
	}

	columns := newTable("TASK", "PORT", "ADDRESS", "MACHINE", "VERSION", "UNCONFIRMED")
	for _, endpoint := range service.Endpoints {
		for _, port := range service.Ports {
			if address := endpoint.HostPort(port); address != "" {
				columns.add(endpoint.Index, port, address, endpoint.Machine, endpoint.Version, onlyIf(endpoint.Unconfirmed, "yes"))
			}
		}
	}
	columns.dropIfEmpty("UNCONFIRMED")
	return out.printTable(columns)
}

package bundle

import (
	"context"
	"slices"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func (g *gatherer) addState(ctx context.Context) {
	client := g.client

	addRead(ctx, g, "cluster.json", client.Cluster)
	addRead(ctx, g, "servers.json", client.Servers)
	addRead(ctx, g, "shards.json", client.Shards)
	addRead(ctx, g, "profiles.json", client.Profiles)
	addRead(ctx, g, "maintenance.json", client.Maintenance)
	addRead(ctx, g, "power.json", func(ctx context.Context, options api.ReadOptions) ([]structs.PowerStatus, api.Meta, error) {
		return client.PowerDomains(ctx, structs.PowerQuery{}, options)
	})

	addList(g, "entitlements.json", func(options api.ReadOptions) ([]structs.EntitlementSummary, api.Meta, error) {
		return client.Entitlements(ctx, options)
	})
	addList(g, "machines.json", func(options api.ReadOptions) ([]structs.MachineSummary, api.Meta, error) {
		return client.Machines(ctx, structs.MachineQuery{}, options)
	})
	addList(g, "jobs.json", func(options api.ReadOptions) ([]structs.JobSummary, api.Meta, error) {
		return client.Jobs(ctx, "", options)
	})
	addList(g, "volumes.json", func(options api.ReadOptions) ([]structs.VolumeStatus, api.Meta, error) {
		return client.Volumes(ctx, structs.VolumeQuery{}, options)
	})

	addScrubbed(g, "events.json", func() (events []structs.Event, _ error) {
		for event, err := range client.Events(ctx, structs.EventQuery{Tail: new(maxRows)}) {
			if err != nil {
				return nil, err
			}
			events = append(events, event)
		}
		return events, nil
	})
}

// addDetails adds the status of the jobs and machines that the findings name.
func (g *gatherer) addDetails(ctx context.Context, checkup structs.Checkup) {
	for _, name := range subjects(checkup, "job") {
		addScrubbed(g, "jobs/"+name+".json", func() (status structs.JobStatus, _ error) {
			id, err := structs.ParseJobID(name, structs.DefaultEntitlement)
			if err == nil {
				status, _, err = g.client.JobStatus(ctx, id, api.ReadOptions{Limit: maxTasks})
			}
			return status, err
		})
	}

	for _, name := range subjects(checkup, "machine") {
		addRead(ctx, g, "machines/"+name+".json", func(ctx context.Context, options api.ReadOptions) (structs.MachineStatus, api.Meta, error) {
			return g.client.MachineStatus(ctx, name, options)
		})
	}
}

func subjects(checkup structs.Checkup, kind string) (names []string) {
	for _, finding := range checkup.Findings {
		for _, subject := range finding.Subjects {
			if subject.Kind == kind && len(names) < maxDetails && !slices.Contains(names, subject.Name) {
				names = append(names, subject.Name)
			}
		}
	}
	return names
}

package frontend

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/discovery"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// ListServices returns a page of one entitlement's services, or of all.
func (f *Frontend) ListServices(only string, page paging.Page) (services []structs.ServiceSummary, next string, err error) {
	return pageOfJobs(f, only, page, func(entitlement *shard.Entitlement, job *shard.Job) (structs.ServiceSummary, bool) {
		summary := discovery.Summary(f.serviceHalves(entitlement, job)...)
		return summary, len(summary.Ports) > 0 && job.Parent == "" // A step has ports only because its environment may name them.
	})
}

// Service returns a job's service with a page of its endpoints.
func (f *Frontend) Service(id structs.JobID, page paging.Page) (structs.Service, string, error) {
	entitlement, job, err := f.job(id)
	if err != nil {
		return structs.Service{}, "", err
	}
	return discovery.Service(page, f.serviceHalves(entitlement, job)...)
}

// serviceHalves returns the job and, while it moves, its other half.
func (f *Frontend) serviceHalves(entitlement *shard.Entitlement, job *shard.Job) []discovery.Half {
	halves := []discovery.Half{{Entitlement: entitlement, Job: job}}
	if job.Move == nil {
		return halves
	}

	partner, other, err := f.findJob(structs.JobID{Entitlement: job.Move.Partner, Name: job.Name})
	if err == nil && other.Move != nil && other.Move.ID == job.Move.ID {
		halves = append(halves, discovery.Half{Entitlement: partner, Job: other})
	}
	return halves
}

// WatchServices signals when any service may have changed.
func (f *Frontend) WatchServices(ctx context.Context) <-chan struct{} {
	return f.watch(ctx, nil, fsm.Change{Topic: shard.TopicJob}, fsm.Change{Topic: shard.TopicMachineSet})
}

// WatchService signals when a job's endpoints may have changed. A move that begins
// later changes the answer by itself, so the next read watches the other half too.
func (f *Frontend) WatchService(ctx context.Context, id structs.JobID) <-chan struct{} {
	var changes []fsm.Change
	add := func(entitlement string) {
		changes = append(changes,
			fsm.Change{Topic: shard.TopicJob, Entitlement: entitlement, Name: id.Name},
			fsm.Change{Topic: shard.TopicMachineSet, Entitlement: f.ownerOf(entitlement)})
	}

	add(id.Entitlement)
	if _, job, err := f.findJob(id); err == nil && job.Move != nil {
		add(job.Move.Partner)
	}
	return f.watch(ctx, nil, changes...)
}

var servicesGauge = prometheus.NewDesc("twine_services",
	"Services that are neither stopped nor batch, by whether they have a healthy endpoint, only unconfirmed ones or none.",
	[]string{"entitlement", "state"}, nil)

func (f *Frontend) collectServices(out samples) {
	for _, homes := range f.homes() {
		counts := map[string]float64{"healthy": 0, "unconfirmed": 0, "empty": 0}
		for entitlement, job := range jobsAfter(homes, "") {
			switch summary := discovery.Summary(f.serviceHalves(entitlement, job)...); {
			case len(summary.Ports) == 0 || job.Stopped || job.Type() == structs.JobBatch:
			case summary.EndpointCount > summary.Unconfirmed:
				counts["healthy"]++
			case summary.EndpointCount > 0:
				counts["unconfirmed"]++
			default:
				counts["empty"]++
			}
		}

		for state, count := range counts {
			out.gauge(servicesGauge, count, homes[0].Name, state)
		}
	}
}

package apitest

import (
	"context"
	"fmt"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// ListServices implements httpapi.Services. A page may be short.
func (b *Backend) ListServices(entitlement string, page paging.Page) (services []structs.ServiceSummary, next string, err error) {
	jobs, next, err := b.ListJobs(entitlement, page)
	for _, job := range jobs {
		service, _, _ := b.Service(structs.JobID{Entitlement: job.Entitlement, Name: job.Name}, paging.Page{Limit: 1})
		if len(service.Ports) > 0 {
			services = append(services, service.ServiceSummary)
		}
	}
	return services, next, err
}

// Service implements httpapi.Services, from the job's healthy tasks.
func (b *Backend) Service(id structs.JobID, page paging.Page) (service structs.Service, next string, err error) {
	status, _, err := b.JobStatus(id, paging.Page{Limit: structs.MaxCount})
	service.Name, service.Entitlement, service.Ports = id.Name, id.Entitlement, []string{}
	for _, port := range status.Spec.Ports {
		service.Ports = append(service.Ports, port.Name)
	}

	var all []structs.Endpoint
	for _, task := range status.Tasks {
		if task.Healthy && len(task.Ports) > 0 {
			all = append(all, structs.Endpoint{
				Index: task.Index, Address: task.Address, Ports: task.Ports, Machine: task.Machine, Version: task.Version,
			})
		}
	}

	service.EndpointCount, service.Digest = len(all), fmt.Sprintf("%d-%d", status.Version, len(all))
	service.Endpoints, next = pageOf(all, page, func(e structs.Endpoint) string { return fmt.Sprintf("%07d", e.Index) })
	return service, next, err
}

// WatchServices implements httpapi.Services.
func (b *Backend) WatchServices(ctx context.Context) <-chan struct{} { return b.watch(ctx) }

// WatchService implements httpapi.Services.
func (b *Backend) WatchService(ctx context.Context, _ structs.JobID) <-chan struct{} {
	return b.watch(ctx)
}

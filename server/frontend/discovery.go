package frontend

import (
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/discovery"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Members returns all that an agent may ask of a job.
func (f *Frontend) Members(id structs.JobID) peer.ServiceNews {
	news := peer.ServiceNews{Job: id, Whole: true}
	if entitlement, job, err := f.findJob(id); err == nil {
		news.Exists, news.Set = true, discovery.Members(f.serviceHalves(entitlement, job)...)
		if ports := job.Newest().Spec.Ports; len(ports) > 0 {
			news.FirstPort = ports[0].Name
		}
	}
	return news
}

// ports returns those of the services in a scope, or of one entitlement's. A job that is moving counts where it is going.
func (f *Frontend) ports(only string, scope structs.Scope) ([]discovery.Port, error) {
	var ports []discovery.Port
	_, _, err := pageOfJobs(f, only, paging.Page{Scope: scope}, func(entitlement *shard.Entitlement, job *shard.Job) (struct{}, bool) {
		halves := f.serviceHalves(entitlement, job)
		if twice := len(halves) > 1 && job.Move.Giving && only == "" && scope.Covers(job.Move.Partner); job.Parent == "" && !twice {
			ports = append(ports, discovery.Ports(halves...)...)
		}
		return struct{}{}, false
	})
	return ports, err
}

// PrometheusTargets returns the ports that have the tag, or all.
func (f *Frontend) PrometheusTargets(only, tag string, scope structs.Scope) ([]structs.TargetGroup, error) {
	ports, err := f.ports(only, scope)
	return discovery.Prometheus(ports, tag), err
}

// TraefikConfig returns what the ports' tags ask of Traefik.
func (f *Frontend) TraefikConfig(only string, scope structs.Scope) (map[string]any, error) {
	ports, err := f.ports(only, scope)
	return discovery.Traefik(ports), err
}

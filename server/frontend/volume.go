package frontend

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// ListVolumes returns a page of the volumes that match.
func (f *Frontend) ListVolumes(query structs.VolumeQuery, page paging.Page) ([]structs.VolumeStatus, string, error) {
	return pageOfRows(f, query.Entitlement, page, func(e *shard.Entitlement, after string, yield func(string, structs.VolumeStatus) bool) {
		for key, volume := range e.VolumesAfter(after) {
			status := e.VolumeStatus(volume)
			if (query.Job == "" || query.Job == status.Job) && (query.Machine == "" || query.Machine == status.Machine) && !yield(key, status) {
				return
			}
		}
	})
}

// WatchVolumes signals when any volume may have changed.
func (f *Frontend) WatchVolumes(ctx context.Context) <-chan struct{} {
	return f.watch(ctx, nil, fsm.Change{Topic: shard.TopicVolume}, fsm.Change{Topic: shard.TopicMachineSet})
}

// DeleteVolumes begins to delete volumes of a job, which need not exist.
func (f *Frontend) DeleteVolumes(
	ctx context.Context, key string, job structs.JobID, request structs.DeleteVolumesRequest,
) (answer structs.DeleteVolumesResponse, err error) {
	if _, err := f.route(ctx, job.Entitlement, nil); err != nil {
		return answer, err
	}
	command := &shard.DeleteVolumes{Job: job, Request: request}
	err = fsm.Commit(ctx, f.Replicas.Home(job.Entitlement), fsm.Origin{Key: key + "/0"}, command, &answer)
	return answer, err
}

var (
	volumesGauge    = prometheus.NewDesc("twine_volumes", "Volumes, by state.", []string{"entitlement", "state"}, nil)
	volumeUseGauge  = prometheus.NewDesc("twine_volume_used_bytes", "What volumes take on their disks.", []string{"entitlement"}, nil)
	volumeOverGauge = prometheus.NewDesc("twine_volumes_over_size", "Volumes that use more than their size.", []string{"entitlement"}, nil)
)

func (f *Frontend) collectVolumes(out samples) {
	for _, e := range f.entitlements() {
		counts := map[structs.VolumeState]float64{structs.VolumeInUse: 0, structs.VolumeUnreachable: 0, structs.VolumeMissing: 0}
		var used, over float64
		for _, volume := range e.VolumesAfter("") {
			counts[e.VolumeStatus(volume).State]++
			if used += float64(volume.Used); volume.Used > volume.Size {
				over++
			}
		}

		for state, count := range counts {
			out.gauge(volumesGauge, count, e.Name, string(state))
		}
		out.gauge(volumeUseGauge, used, e.Name)
		out.gauge(volumeOverGauge, over, e.Name)
	}
}

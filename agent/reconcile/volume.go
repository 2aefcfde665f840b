package reconcile

import (
	"slices"

	"github.com/twine/twine/api/peer"
)

// awaitsVolumes says why a placement's volumes are not ready, or returns "". A task starts only once the servers
// know that they are made, so that no data is ever in one that they would have made again.
func (r *Reconciler) awaitsVolumes(p *placement) string {
	for _, id := range p.launch().VolumeIDs() {
		volumes := r.set(p.Fleet).desired.Volumes
		switch at := slices.IndexFunc(volumes, func(volume peer.Volume) bool { return volume.VolumeID == id }); {
		case at < 0 || !volumes[at].Made:
			return "waits for its volume " + id.Name + " to be made; the agent's log tells of a failure"
		case volumes[at].Missing:
			return "its volume " + id.Name + " is missing from the machine, and is not made anew: put it back, or use `twine volume delete -force`"
		}
	}
	return ""
}

// VolumeIDs returns those of the spec's volumes, in its order.
func (l Launch) VolumeIDs() (ids []peer.VolumeID) {
	for i := range min(len(l.Volumes), len(l.Spec.Volumes)) {
		ids = append(ids, peer.VolumeID{Task: l.Key.Task, Name: l.Spec.Volumes[i].Name, ID: l.Volumes[i]})
	}
	return ids
}

// Volumes returns those to keep in line: none until the servers have sent this process a set, since one
// from the disk may be from before a volume was made. One to delete is left out while its task still runs.
func (r *Reconciler) Volumes() []peer.Volume {
	if !r.owned.confirmed || !r.listed {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.owned.desired.Volumes), func(volume peer.Volume) bool {
		return volume.Delete && slices.ContainsFunc(r.runs, func(known *run) bool {
			return known.live() && known.Key.Task == volume.Task && known.owner == nil
		})
	})
}

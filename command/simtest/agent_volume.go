package simtest

import (
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/server/stream"
)

// volumeDisk has a machine's volumes.
type volumeDisk map[peer.VolumeID]bool

// volumeChange is a directory that an agent has made or deleted.
type volumeChange struct {
	machine *machine
	id      peer.VolumeID
	deleted bool
}

const volumeInterval = 300 * time.Millisecond

var markVolumeMissing = newMark("a volume's directory is lost, and the agent says so")

// tendVolumes stands in for the agent's store, which does what the reconciler hands it.
func (a *agent) tendVolumes() {
	m := a.machine
	message := &peer.VolumeFindings{Machine: m.id}
	for _, volume := range a.core.Volumes() {
		if wanted := !volume.Delete; m.volumes[volume.VolumeID] != wanted && (volume.Delete || !volume.Made) {
			m.volumes[volume.VolumeID] = wanted
			m.w.on.volume.fire(volumeChange{machine: m, id: volume.VolumeID, deleted: volume.Delete})
		}

		present := m.volumes[volume.VolumeID]
		if volume.Delete || present != (volume.Made && !volume.Missing) {
			m.w.markIf(!present && !volume.Delete, markVolumeMissing)
			message.Findings = append(message.Findings, peer.VolumeFinding{VolumeID: volume.VolumeID, Present: present, Deleted: volume.Delete})
		}
	}

	if len(message.Findings) > 0 {
		a.connection.send(func(far *session) { far.reportVolumes(message) })
	}
}

func (s *session) reportVolumes(message *peer.VolumeFindings) {
	if r := s.server.replicaFor(s.machine.id); r != nil && r != s.server.root {
		r.proposeWithin(s.life, reportTimeout, newProposal(fsm.Origin{}, stream.RecordVolumes(message)), func([]byte) {})
	}
}

// loseVolume takes away the directories of a task that runs.
func (m *machine) loseVolume() {
	for r := range m.processes() {
		for _, id := range r.volumes {
			m.volumes[id] = false
			return
		}
	}
}

func (m *machine) lacksVolume(launch reconcile.Launch) bool {
	for _, id := range launch.VolumeIDs() {
		if !m.volumes[id] {
			return true
		}
	}
	return false
}

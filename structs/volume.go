package structs

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"
)

// The default and the limits of volumes.
const (
	defaultVolumeSize = GiB
	maxVolumeSize     = 1024 * TiB
	// MaxVolumeSpace bounds what a machine offers.
	MaxVolumeSpace = 1024 * maxVolumeSize
	// MaxVolumes bounds those of a task.
	MaxVolumes = 8
)

// Volume is a directory that each index of a job has on its machine, and that outlives the job.
type Volume struct {
	Name string `json:"name"`
	// Path is where a container finds it.
	Path string `json:"path,omitempty"`
	// Size is reserved on the machine. It is no limit.
	Size Bytes `json:"size,omitempty"`
	// Rebuildable lets the task start with an empty one elsewhere when its machine is lost.
	Rebuildable bool `json:"rebuildable,omitempty"`
}

// VolumeSpace returns the sum of the volumes' sizes.
func (s *TaskSpec) VolumeSpace() (sum Bytes) {
	for i := range s.Volumes {
		sum += s.Volumes[i].Size
	}
	return sum
}

// VolumeState says how a volume stands.
type VolumeState string

// The volume states.
const (
	// VolumeCreating means that its machine has yet to make it.
	VolumeCreating VolumeState = "creating"
	VolumeInUse    VolumeState = "in_use"
	// VolumeIdle means that no task has it now. Its index gets it again.
	VolumeIdle VolumeState = "idle"
	// VolumeUnreachable means that its machine is down, and VolumeMissing that its machine cannot find it.
	VolumeUnreachable VolumeState = "unreachable"
	VolumeMissing     VolumeState = "missing"
	// VolumeAbandoned means that its index has been rebuilt on another machine.
	VolumeAbandoned VolumeState = "abandoned"
	VolumeDeleting  VolumeState = "deleting"
)

// VolumeStatus is a row in the list of volumes. Its job may no longer exist.
type VolumeStatus struct {
	TaskID

	Name    string      `json:"name"`
	State   VolumeState `json:"state"`
	Machine string      `json:"machine"`
	// Size is what is reserved for it.
	Size Bytes `json:"size"`
	// Used is what it took on the disk when last measured.
	Used      Bytes     `json:"used"`
	CreatedAt time.Time `json:"created_at"`
}

// VolumeQuery picks volumes. Empty fields match all.
type VolumeQuery struct{ Entitlement, Job, Machine string }

// DeleteVolumesRequest picks volumes of one job. Each field that is set narrows the choice.
type DeleteVolumesRequest struct {
	// All confirms that nothing narrows the choice.
	All bool `json:"all,omitempty"`
	// Indexes are those of the tasks whose volumes are meant.
	Indexes []int  `json:"indexes,omitempty"`
	Name    string `json:"name,omitempty"`
	Machine string `json:"machine,omitempty"`
	// Force also takes those that the job still wants. Their tasks stop through the gate, and start again with empty ones.
	Force bool `json:"force,omitempty"`
}

// Validate refuses a request that would pick all volumes by an oversight.
func (r DeleteVolumesRequest) Validate() error {
	if narrowed := len(r.Indexes) > 0 || r.Name != "" || r.Machine != ""; narrowed == r.All {
		return invalid("say which volumes to delete: either all, or those of an index, a name or a machine")
	}
	return nil
}

// DeleteVolumesResponse lists the volumes whose deletion has begun.
type DeleteVolumesResponse struct {
	Volumes []VolumeStatus `json:"volumes"`
}

func (s *TaskSpec) volumesWithDefaults() []Volume {
	volumes := slices.Clone(s.Volumes)
	for i := range volumes {
		volumes[i].Size = cmp.Or(volumes[i].Size, defaultVolumeSize)
	}
	return volumes
}

func (j *Job) validateVolumes(p *problems) {
	switch {
	case len(j.Volumes) == 0 || !p.fits("volumes", len(j.Volumes), MaxVolumes, "entries"):
		return
	case j.Type == JobSystem:
		p.invalid("volumes", "do not apply to a system job, which holds no machine; mount a directory of the machine instead")
	case j.Borrow:
		p.invalid("borrow", "cannot go with a volume, since a borrowed machine may be recalled")
	case j.Gang:
		p.invalid("gang", "cannot go with a volume, since each task stays on its own machine")
	case j.Update.StartFirst:
		p.invalid("update.start_first", "cannot go with a volume, since a stand-in would have none of the data")
	}

	for i, volume := range j.Volumes {
		field := fmt.Sprintf("volumes[%d].", i)
		p.add(field+"name", ValidateName("volume", volume.Name))
		p.checkSize(field+"size", volume.Size, MiB, maxVolumeSize)
		if slices.ContainsFunc(j.Volumes[:i], func(earlier Volume) bool { return VolumeEnvName(earlier.Name) == VolumeEnvName(volume.Name) }) {
			p.invalid(field+"name", "is %s, and another volume sets %s already", quote(volume.Name), VolumeEnvName(volume.Name))
		}

		before := TaskSpec{Container: j.Container, Volumes: j.Volumes[:i]}
		if volume.Path != "" && j.Image == "" {
			p.invalid(field+"path", "needs an image: a command on the host finds the volume at $%s", VolumeEnvName(volume.Name))
		} else if volume.Path != "" {
			p.checkMountTarget(field+"path", volume.Path, slices.Contains(before.mountPaths(), path.Clean(volume.Path)))
		}
	}
}

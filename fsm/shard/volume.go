package shard

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// TopicVolume changes with any volume of the named job.
const TopicVolume fsm.Topic = "volume"

// Volume is a volume's record, which outlives its job. A stored one is never changed, only replaced.
type Volume struct {
	Job   string `codec:"job"`
	Index int    `codec:"index"`
	Name  string `codec:"name"`
	// ID tells it from any other that has had the same name.
	ID        uint64        `codec:"id"`
	Machine   string        `codec:"machine"`
	Size      structs.Bytes `codec:"size"`
	CreatedAt time.Time     `codec:"created_at"`

	// Made says that the agent has made it. No task starts before that, and the agent never makes it again.
	Made    bool          `codec:"made,omitempty"`
	Missing bool          `codec:"missing,omitempty"`
	Used    structs.Bytes `codec:"used,omitempty"`

	// Abandoned says that its index has gone on without it, and Deleting that it goes once no task has it.
	Abandoned bool `codec:"abandoned,omitempty"`
	Deleting  bool `codec:"deleting,omitempty"`
}

// VolumeRef names a volume on a machine.
type VolumeRef struct{ Entitlement, Key string }

func compareVolumes(a, b VolumeRef) int {
	return cmp.Or(cmp.Compare(a.Entitlement, b.Entitlement), cmp.Compare(a.Key, b.Key))
}

func indexPrefix(job string, index int) string { return fmt.Sprintf("%s/%07d/", job, index) }

// Key orders volumes by job, index, name and age.
func (v *Volume) Key() string {
	return fmt.Sprintf("%s%s/%020d", indexPrefix(v.Job, v.Index), v.Name, v.ID)
}

// Current reports whether it is the one that its index gets.
func (v *Volume) Current() bool { return !v.Abandoned && !v.Deleting }

var volumeTable = fsm.TableOf("volumes", (*Entitlement).allVolumes, func(e *Entitlement, row *Volume) error {
	machine := e.Machine(row.Machine)
	if machine == nil {
		return fmt.Errorf("volume %s is on an unknown machine", row.Key())
	}
	e.volumes.Set(row.Key(), row)
	machine.store(e.Name, row, +1)
	machine.refreshRoom()
	return nil
})

func (a *Account) allVolumes() iter.Seq[*Volume] { return a.volumes.Values() }

// VolumesAfter yields, in order, the volumes whose keys come after key.
func (a *Account) VolumesAfter(key string) iter.Seq2[string, *Volume] { return a.volumes.After(key) }

// VolumeOf returns a volume that is on one of the entitlement's machines.
func (e *Entitlement) VolumeOf(ref VolumeRef) *Volume {
	return e.state.accounts.Get(ref.Entitlement).volumes.Get(ref.Key)
}

func (a *Account) volumesUnder(prefix string) (found []*Volume) {
	for key, volume := range a.volumes.After(prefix) {
		if !strings.HasPrefix(key, prefix) {
			break
		}
		found = append(found, volume)
	}
	return found
}

// CurrentVolumes returns those of an index. They are all on one machine.
func (a *Account) CurrentVolumes(job string, index int) []*Volume {
	return slices.DeleteFunc(a.volumesUnder(indexPrefix(job, index)), func(volume *Volume) bool { return !volume.Current() })
}

// InUse reports whether a task is placed with the volume.
func (a *Account) InUse(volume *Volume) bool {
	job := a.Job(volume.Job)
	return job != nil && slices.Contains(job.Task(volume.Index).Placement.Volumes, volume.ID)
}

// Anchors reports whether the machine holds a volume that is to stay.
func (m *Machine) Anchors() bool { return m.lasting > 0 }

// store adds a volume to the machine, or with -1 takes it off. The machine must be the caller's own.
func (m *Machine) store(entitlement string, volume *Volume, sign int) {
	ref := VolumeRef{Entitlement: entitlement, Key: volume.Key()}
	if at, _ := slices.BinarySearchFunc(m.Volumes, ref, compareVolumes); sign > 0 {
		m.Volumes = slices.Insert(m.Volumes, at, ref)
	} else {
		m.Volumes = slices.Delete(m.Volumes, at, at+1)
	}

	if m.Room.Stored += structs.Bytes(sign) * volume.Size; !volume.Deleting {
		m.lasting += sign
	}
}

// replaceVolume stores a change to a volume. Old is nil for one that is new, and next for one that is gone.
func (tx *txn) replaceVolume(old, next *Volume) {
	either := cmp.Or(old, next)
	machine := tx.editMachine(either.Machine)
	anchored := machine.Anchors()

	if old != nil {
		tx.volumes.Delete(old.Key())
		machine.store(tx.Name, old, -1)
	}
	if next != nil {
		tx.volumes.Set(next.Key(), next)
		machine.store(tx.Name, next, +1)
	} else {
		machine.IdleSince = tx.step.Now
		tx.ownerChanged(TopicRoom, "")
	}

	if tx.changed(TopicVolume, either.Job); machine.Anchors() != anchored {
		tx.standingChanged(machine)
		tx.ownerChanged(TopicHandoff, machine.ID)
	}
	tx.ownerChanged(TopicAssignments, machine.ID)
}

func (tx *txn) editVolume(volume *Volume, edit func(*Volume)) {
	next := *volume
	edit(&next)
	tx.replaceVolume(volume, &next)
}

// volumeEvent shares the bound on events about tasks, but for what tells of lost data.
func (tx *txn) volumeEvent(kind string, volume *Volume, what string) {
	if tx.volumeEvents++; tx.volumeEvents > maxTaskEvents && kind != "volume.missing" && kind != "volume.abandoned" {
		return
	}

	id, machine := structs.TaskID{Entitlement: tx.Name, Job: volume.Job, Index: volume.Index}, tx.Machine(volume.Machine).Name
	message := fmt.Sprintf("volume %s of %s on %s %s", volume.Name, id, machine, what)
	tx.event(structs.Event{Type: kind, Job: volume.Job, Index: &id.Index, Machine: machine, Message: message})
}

// VolumeStatus returns a volume's row in a list.
func (e *Entitlement) VolumeStatus(volume *Volume) structs.VolumeStatus {
	machine := e.Machine(volume.Machine)
	status := structs.VolumeStatus{
		TaskID: structs.TaskID{Entitlement: e.Name, Job: volume.Job, Index: volume.Index},
		Name:   volume.Name, State: structs.VolumeIdle, Machine: machine.Name, Size: volume.Size, Used: volume.Used, CreatedAt: volume.CreatedAt,
	}

	switch {
	case volume.Deleting:
		status.State = structs.VolumeDeleting
	case volume.Abandoned:
		status.State = structs.VolumeAbandoned
	case machine.Down():
		status.State = structs.VolumeUnreachable
	case volume.Missing:
		status.State = structs.VolumeMissing
	case !volume.Made:
		status.State = structs.VolumeCreating
	case e.InUse(volume):
		status.State = structs.VolumeInUse
	}
	return status
}

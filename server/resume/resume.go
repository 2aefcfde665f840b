// Package resume brings a cluster that was restored from a snapshot in line with what its agents have, and says
// beforehand what that would do. It says so by taking the same steps on copies of the states. Every step can be repeated,
// and the cluster is held until the last, so a resume that fails half way is simply made again.
//
// It knows nothing of snapshots' files, or of how agents are reached.
package resume

import (
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/handoff"
	"github.com/twine/twine/server/stream"
	"github.com/twine/twine/structs"
)

const (
	// Fleet stands for the store of the fleet jobs among the shards. No shard has this name.
	Fleet = shard.Everyone
	// maxRows bounds the tasks or machines of one command.
	maxRows = 200
	// maxAhead is how far the clock of the lost servers may have been ahead. An id beyond that is no id of theirs.
	maxAhead = 366 * 24 * time.Hour
)

// Groups is the cluster's stores, and the ways to change them. A change shows in the store when the call returns.
type Groups struct {
	Root *root.Store
	// Shards has Fleet too.
	Shards      map[string]*shard.Store
	CommitRoot  func(command root.Command) error
	CommitShard func(name string, command shard.Command) error
}

// Inventories has those of the machines that have answered, by their ids.
type Inventories map[string]*peer.Inventory

// taskKey tells a task from its namesake among the fleet jobs.
type taskKey struct {
	structs.TaskID
	fleet bool
}

// resumption is one pass over a cluster that is held.
type resumption struct {
	Groups
	found Inventories
	// ids are those of found that root knows, in order.
	ids []string
	// newest has the newest placement that any agent has of each task, and lastID bounds those that are believed.
	newest map[taskKey]uint64
	lastID uint64
}

func newResumption(groups Groups, found Inventories, now time.Time) *resumption {
	r := &resumption{Groups: groups, found: found, newest: map[taskKey]uint64{}, lastID: uint64(now.Add(maxAhead).UnixMicro())}
	r.ids = slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(id string) bool { return r.record(id) == nil })

	for _, id := range r.ids {
		for _, task := range found[id].Tasks {
			if key := (taskKey{task.Assignment.Task, task.Fleet}); task.Assignment.Placement <= r.lastID {
				r.newest[key] = max(r.newest[key], task.Assignment.Placement)
			}
		}
	}
	return r
}

// Run resumes a cluster that is held.
func Run(groups Groups, found Inventories, now time.Time) error {
	r := newResumption(groups, found, now)
	for _, step := range []func() error{r.disown, r.regrant, r.readopt} {
		if err := step(); err != nil {
			return err
		}
	}

	end := &root.EndRestore{}
	for _, inventory := range found {
		if inventory.Generation <= r.lastID/uint64(time.Millisecond/time.Microsecond) {
			end.SeenGeneration = max(end.SeenGeneration, inventory.Generation)
		}
	}
	return r.CommitRoot(end)
}

func (r *resumption) record(id string) *broker.Machine { return r.Root.State().Machines.Get(id) }

// entitlement returns one from its shard or from the fleet jobs' store, or nil.
func (r *resumption) entitlement(name string, fleet bool) *shard.Entitlement {
	if fleet {
		return r.Shards[Fleet].State().Entitlement(name)
	}
	if record := r.Root.State().Entitlement(name); record != nil {
		return r.Shards[record.Shard].State().Entitlement(name)
	}
	return nil
}

// job returns the job that an agent's task would be of, or nil.
func (r *resumption) job(task peer.InventoryTask) *shard.Job {
	if member := r.entitlement(task.Assignment.Task.Entitlement, task.Fleet); member != nil {
		return member.Job(task.Assignment.Task.Job)
	}
	return nil
}

// placed returns the record of an agent's task if that is placed there, or nil.
func (r *resumption) placed(id string, task peer.InventoryTask) *shard.Task {
	if job := r.job(task); job != nil {
		if record := job.Task(task.Assignment.Task.Index); record.Placement.ID == task.Assignment.Placement && record.Placement.Machine == id {
			return record
		}
	}
	return nil
}

// disown ends the placements that their agents lack, or that others have replaced.
func (r *resumption) disown() error {
	for _, name := range slices.Sorted(maps.Keys(r.Shards)) {
		var gone []shard.Disowned
		for owner := range r.Shards[name].State().Owners() {
			for machine := range owner.Machines() {
				gone = append(gone, r.goneFrom(owner, machine, name == Fleet)...)
			}
		}

		for some := range slices.Chunk(gone, maxRows) {
			if err := r.CommitShard(name, &shard.Disown{Tasks: some}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *resumption) goneFrom(owner *shard.Entitlement, machine *shard.Machine, fleet bool) (gone []shard.Disowned) {
	inventory := r.found[machine.ID]
	for _, ref := range machine.Tasks {
		placement := owner.JobOf(ref).Task(ref.Index).Placement.ID
		same := func(task peer.InventoryTask) bool {
			return task.Assignment.Task == ref && task.Assignment.Placement == placement
		}

		// A run that has had a successor must not go on, since its fencing number is the lower.
		if successor := r.newest[taskKey{ref, fleet}]; successor > placement {
			gone = append(gone, shard.Disowned{Task: ref, Placement: placement, Successor: successor})
		} else if inventory != nil && !slices.ContainsFunc(inventory.Tasks, same) {
			gone = append(gone, shard.Disowned{Task: ref, Placement: placement})
		}
	}
	return gone
}

// outdated reports whether an agent's set is from before the snapshot's grant, so that what it has beyond that is old and not new.
func (r *resumption) outdated(id string) bool {
	granted := peer.Stamp{Generation: r.Root.State().Cluster.Restored.FormerGeneration, GrantEpoch: r.record(id).Epoch}
	return r.found[id].Stamp.Compare(granted) < 0
}

// news returns what a machine has for its owner, or for the fleet jobs, that is not stored and may be adopted.
func (r *resumption) news(id string, fleet bool) *shard.Readopt {
	news := &shard.Readopt{Machine: id}
	if !fleet && r.outdated(id) {
		return news
	}

	for _, volume := range r.found[id].Volumes {
		member := r.entitlement(volume.Task.Entitlement, false)
		named := structs.ValidateName("job", volume.Task.Job) == nil && structs.ValidateName("volume", volume.Name) == nil
		if !fleet && named && member != nil && !volume.Delete && volume.ID <= r.lastID &&
			member.FindVolume(volume.Task, volume.Name, volume.ID) == nil {
			news.Volumes = append(news.Volumes, shard.FoundVolume{
				Task: volume.Task, Name: volume.Name, ID: volume.ID, Made: volume.Made, Used: min(max(0, volume.Used), structs.MaxVolumeSpace),
			})
		}
	}

	for _, task := range r.found[id].Tasks {
		given := task.Assignment
		if task.Fleet != fleet || given.Stop || r.job(task) == nil || r.placed(id, task) != nil ||
			given.Placement != r.newest[taskKey{given.Task, fleet}] {
			continue
		}

		task.Report.Task, task.Report.Run.Placement = given.Task, given.Placement
		news.Tasks = append(news.Tasks, shard.FoundTask{
			Report: stream.Record(id, task.Report), Spec: given.Spec,
			Ports: given.Ports, GPUs: given.GPUs, Volumes: given.Volumes, Count: given.Count,
		})
	}
	return news
}

// worksFor returns the owner whose newer tasks or volumes a machine has, or "".
func (r *resumption) worksFor(id string) string {
	switch news := r.news(id, false); {
	case len(news.Volumes) > 0:
		return r.entitlement(news.Volumes[0].Task.Entitlement, false).Owner.Name
	case len(news.Tasks) > 0:
		return r.entitlement(news.Tasks[0].Report.Task.Entitlement, false).Owner.Name
	}
	return ""
}

// regrant gives machines to the owners that they have worked for since the snapshot. As in any hand-off, the shard releases first.
func (r *resumption) regrant() error {
	var changed []root.Readopted
	for _, id := range r.ids {
		record, owner := r.record(id), r.worksFor(id)
		if owner != "" && record.Owner != "" && owner != record.Owner {
			if err := r.release(record); err != nil {
				return err
			}
			if r.entitlement(record.Owner, false).Machine(id) != nil {
				owner = "" // It has volumes of the snapshot's owner.
			}
		}

		if owner != "" || r.found[id].ProfileSerial > record.Host().Serial {
			changed = append(changed, root.Readopted{Ticket: root.TicketOf(record), Owner: owner, Serial: r.found[id].ProfileSerial})
		}
	}

	for some := range slices.Chunk(changed, maxRows) {
		if err := r.CommitRoot(&root.ReadoptMachines{Machines: some}); err != nil {
			return err
		}
	}
	return nil
}

// release has the owner's shard copy the grant first, or it could do so later.
func (r *resumption) release(record *broker.Machine) error {
	if err := r.copyGrant(record); err != nil {
		return err
	}
	return r.CommitShard(r.Root.State().GroupOf(record), &shard.Disown{Machines: []string{record.ID}})
}

func (r *resumption) copyGrant(record *broker.Machine) error {
	pool := r.Root.State()
	adopt := &shard.Adopt{AsOf: pool.Sequence, Entitlement: record.Owner, Grants: []shard.Grant{handoff.GrantOf(record)}}
	if r.entitlement(record.Owner, false) == nil {
		adopt.Terms = handoff.TermsOf(pool.Entitlement(record.Owner))
	}
	return r.CommitShard(pool.GroupOf(record), adopt)
}

// readopt stores the volumes and tasks that are newer than the snapshot.
func (r *resumption) readopt() error {
	for _, id := range r.ids {
		if err := r.commitNews(Fleet, r.news(id, true)); err != nil {
			return err
		}

		record, news := r.record(id), r.news(id, false)
		if record.Owner == "" || (len(news.Volumes)+len(news.Tasks) == 0 && record.Host().Serial <= r.found[id].ProfileSerial) {
			continue
		}
		if !r.sameProfile(id) {
			news.Tasks = nil // The machine could not switch while they run.
		}
		if err := r.copyGrant(record); err != nil {
			return err
		}
		if err := r.commitNews(r.Root.State().GroupOf(record), news); err != nil {
			return err
		}
	}
	return nil
}

func (r *resumption) sameProfile(id string) bool {
	return r.found[id].ProfileHash == r.record(id).Host().Shape.Settings.Hash()
}

func (r *resumption) commitNews(name string, news *shard.Readopt) error {
	if len(news.Volumes)+len(news.Tasks) == 0 {
		return nil
	}
	return r.CommitShard(name, news)
}

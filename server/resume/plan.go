package resume

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Offline returns the Groups of copies of the stores, which no log drives.
func Offline(rootStore *root.Store, shards map[string]*shard.Store, now time.Time) Groups {
	groups := Groups{Root: rootStore.Copy(), Shards: map[string]*shard.Store{}}
	for name, store := range shards {
		groups.Shards[name] = store.Copy()
	}

	groups.CommitRoot = func(command root.Command) error { return groups.Root.Do(now, command, nil) }
	groups.CommitShard = func(name string, command shard.Command) error { return groups.Shards[name].Do(now, command, nil) }
	return groups
}

// rehearsal is a cluster before and after it is resumed.
type rehearsal struct {
	before, after *resumption
	plan          structs.Recovery
}

// Plan says what Run would do, and changes nothing.
func Plan(groups Groups, found Inventories, now time.Time) (structs.Recovery, error) {
	before := Offline(groups.Root, groups.Shards, now)
	after := Offline(before.Root, before.Shards, now)
	if err := Run(after, found, now); err != nil {
		return structs.Recovery{}, err
	}

	r := &rehearsal{before: newResumption(before, found, now), after: newResumption(after, found, now)}
	r.plan.Held, r.plan.TakenAt = true, before.Root.State().Cluster.Restored.TakenAt
	for name, record := range before.Root.State().Machines.NamedAfter("") {
		if found[record.ID] != nil {
			r.addMachine(record.ID, name)
		} else if !record.Simulated() {
			r.addSilent(record.ID, name)
		}
	}
	r.addStarts()

	slices.SortStableFunc(r.plan.Tasks, func(a, b structs.RecoveredTask) int { return shard.CompareTasks(a.TaskID, b.TaskID) })
	digest := sha256.New()
	for _, task := range r.plan.Tasks {
		if task.Action.Disrupts() {
			_, _ = fmt.Fprintln(digest, task.TaskID, task.Machine, task.Action)
		}
	}
	r.plan.Plan = hex.EncodeToString(digest.Sum(nil)[:8])
	return r.plan, nil
}

// holding returns a machine as its owner's shard has it, or nils.
func (r *resumption) holding(id string) (*shard.Entitlement, *shard.Machine) {
	if owner := r.entitlement(r.record(id).Owner, false); owner != nil && owner.Machine(id) != nil {
		return owner, owner.Machine(id)
	}
	return nil, nil
}

func (r *rehearsal) addSilent(id, name string) {
	silent := structs.SilentMachine{Name: name, Down: r.after.record(id).Down()}
	if _, held := r.after.holding(id); held != nil {
		silent.Down, silent.Tasks = held.Down(), len(held.Tasks)
	}
	r.plan.Silent = append(r.plan.Silent, silent)
}

func (r *rehearsal) addMachine(id, name string) {
	if from, to := r.before.record(id).Owner, r.after.record(id).Owner; from != to {
		r.plan.Machines = append(r.plan.Machines, structs.RecoveredMachine{Name: name, From: from, To: to})
	}

	for _, task := range r.after.found[id].Tasks {
		row := structs.RecoveredTask{TaskID: task.Assignment.Task, Machine: name, PID: task.PID}
		row.Action, row.Reason = r.fate(id, task)
		if over := task.PID == 0 && (task.Assignment.Stop || task.Report.Final); !over {
			r.plan.Tasks = append(r.plan.Tasks, row)
		}
	}
	r.addVolumes(id, name)
}

// fate says what becomes of an agent's task.
func (r *rehearsal) fate(id string, task peer.InventoryTask) (structs.RecoveryAction, string) {
	record, job := r.after.placed(id, task), r.after.job(task)
	if record == nil {
		return structs.RecoveryStop, r.whyNot(id, task)
	}

	_, machine := r.after.holding(id)
	switch known := r.before.placed(id, task) != nil; {
	case !job.Wants(task.Assignment.Task.Index):
		return structs.RecoveryRetire, "its job is smaller, stopped or moving"
	case job.VersionFor(task.Assignment.Spec) == nil && record.Placement.RestartWanted:
		return structs.RecoveryReplace, fmt.Sprint("it runs a version that the snapshot lacks, and goes back to version ", job.Newest().Number)
	case record.Operation != nil:
		return structs.RecoveryReplace, fmt.Sprintf("it was to be stopped (%s)", record.Operation.Cause)
	case !job.IsCurrent(record) && job.Rollout.State == structs.RolloutRunning:
		return structs.RecoveryReplace, fmt.Sprint("its job is rolling out version ", job.Newest().Number)
	case !task.Fleet && machine != nil && (machine.Draining() || machine.Recalled()) && !record.Anchored():
		return structs.RecoveryReplace, "its machine is being drained or recalled"
	case known:
		return structs.RecoveryKeep, ""
	}
	return structs.RecoveryAdopt, "it is newer than the snapshot"
}

// whyNot says why an agent's task is not adopted.
func (r *rehearsal) whyNot(id string, task peer.InventoryTask) string {
	given, job := task.Assignment, r.after.job(task)
	switch {
	case r.after.Root.State().Entitlement(given.Task.Entitlement) == nil:
		return "the snapshot lacks its entitlement"
	case job == nil:
		return "the snapshot lacks its job"
	case given.Stop:
		return "it is stopping"
	}

	newest, _ := job.Task(given.Task.Index).NewestPlacement()
	switch owner, _ := r.after.holding(id); {
	case max(newest, r.after.newest[taskKey{given.Task, task.Fleet}]) > given.Placement || (!task.Fleet && r.before.outdated(id)):
		return "it has been replaced"
	case !job.MayReadopt(given.Task.Index):
		return "its job is stopped or has finished"
	case !task.Fleet && (owner == nil || owner.Name != r.after.entitlement(given.Task.Entitlement, false).Owner.Name):
		return "its machine has volumes of another entitlement"
	case !task.Fleet && !r.after.sameProfile(id):
		return "its machine has another host profile than the snapshot gives it"
	case job.VersionFor(given.Spec) == nil:
		return "it runs a version that the snapshot lacks"
	}
	return "it does not fit beside the machine's other tasks"
}

func (r *rehearsal) addVolumes(id, name string) {
	add := func(task structs.TaskID, volume string, action structs.RecoveryAction, reason string) {
		row := structs.RecoveredVolume{TaskID: task, Name: volume, Machine: name, Action: action, Reason: reason}
		r.plan.Volumes = append(r.plan.Volumes, row)
	}
	stored := func(in *resumption, volume peer.Volume) *shard.Volume {
		if member := in.entitlement(volume.Task.Entitlement, false); member != nil {
			return member.FindVolume(volume.Task, volume.Name, volume.ID)
		}
		return nil
	}

	has := map[uint64]bool{}
	for _, volume := range r.after.found[id].Volumes {
		switch has[volume.ID] = true; {
		case volume.Delete || stored(r.before, volume) != nil:
		case stored(r.after, volume) != nil:
			add(volume.Task, volume.Name, structs.RecoveryAdopt, "it is newer than the snapshot")
		case r.after.entitlement(volume.Task.Entitlement, false) == nil:
			add(volume.Task, volume.Name, structs.RecoveryLeave, "the snapshot lacks its entitlement")
		default:
			add(volume.Task, volume.Name, structs.RecoveryLeave, "its machine has another owner")
		}
	}

	if owner, machine := r.after.holding(id); machine != nil && !r.before.outdated(id) {
		for _, ref := range machine.Volumes {
			if volume := owner.VolumeOf(ref); volume.Made && volume.Current() && !has[volume.ID] {
				task := structs.TaskID{Entitlement: ref.Entitlement, Job: volume.Job, Index: volume.Index}
				add(task, volume.Name, structs.RecoveryMiss, "it has been deleted or abandoned since the snapshot")
			}
		}
	}
}

func (r *rehearsal) addStarts() {
	for _, name := range slices.Sorted(maps.Keys(r.after.Shards)) {
		for member := range r.after.Shards[name].State().Entitlements() {
			for job := range member.Jobs() {
				if count := unplaced(job); count > 0 {
					id := structs.JobID{Entitlement: member.Name, Name: job.Name}
					r.plan.Starts = append(r.plan.Starts, structs.RecoveryStart{JobID: id, Tasks: count})
				}
			}
		}
	}
	slices.SortFunc(r.plan.Starts, func(a, b structs.RecoveryStart) int { return cmp.Compare(a.String(), b.String()) })
}

func unplaced(job *shard.Job) (count int) {
	for index := range job.Span() {
		task := job.Task(index)
		// A system job has no count, so only the tasks that it has had are known.
		if job.Wants(index) && !task.Placed() && task.Outcome == "" && (job.Type() != structs.JobSystem || task.Last != nil) {
			count++
		}
	}
	return count
}

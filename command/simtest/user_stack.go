package simtest

import (
	"slices"
	"strconv"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

const secretName = "key"

// planStack gives the run's jobs volumes, secrets and schedules. The check of convergence
// knows none of them, so once the world has healed the users take away those that would keep it from rest.
func (u *users) planStack(storm time.Duration) {
	w := u.w
	for range w.number(3, 10) {
		w.after(w.upTo(oneOf(w, 2*time.Second, storm, storm)), func() {
			id := oneOf(w, u.jobs...)
			if w.chance(70) {
				u.putSecret(id.Entitlement, strconv.Itoa(w.number(1, 3)))
			} else {
				request := structs.DeleteVolumesRequest{Indexes: []int{w.number(0, 2)}, Force: w.chance(70)}
				u.send(id.Entitlement, &shard.DeleteVolumes{Job: id, Request: request})
			}
			w.faultSoon()
		})
	}
	w.after(w.upTo(storm), func() { w.victim().loseVolume() })
	w.after(storm+w.upTo(40*time.Second), u.clearStack)
}

func (w *world) useStack() {
	w.stack = true
	for _, m := range w.machines {
		m.facts.VolumeSpace, m.volumes = oneOf(w, 2*structs.GiB, 8*structs.GiB), volumeDisk{}
	}
}

func (u *users) putSecret(entitlement, value string) {
	sealed := shard.Sealed{Box: []byte(value), Fingerprint: []byte(value)}
	u.send(entitlement, &shard.PutSecret{Entitlement: entitlement, Name: secretName, Sealed: sealed})
}

func (u *users) withStack(file structs.Job) structs.Job {
	w := u.w
	if !w.stack {
		return file
	}

	if w.chance(40) {
		file.SecretEnv = map[string]string{"KEY": secretName}
	}
	if file.Type == structs.JobBatch && w.chance(80) {
		overlap := oneOf(w, structs.OverlapSkip, structs.OverlapQueue, structs.OverlapReplace)
		file.Schedule = &structs.Schedule{Cron: "*/7 * * * * *", Overlap: overlap, CatchUp: structs.MinCatchUp}
	}
	if file.Type != structs.JobSystem && w.chance(85) {
		file.Borrow, file.Gang, file.Update.StartFirst = false, false, false
		file.Volumes = []structs.Volume{{Name: "data", Size: oneOf(w, structs.GiB, structs.GiB, 2*structs.GiB), Rebuildable: w.chance(30)}}
	}
	return file
}

// clearStack looks again for as long as anything is left, or on its way.
func (u *users) clearStack() {
	w, left := u.w, u.waiting > 0
	for e := range w.ledger.state.Entitlements() {
		for job := range e.Jobs() {
			lasting := func(version *shard.Version) bool {
				return len(version.Spec.Volumes) > 0 || version.Spec.Schedule != nil
			}
			if slices.ContainsFunc(job.Versions, lasting) && job.Parent == "" && !job.Deleting {
				u.send(e.Name, &shard.StopJob{Job: newestOf(job).ID(), Delete: true})
			}
		}
		for _, volume := range e.VolumesAfter("") {
			if left = true; !volume.Deleting {
				id := structs.JobID{Entitlement: e.Name, Name: volume.Job}
				u.send(e.Name, &shard.DeleteVolumes{Job: id, Request: structs.DeleteVolumesRequest{All: true}})
			} else if m := w.machine(volume.Machine); m.scrapped {
				u.resume(e.Owner.Name)
				w.tellRoot(&root.RemoveMachines{Selector: structs.MachineSelector{Names: []string{m.name}}})
			}
		}
	}

	if w.stack = left || u.waiting > 0; w.stack {
		w.after(3*time.Second, u.clearStack)
	}
}

package simtest

import (
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

func (u *users) withRolloutPolicy(file structs.Job) structs.Job {
	file.Update.AutoRevert, file.Update.Canary = new(u.w.chance(70)), oneOf(u.w, 0, 0, 0, 1, 1, 2)
	file.Update.AutoPromote = file.Update.Canary > 0 && u.w.chance(30)
	file.Update.StartFirst = file.Type == structs.JobService && !file.Gang && file.Lease == 0 && u.w.chance(30)
	if file.BeforeRollout = nil; file.Type == structs.JobService && u.w.chance(15) {
		file.BeforeRollout = &structs.Step{Command: []string{oneOf(u.w, working, working, failing)}}
	}
	return file
}

// reactToRollout may promote, revert or spoil a job a little later, without a look at how it stands.
func (u *users) reactToRollout(id structs.JobID) {
	w := u.w
	w.after(w.upTo(12*time.Second), func() {
		switch roll := w.number(1, 100); {
		case w.trouble.healed:
		case roll <= 40:
			u.promote(id)
		case roll <= 60:
			u.send(id.Entitlement, &shard.RevertJob{Job: id, Version: oneOf(w, 0, 0, 1, 2)})
		case roll <= 75:
			u.trySicklyCanary(id)
		}
	})
}

// trySicklyCanary submits a version whose canary stays down, and so needs a stand-in for good.
func (u *users) trySicklyCanary(id structs.JobID) {
	file := u.files[id][len(u.files[id])-1]
	if file.Type != structs.JobService || file.Gang || file.Lease != 0 {
		return
	}

	file.Command, file.Checks = []string{sickly, "canary"}, []structs.Check{{Command: []string{"probe"}}}
	file.Update.StartFirst, file.Update.AutoRevert, file.Update.Canary = true, new(false), 1
	u.run(file)
}

func (u *users) promote(id structs.JobID) { u.send(id.Entitlement, &shard.PromoteJob{Job: id}) }

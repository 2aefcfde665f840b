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
	if file.Update.StartFirst && u.w.chance(40) {
		// A canary that fails then stays down, and needs a stand-in for good.
		file.Update.AutoRevert, file.Update.Canary = new(false), 1
	}
	if file.BeforeRollout = nil; file.Type == structs.JobService && u.w.chance(15) {
		file.BeforeRollout = &structs.Step{Command: []string{oneOf(u.w, working, working, failing)}}
	}
	return file
}

// reactToRollout may promote or revert a job a little later, without a look at how it stands.
func (u *users) reactToRollout(id structs.JobID) {
	w := u.w
	w.after(w.upTo(12*time.Second), func() {
		switch roll := w.number(1, 100); {
		case w.trouble.healed:
		case roll <= 40:
			u.promote(id)
		case roll <= 60:
			u.send(id.Entitlement, &shard.RevertJob{Job: id, Version: oneOf(w, 0, 0, 1, 2)})
		}
	})
}

func (u *users) promote(id structs.JobID) { u.send(id.Entitlement, &shard.PromoteJob{Job: id}) }

package view

import (
	"fmt"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

// whyNotHome says why a task cannot start on the machine of its volumes. It also reports whether it has such a machine.
func (v *jobView) whyNotHome(index int) (why string, homed bool) {
	task := v.job.Task(index)
	version := v.nextVersion(task)
	home := v.entitlement.Home(v.job, version, index)
	if home == nil {
		return "", false
	}

	start := "its volume is on machine " + home.Name
	switch {
	case !version.MayRun(task):
		return unprepared(version), true
	case home.Outages.Closed():
		return start + ", which has maintenance", true
	case home.Down():
		return start + ", which is down; it waits for that, or " + v.giveUp(index), true
	case home.Reshaping():
		return start + ", which is being emptied for a profile", true
	}

	if survey := allocator.SurveyHome(v.pool, v.entitlement, v.job, version, index, home); survey.Fit == 0 {
		why = start + ": " + v.explain(version, survey)
	}
	return why, true
}

func (v *jobView) giveUp(index int) string {
	return fmt.Sprintf("`twine volume delete %s/%s -index %d -force` gives the data up", v.entitlement.Name, v.job.Name, index)
}

// volumesOn lists those of a machine, which may be nil.
func volumesOn(owner *shard.Entitlement, machine *shard.Machine) (volumes []structs.VolumeStatus) {
	if machine != nil {
		for _, ref := range machine.Volumes {
			volumes = append(volumes, owner.Relative(ref.Entitlement).VolumeStatus(owner.VolumeOf(ref)))
		}
	}
	return volumes
}

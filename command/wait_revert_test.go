package command

import (
	"testing"

	"github.com/twine/twine/structs"
)

func revertWeb(job *structs.JobStatus) {
	exit := &structs.Exit{LastLines: []string{"no such table"}}
	job.Reverted = &structs.Revert{From: 2, To: 1, Revision: job.Rollout.Revision, Reason: "task 0 keeps failing", Exit: exit}
	job.Rollout.Revision++
}

func TestAWaitFailsOnceItsChangeIsRevertedHoweverThatEnds(t *testing.T) {
	for want, end := range map[string]func(*backgroundCommand, *structs.JobStatus){
		"It was reverted to version 1: ": func(_ *backgroundCommand, job *structs.JobStatus) { job.Rollout.State = structs.RolloutComplete },
		"that halted too":                func(_ *backgroundCommand, job *structs.JobStatus) { job.Rollout.State = structs.RolloutHalted },
		"still under way":                func(run *backgroundCommand, _ *structs.JobStatus) { run.interrupt() },
		"a later change has overtaken": func(_ *backgroundCommand, job *structs.JobStatus) {
			job.Reverted, job.Rollout.Revision, job.Rollout.State = nil, job.Rollout.Revision+1, structs.RolloutComplete
		},
	} {
		t.Run(want, func(t *testing.T) {
			cluster := startIdleCluster(t, 1)
			run := runWeb(t)
			editWeb(cluster, revertWeb)
			run.await("version 2 failed; reverting to version 1")

			editWeb(cluster, func(job *structs.JobStatus) { end(run, job) })
			run.wantExit(1, want)
			run.wantOnce("version 2 halted: task 0 keeps failing", "| no such table")
		})
	}
}

func TestAWaitIgnoresARevertFromBeforeItsChange(t *testing.T) {
	cluster := startIdleCluster(t, 1)
	runWeb(t)
	editWeb(cluster, revertWeb)

	scale := startCommand(t, "twine job scale web 2", "")
	scale.await("0 of 2 updated")
	editWeb(cluster, func(job *structs.JobStatus) { job.Rollout.State = structs.RolloutComplete })
	scale.wantExit(0, "is running")
}

func TestAWaitThatEndsAtTheCanariesSaysHowToGoOn(t *testing.T) {
	cluster := startIdleCluster(t, 1)
	run := runWeb(t)
	editWeb(cluster, func(job *structs.JobStatus) { job.Rollout.AwaitsPromotion = true })
	run.await("the canaries of version 1 are healthy")

	run.interrupt()
	run.wantExit(3, `The change goes on after "twine job promote default/web".`)
}

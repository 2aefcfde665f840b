package reclaim

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/usage"
	"github.com/twine/twine/structs"
)

// maxOfferings keeps a log entry far below its limit.
const maxOfferings = 2000

// Surveyor has an Estimator for each machine of a shard whose owner reclaims. It is a leader's alone, so
// after an election every run is observed anew. The zero value is ready.
type Surveyor struct{ machines map[string]*Estimator }

// Survey returns the commands that bring the stored offers in line with the newest samples.
func (s *Surveyor) Survey(state *shard.State, samples *usage.Tracker, now time.Time) (commands []*shard.SetOffers) {
	known := s.machines
	s.machines = make(map[string]*Estimator, len(known))

	for owner := range state.Owners() {
		if owner.Spec.Reclaim == nil {
			continue
		}

		var offers []shard.Offering
		for machine := range owner.Machines() {
			estimator := known[machine.ID]
			if estimator == nil {
				estimator = &Estimator{}
			}
			s.machines[machine.ID] = estimator

			estimate, stored := estimator.Estimate(owner.Spec.Reclaim, runsOn(owner, machine, samples, now)), machine.Offer
			if slack, due := Revise(stored.Slack, now.Sub(stored.At), estimate, machine.Room.Used.Slack()); due {
				offers = append(offers, shard.Offering{Machine: machine.ID, After: stored.At, Slack: slack})
			}
		}
		for part := range slices.Chunk(offers, maxOfferings) {
			commands = append(commands, &shard.SetOffers{Entitlement: owner.Name, Offers: part})
		}
	}
	return commands
}

// runsOn leaves out a run that is stopping, since its room is about to be another's.
func runsOn(owner *shard.Entitlement, machine *shard.Machine, samples *usage.Tracker, now time.Time) (runs []Run) {
	for _, ref := range machine.Tasks {
		job := owner.JobOf(ref)
		task := job.Task(ref.Index)
		if sample, current := samples.Sample(ref, task, now); current && !job.Opportunistic() && !task.Stopping() {
			runs = append(runs, Run{
				Task: ref, ID: sample.Run, At: sample.At,
				Reserved: shareable(&job.SpecOf(task).Resources), Used: structs.Slack{CPU: sample.Used.CPU, Memory: sample.Used.Memory},
			})
		}
	}
	return runs
}

// shareable leaves out exclusive cores, on which no other task could run.
func shareable(request *structs.TaskResources) structs.Slack {
	if request.Exclusive {
		return structs.Slack{Memory: request.Memory}
	}
	return request.Slack()
}

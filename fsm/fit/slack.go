package fit

import "github.com/twine/twine/structs"

// MaxOpportunistic bounds the opportunistic tasks on one machine. They are beside MaxTasks, so that they keep no other task out.
const MaxOpportunistic = 500

// The misfits of an opportunistic task.
const (
	NoSlackCPU           Misfit = "offered_cpu"
	NoSlackMemory        Misfit = "offered_memory"
	TooManyOpportunistic Misfit = "opportunistic_tasks"
)

// Slack is a room's account of opportunistic tasks. They have no part in the rest of it but their ports: their
// cpu, memory and watts are reserved already, by the tasks that leave them unused.
type Slack struct {
	// Estimate is the last that was stored of what is unused. Tasks may have left since.
	Estimate  structs.Slack
	Reclaimed structs.Slack
	Tasks     int
}

// Offered returns what opportunistic tasks may have in all.
func (r *Room) Offered() structs.Slack { return r.Slack.Estimate.Within(r.Used.Slack()) }

// Unclaimed returns what is left of that. It is below zero where the offer has shrunk.
func (r *Room) Unclaimed() structs.Slack { return r.Offered().Sub(r.Slack.Reclaimed) }

func (r *Room) checkSlack(wanted *structs.TaskResources) Misfit {
	switch left := r.Unclaimed(); {
	case r.Slack.Tasks >= MaxOpportunistic:
		return TooManyOpportunistic
	case wanted.CPU > left.CPU:
		return NoSlackCPU
	case wanted.Memory > left.Memory:
		return NoSlackMemory
	}
	return Fits
}

package taskcontrol

import (
	"cmp"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// notice is a window with the job's tasks on its machines. A change of its state is news too: the controller may think again.
type notice struct {
	Window structs.Outage
	Tasks  []shard.Target
}

// noticed names a task in a notice.
type noticed struct {
	window string
	task   int
}

// notices returns the advance notices for a call, and has the call remember for which of their tasks a choice can be followed.
func (t *turn) notices(call *Call) []structs.ControlNotice {
	at := map[string]int{}
	call.noticed = map[noticed]uint64{}

	for index, task := range t.job.Tasks() {
		if !task.Placed() {
			continue
		}
		for _, window := range t.entitlement.Machine(task.Placement.Machine).Outages {
			if window.State == structs.WindowReturning {
				continue
			}
			if _, listed := at[window.ID]; !listed {
				at[window.ID], call.windows = len(call.windows), append(call.windows, notice{Window: window})
			}

			listed := &call.windows[at[window.ID]]
			listed.Tasks = append(listed.Tasks, shard.Target{Index: index, Placement: task.Placement.ID})
			if shard.MayChoose(task, &window) {
				call.noticed[noticed{window.ID, index}] = task.Placement.ID
			}
		}
	}

	slices.SortFunc(call.windows, func(a, b notice) int {
		return cmp.Or(a.Window.Start.Compare(b.Window.Start), cmp.Compare(a.Window.ID, b.Window.ID))
	})
	notices := make([]structs.ControlNotice, len(call.windows))
	for i, each := range call.windows {
		notices[i] = structs.ControlNotice{ID: each.Window.ID, Start: each.Window.Start, Duration: each.Window.Duration, Loses: each.Window.Loses}
		for _, task := range each.Tasks {
			notices[i].Tasks = append(notices[i].Tasks, task.Index)
		}
	}
	return notices
}

// newChoices returns those of an answer's choices that the call asked for, and that change something. The first for a task counts.
func (c *Call) newChoices(job *shard.Job, choices []structs.ControlChoice) (news []shard.Choosing) {
	for _, choice := range choices {
		key := noticed{choice.ID, choice.Task}
		placement, asked := c.noticed[key]
		if delete(c.noticed, key); asked && job.Task(choice.Task).Choice(choice.ID) != choice.Action && len(news) < maxSteps {
			news = append(news, shard.Choosing{
				Target: shard.Target{Index: choice.Task, Placement: placement}, Choice: shard.Choice{Window: choice.ID, Action: choice.Action},
			})
		}
	}
	return news
}

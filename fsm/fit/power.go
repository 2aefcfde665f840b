package fit

import "github.com/twine/twine/structs"

// Power is what root allows a machine in a domain that has a limit. It is a stored format, and is never written to.
type Power struct {
	Model structs.PowerModel `codec:"model"`
	// Allowance is what its tasks may reserve, above its idle draw. Serial rises with each change to that.
	Allowance structs.Watts `codec:"allowance,omitempty"`
	Serial    uint64        `codec:"serial,omitempty"`
	// Provisional says that the limit came after the grant. Root assumes the worst, and no task may use that, until the shard tells.
	Provisional bool `codec:"provisional,omitempty"`
}

// draw is what a room's tasks are to draw. Estimates are made when they are asked for, since the model may change.
type draw struct {
	stated structs.Watts
	// cpu and gpu are those of the tasks that state nothing.
	cpu structs.CPU
	gpu structs.GPU
}

func (d draw) with(task *structs.TaskResources, sign int) draw {
	if task.Power > 0 {
		d.stated += task.Power * structs.Watts(sign)
	} else {
		d.cpu, d.gpu = d.cpu+task.CPU*structs.CPU(sign), d.gpu+task.GPU*structs.GPU(sign)
	}
	return d
}

// Watts returns what the room's tasks reserve above the idle draw, with one more if that is not nil.
func (r *Room) Watts(model *structs.PowerModel, facts *structs.Facts, more *structs.TaskSpec) structs.Watts {
	d := r.draw
	if more != nil && !more.Opportunistic {
		d = d.with(&more.Resources, +1)
	}
	return d.stated + model.Estimate(d.cpu, d.gpu, facts.Capacity)
}

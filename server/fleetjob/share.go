package fleetjob

import (
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

// shareOf returns what fleet tasks hold of a machine, and what those that are yet to be placed will.
// So the owner is not offered a task's room in the moment between its two placements.
func (m *Mirror) shareOf(w World, machine *shard.Machine) *fit.Share {
	everyone := w.Fleet.Entitlement(shard.Everyone)
	room := machine.Room
	room.Down = false

	var specs []*structs.TaskSpec
	for _, ref := range machine.Tasks {
		job := everyone.JobOf(ref)
		specs = append(specs, job.SpecOf(job.Task(ref.Index)))
	}

	for member := range Members(w.Fleet) {
		for job := range member.Jobs() {
			spec := &job.Newest().Spec.TaskSpec
			wanted := !job.Stopped && machine.TasksOf(member.Name, job.Name) == 0 && allocator.Meets(&m.programs, job, machine)
			if wanted && room.Check(spec, nil, nil) == fit.Fits {
				room, specs = room.With(spec, room.PickPorts(spec, 0), nil), append(specs, spec)
			}
		}
	}

	if len(specs) == 0 {
		return nil
	}
	return &fit.Share{Resources: room.Used, Ports: staticPorts(specs)}
}

func staticPorts(specs []*structs.TaskSpec) []int {
	var ports []int
	for _, spec := range specs {
		for _, port := range spec.Ports {
			if port.Static != 0 {
				ports = append(ports, port.Static)
			}
		}
	}
	slices.Sort(ports)
	return ports
}

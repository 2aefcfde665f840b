package discovery

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Members returns, in the order of their indexes, each task that has ever had a machine.
// Those that are Listed are the Endpoints or, of a job that has no port, the healthy tasks.
func Members(halves ...Half) []peer.ServiceMember {
	byIndex := map[int]peer.ServiceMember{}
	for _, half := range halves {
		for index, task := range half.Job.Tasks() {
			if _, twice := byIndex[index]; task.Placed() || (task.Last != nil && !twice) {
				byIndex[index] = half.member(index, task)
			}
		}
	}
	for _, endpoint := range Endpoints(halves...) {
		byIndex[endpoint.Index] = peer.ServiceMember{Endpoint: endpoint, Listed: true}
	}
	return slices.SortedFunc(maps.Values(byIndex), func(a, b peer.ServiceMember) int { return cmp.Compare(a.Index, b.Index) })
}

func (h Half) member(index int, task *shard.Task) peer.ServiceMember {
	member := peer.ServiceMember{Endpoint: structs.Endpoint{Index: index, Version: task.Version, Ports: map[string]int{}}}
	if !task.Placed() {
		member.Address, member.Machine = task.Last.MachineAddress, task.Last.MachineName
		return member
	}

	machine := h.Entitlement.Machine(task.Placement.Machine)
	member.Address, member.Machine = machine.Address, machine.Name
	for _, port := range h.Job.PortsOf(task) {
		member.Ports[port.Name] = port.Static
	}
	member.Listed = task.Healthy() && len(member.Ports) == 0
	return member
}

// Port is one of a job's ports, as its newest version declares it, with the members that have it.
type Port struct {
	structs.Port

	Job     structs.JobID
	Members []peer.ServiceMember
}

// Ports returns those of the first half.
func Ports(halves ...Half) (ports []Port) {
	spec := &halves[0].Job.Newest().Spec
	if len(spec.Ports) == 0 {
		return nil
	}

	members := Members(halves...)
	for _, port := range spec.Ports {
		having := slices.DeleteFunc(slices.Clone(members), func(member peer.ServiceMember) bool { return member.Ports[port.Name] == 0 })
		ports = append(ports, Port{Port: port, Job: spec.ID(), Members: having})
	}
	return ports
}

package view

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/power"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// Fleet is all the machines, as root and the shards together know them.
type Fleet struct {
	Pool     *root.State
	Standing func(*broker.Machine) replica.Standing
}

// Map sums up the machines that the query picks, within the scope. The job, which may be nil, is the one that it names.
func (f Fleet) Map(query structs.FleetQuery, scope structs.Scope, job *shard.Job) structs.FleetMap {
	racks, count := map[structs.Topology][]*broker.Machine{}, 0
	for record := range f.Pool.Machines.All() {
		if place := record.Facts.Topology; scope.Covers(record.Owner) && (query.Path == "" || place.In(query.Path)) {
			racks[place], count = append(racks[place], record), count+1
		}
	}

	depth := cellDepth(racks, count, cmp.Or(query.Cells, structs.MaxFleetCells))
	fleet := structs.FleetMap{Total: newCell(query.Path), Cells: []structs.FleetCell{}}
	cells, jobTasks := map[string]*structs.FleetCell{}, tasksByMachine(job)

	for place, records := range racks {
		paths := place.Paths()
		for _, record := range records {
			machine := f.sample(record, jobTasks[record.ID])
			machine.addTo(&fleet.Total)
			if depth < 0 {
				continue
			}

			path := paths[min(depth, len(paths)-1)]
			if depth == len(paths) {
				path += "/" + record.Name
			}
			if cells[path] == nil {
				cells[path] = new(newCell(path))
			}
			machine.addTo(cells[path])
		}
	}

	if depth >= 0 {
		fleet.Level = structs.Levels[depth]
	}
	for _, path := range slices.Sorted(maps.Keys(cells)) {
		fleet.Cells = append(fleet.Cells, *cells[path])
	}
	return fleet
}

// cellDepth returns the place in structs.Levels of the narrowest level that has at most so many domains, or -1.
func cellDepth(racks map[structs.Topology][]*broker.Machine, machines, most int) int {
	depth := structs.LevelMachine.Depth()
	if machines <= most {
		return depth
	}

	for depth--; depth >= 0; depth-- {
		domains := map[string]bool{}
		for place := range racks {
			if domains[place.Paths()[depth]] = true; len(domains) > most {
				break
			}
		}
		if len(domains) <= most {
			break
		}
	}
	return depth
}

func tasksByMachine(job *shard.Job) map[string]int {
	tasks := map[string]int{}
	if job == nil {
		return tasks
	}
	for _, task := range job.Tasks() {
		if task.Placed() {
			tasks[task.Placement.Machine]++
		}
	}
	return tasks
}

func newCell(path string) structs.FleetCell {
	return structs.FleetCell{Path: path, States: map[structs.MachineState]int{}, Entitlements: map[string]int{}, Profiles: map[string]int{}}
}

// machineSample is what one machine adds to a cell.
type machineSample struct {
	state              structs.MachineState
	owner, profile     string
	capacity, reserved structs.Resources
	power, peak        structs.Watts
	tasks, jobTasks    int
}

func (f Fleet) sample(record *broker.Machine, jobTasks int) machineSample {
	standing := f.Standing(record)
	model, watts := power.Reserved(f.Pool, record, standing.Held)
	sample := machineSample{
		state: MachineState(standing), owner: record.Owner, profile: profileOf(record),
		capacity: carried(record).Reshape(record.Facts.Capacity), power: watts, peak: model.Peak, jobTasks: jobTasks,
	}

	for _, machine := range [...]*shard.Machine{standing.Held, standing.Fleet} {
		if machine != nil {
			sample.reserved, sample.tasks = sample.reserved.Add(machine.Room.Used), sample.tasks+len(machine.Tasks)
		}
	}
	return sample
}

func (m *machineSample) addTo(cell *structs.FleetCell) {
	cell.Machines++
	cell.States[m.state]++
	if m.owner != "" {
		cell.Entitlements[m.owner]++
	}
	if m.profile != "" {
		cell.Profiles[m.profile]++
	}

	cell.Capacity, cell.Reserved = cell.Capacity.Add(m.capacity), cell.Reserved.Add(m.reserved)
	cell.PowerReserved, cell.PowerPeak = cell.PowerReserved+m.power, cell.PowerPeak+m.peak
	cell.Tasks, cell.JobTasks = cell.Tasks+m.tasks, cell.JobTasks+m.jobTasks
}

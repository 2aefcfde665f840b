package simtest

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/structs"
)

// machine is a host that runs tasks.
type machine struct {
	appetite

	host

	id    string
	facts structs.Facts

	// power lasts from a boot to a death. Boots counts them.
	power *life
	boots int
	// bootSerial is that of the newest entry when the machine last booted.
	bootSerial uint64
	// confirmed says that a desired set has arrived in this boot.
	confirmed bool
	// scrapped keeps the machine from ever booting again.
	scrapped bool

	agent      *agent
	supervisor supervisor
	settings   settings
	volumes    volumeDisk

	// enrolled and stored are on the agent's disk. While fullDisks is above zero nothing can be written there.
	enrolled  bool
	stored    *reconcile.Stored
	fullDisks int
}

const mostGPUs = 2

var gpuModels = []string{"A100", "T4"}

func newMachine(w *world, number int) *machine {
	name := fmt.Sprintf("machine-%d", number)
	m := &machine{host: host{w: w, name: name, place: serverCount + number}, id: name}
	m.facts.Root = w.chance(80)
	m.facts.Capacity = structs.Resources{
		CPU:    oneOf(w, structs.Core, 2*structs.Core, 4*structs.Core),
		Memory: oneOf(w, structs.GiB, 2*structs.GiB, 4*structs.GiB),
	}
	m.facts.Type, m.facts.Topology.Region = oneOf(w, machineTypes...), oneOf(w, regions[0], oneOf(w, regions...))
	for number := range oneOf(w, 0, 0, 0, 1, mostGPUs) {
		m.facts.GPUs = append(m.facts.GPUs, structs.GPUDevice{Number: number, Model: oneOf(w, gpuModels...)})
		m.facts.Capacity.GPU += structs.WholeGPU
	}
	if number != 1 {
		m.facts.Host.Can = map[string][]string{structs.SettingSysctl: {}, structs.SettingKernel: {"6.12.0"}}
	}
	m.relocate()
	m.supervisor.machine = m
	return m
}

func (m *machine) boot() {
	if m.power.alive() || m.scrapped {
		return
	}

	m.setClock()
	m.w.tracef("%s boots, with a clock that is off by %s", m.name, m.skew)
	m.power, m.boots, m.bootSerial, m.confirmed = m.begin(), m.boots+1, m.w.commits, false

	// It comes back with a new kernel, more memory or other labels, which root and the shard must learn of.
	if m.w.chance(30) {
		m.facts.Kernel = strconv.Itoa(m.boots)
		m.facts.Capacity.Memory += oneOf(m.w, 0, structs.GiB)
		m.relocate()
	}

	m.settings.actual = ownSettings
	m.supervisor.boot()
	m.startAgent()
}

func (m *machine) die() {
	m.w.tracef("%s dies", m.name)
	m.power.end()
	for _, r := range m.supervisor.runs {
		r.live = false
	}
}

func (m *machine) agentRuns() bool { return m.agent != nil && m.agent.life.alive() }

// processes yields the runs that have a process now.
func (m *machine) processes() iter.Seq[*run] {
	return func(yield func(*run) bool) {
		for _, r := range m.supervisor.runs {
			if r.live && !yield(r) {
				return
			}
		}
	}
}

// processes returns the processes of all machines.
func (w *world) processes() []*run {
	var all []*run
	for _, m := range w.machines {
		all = slices.AppendSeq(all, m.processes())
	}
	return all
}

func (w *world) machine(id string) *machine {
	return w.machines[slices.IndexFunc(w.machines, func(m *machine) bool { return m.id == id })]
}

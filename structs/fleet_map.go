package structs

// MaxFleetCells bounds the cells of one FleetMap.
const MaxFleetCells = 2500

// FleetQuery picks the part of the fleet to sum up.
type FleetQuery struct {
	// Path is that of a domain, such as "us-east/dc1". Empty is the whole fleet.
	Path string
	// Job, if set, has its tasks counted in each cell.
	Job *JobID
	// Cells is the most cells to return, up to MaxFleetCells. Zero is that many.
	Cells int
}

// FleetMap sums up the machines of one domain, so that a fleet of any size fits in one answer.
type FleetMap struct {
	Total FleetCell `json:"total"`
	// Level is what each cell stands for: the narrowest level that has few enough domains. There are no cells if none has.
	Level Level `json:"level"`
	// Cells are in the order of their paths.
	Cells []FleetCell `json:"cells"`
}

// FleetCell is the sum of the machines of one domain, or one machine.
type FleetCell struct {
	// Path is the domain's. That of a machine is its rack's, and then its name.
	Path string `json:"path"`
	// Machines counts those in it.
	Machines int `json:"machines"`
	// States, Entitlements and Profiles count the machines by each. Those that are free, or have no profile, are left out.
	States       map[MachineState]int `json:"states"`
	Entitlements map[string]int       `json:"entitlements,omitempty"`
	Profiles     map[string]int       `json:"profiles,omitempty"`

	Capacity Resources `json:"capacity"`
	Reserved Resources `json:"reserved"`
	// PowerReserved is an estimate: the machines' idle draw with what their tasks reserve.
	PowerReserved Watts `json:"power_reserved"`
	// PowerPeak is what they would draw under a full load.
	PowerPeak Watts `json:"power_peak"`

	// Tasks counts those on its machines.
	Tasks int `json:"tasks"`
	// JobTasks counts those of the job that was asked about.
	JobTasks int `json:"job_tasks,omitempty"`
}

// MachineQuery narrows a list of machines. A field that is empty lets all pass.
type MachineQuery struct {
	// Entitlement is the one that holds them.
	Entitlement string
	State       MachineState
	// Path is that of a domain in which they lie.
	Path string
}

// MachineStates are all that a machine can be in.
var MachineStates = []MachineState{MachineReady, MachineCordoned, MachineDraining, MachineSwitching, MachineFailed, MachineDown}

package frontend

import "errors"

// None of these is worth another try.
var (
	errMachineDown = errors.New("it is down")
	errRemoved     = errors.New("it was removed")
	errSimulated   = errors.New("it is simulated, so its tasks have no process")
)

// unreachable says why a machine's agent cannot be asked about its tasks, or is nil.
func (f *Frontend) unreachable(machine string) error {
	switch record := f.Replicas.Root.Store.State().Machines.Get(machine); {
	case record == nil:
		return errRemoved
	case record.Simulated():
		return errSimulated
	case f.Replicas.Standing(record).Down():
		return errMachineDown
	}
	return nil
}

// machineName knows machines that were removed too, and falls back on the id.
func (f *Frontend) machineName(id string) string {
	machines := &f.Replicas.Root.Store.State().Machines
	if record := machines.Get(id); record != nil {
		return record.Name
	}
	if removal := machines.Removed(id); removal != nil {
		return removal.Name
	}
	return id
}

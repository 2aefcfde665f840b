package shard

import (
	"time"

	"github.com/twine/twine/structs"
)

// Stranded is where a task was serving when it was given up. Its machine may only be cut
// off from the servers, so this is the best address that there is until another is healthy.
type Stranded struct {
	Machine string `codec:"machine"`
	// DownSince is the machine's. It tells this absence from a later one, by which the process has been stopped.
	DownSince time.Time `codec:"down_since"`
	Version   int       `codec:"version"`
	// Ports all have their numbers, since the version may be forgotten.
	Ports []structs.Port `codec:"ports"`
}

// Serving reports whether the task was healthy when last heard of, and has not been told to stop.
func (t *Task) Serving() bool { return t.Placement.Run.Healthy && !t.Stopping() }

// PortsOf returns the ports of a task that is placed, each with its number.
func (j *Job) PortsOf(task *Task) (ports []structs.Port) {
	for i, port := range j.SpecOf(task).Ports {
		port.Static = task.Placement.Ports[i]
		ports = append(ports, port)
	}
	return ports
}

// strand notes where a task that is being given up was serving, if it was.
func (j *Job) strand(task *Task, machine *Machine) {
	if ports := j.PortsOf(task); task.Serving() && len(ports) > 0 {
		task.Stranded = &Stranded{Machine: machine.ID, DownSince: machine.DownSince, Version: task.Version, Ports: ports}
	}
}

// stopDelay returns how long clients get to notice that the task has left discovery.
// The default goes by the task's own ports, which the newest version may have dropped.
func (j *Job) stopDelay(task *Task) structs.Duration {
	if task.Waiting() == structs.CauseEvict {
		return 0
	}
	if stated := j.Newest().Spec.StopDelay; stated != nil {
		return *stated
	}
	if len(j.SpecOf(task).Ports) > 0 {
		return structs.DefaultStopDelay
	}
	return 0
}

// StopDelay returns the wait between the start of the task's stop and its signal, or 0 if it is not stopping.
func (t *Task) StopDelay() structs.Duration {
	if !t.Stopping() {
		return 0
	}
	return t.Operation.Delay
}

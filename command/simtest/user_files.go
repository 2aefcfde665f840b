package simtest

import (
	"cmp"
	"strconv"
	"time"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// jobNames are few, so that jobs are updated, and deleted ones come back.
var jobNames = []string{"web", "api", "cache", "report", "monitor"}

var jobTypes = map[string]structs.JobType{"report": structs.JobBatch, "crunch": structs.JobBatch, "monitor": structs.JobSystem}

// nextFile returns a job file: a new one, an edit of the last, or an earlier one again.
func (u *users) nextFile(id structs.JobID) structs.Job {
	w, earlier := u.w, u.files[id]
	if len(earlier) == 0 || w.chance(5) {
		file := structs.Job{Entitlement: id.Entitlement, Name: id.Name, Type: cmp.Or(jobTypes[id.Name], structs.JobService)}
		if w.chance(10) {
			file.Type = oneOf(w, structs.JobService, structs.JobBatch, structs.JobSystem)
		}
		if w.chance(30) {
			file = u.withRules(file)
		}
		if u.shared {
			file = u.withStanding(file)
		}
		return u.withCount(u.withPolicy(u.withProgram(u.withNeeds(file))))
	}

	switch last, roll := earlier[len(earlier)-1], w.number(1, 100); {
	case roll <= 15:
		return u.withRules(last)
	case roll <= 25 && u.shared:
		return u.withStanding(last)
	case roll <= 50:
		return u.withProgram(last)
	case roll <= 65:
		return u.withProgram(u.withNeeds(last))
	case roll <= 75:
		return u.withCount(u.withProgram(last))
	case roll <= 85:
		return u.withPolicy(last)
	}
	return oneOf(w, earlier...)
}

func seconds(choices ...float64) []structs.Duration {
	durations := make([]structs.Duration, len(choices))
	for i, choice := range choices {
		durations[i] = structs.Duration(choice * float64(time.Second))
	}
	return durations
}

func (u *users) withCount(file structs.Job) structs.Job {
	switch {
	case file.Type == structs.JobSystem:
	case u.w.chance(1):
		// The shard keeps tasks in chunks of 64, and bounds the events of one entry.
		file.Count, file.Ports = new(u.w.number(65, 70)), nil
		file.Resources = structs.TaskResources{CPU: structs.Core / 100, Memory: 16 * structs.MiB}
	default:
		file.Count = new(u.w.number(1, 6))
	}
	return file
}

// withNeeds makes jobs compete for machines and ports. One static port is also a dynamic one.
func (u *users) withNeeds(file structs.Job) structs.Job {
	w := u.w
	file.Resources.CPU = structs.Core / oneOf[structs.CPU](w, 10, 10, 4, 4, 2, 1)
	file.Resources.Memory = structs.MiB * oneOf[structs.Bytes](w, 64, 128, 128, 256, 256, 512, 512, 1024, 3072)

	file.Resources.GPU, file.Resources.GPUModels, file.Resources.Exclusive = 0, nil, false
	if w.chance(12) {
		file.Resources.GPU = structs.WholeGPU / 2 * oneOf[structs.GPU](w, 1, 1, 2, 4)
		file.Resources.GPUModels = oneOf(w, nil, nil, gpuModels[:1])
	}

	file.Ports, file.User = nil, ""
	if w.chance(60) {
		file.Ports = append(file.Ports, structs.Port{Name: "http"})
	}
	if w.chance(20) {
		file.Ports = append(file.Ports, structs.Port{Name: "admin", Static: oneOf(w, 80, 80, fit.FirstDynamicPort)})
	}
	if w.chance(10) {
		file.User = "daemon"
	}
	return file
}

func (u *users) withProgram(file structs.Job) structs.Job {
	w := u.w
	release := strconv.Itoa(len(u.files[file.ID()]))
	file = u.withImage(u.withLease(file), release)
	file.StopTimeout = new(oneOf(w, seconds(0, 1, 4)...))

	if file.Type == structs.JobBatch {
		file.Command = []string{oneOf(w, working, working, working, working, failing, hanging), release}
		if file.TimeLimit = 0; file.Command[0] == hanging || w.chance(20) {
			file.TimeLimit = oneOf(w, seconds(2, 8)...)
		}
		return file
	}

	file.Command = []string{serving, release}
	if w.chance(20) {
		file.Command[0] = oneOf(w, sickly, crashing, missing)
	}
	file.Restart = structs.Restart{Attempts: new(w.number(0, 2)), Delay: oneOf(w, seconds(1, 4)...)}

	file.Checks = nil
	if file.Command[0] == sickly || w.chance(50) {
		check := structs.Check{Command: []string{"probe"}}
		check.Interval, check.Failures = oneOf(w, seconds(1, 3)...), w.number(1, 2)
		if file.Command[0] != sickly && w.chance(40) {
			check.RestartAfter = oneOf(w, seconds(3, 6)...)
			check.StartGrace = oneOf(w, seconds(0, 0, 4)...)
		}
		file.Checks = []structs.Check{check}
	}
	return file
}

func (u *users) withPolicy(file structs.Job) structs.Job {
	w := u.w
	if file.StopDelay = nil; w.chance(70) {
		file.StopDelay = new(oneOf(w, seconds(0, 0, 0.5)...))
	}
	if file.Type == structs.JobBatch {
		file.Retries = new(w.number(0, 2))
		return u.withController(file)
	}

	file.Disruption.MaxUnavailable = oneOf(w,
		structs.Budget{Number: 1}, structs.Budget{Number: 1}, structs.Budget{Number: 2}, structs.Budget{Percent: 50})
	file.Update.MinHealthy = new(oneOf(w, seconds(0, 0.5, 3)...))
	file.Update.Deadline = oneOf(w, seconds(8, 25)...)
	return u.withRolloutPolicy(u.withController(file))
}

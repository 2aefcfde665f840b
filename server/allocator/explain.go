package allocator

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Explain says why a task with the spec fits on none of the machines. It returns ""
// if it fits on one. The reason is worked out when someone asks, so a job that waits
// costs the leader and the log nothing.
func Explain(machines iter.Seq[*shard.Machine], spec *structs.TaskSpec) string {
	misfits := map[fit.Misfit]int{}
	var mostFree structs.Resources

	for machine := range machines {
		misfit := machine.Room.Check(spec, nil, nil)
		if misfit == fit.Fits {
			return ""
		}
		misfits[misfit]++

		free := machine.Room.Capacity.Sub(machine.Room.Used)
		switch misfit {
		case "cpu":
			mostFree.CPU = max(mostFree.CPU, free.CPU)
		case "memory":
			mostFree.Memory = max(mostFree.Memory, free.Memory)
		}
	}
	if len(misfits) == 0 {
		return "no machine has joined: start `twine agent -join` on a host, or a server with -run-tasks"
	}

	var parts []string
	for _, misfit := range slices.Sorted(maps.Keys(misfits)) {
		parts = append(parts, describe(misfit, misfits[misfit], spec, mostFree))
	}
	return strings.Join(parts, "; ")
}

func describe(misfit fit.Misfit, count int, spec *structs.TaskSpec, mostFree structs.Resources) string {
	subject, is, has := strconv.Itoa(count)+" machines", "are", "have"
	if count == 1 {
		subject, is, has = "1 machine", "is", "has"
	}

	switch misfit {
	case fit.Down:
		return fmt.Sprintf("%s %s down", subject, is)
	case fit.NoUsers:
		return fmt.Sprintf("%s cannot run tasks as user %q, because the agent is not root", subject, spec.User)
	case fit.TooManyTasks:
		return fmt.Sprintf("%s %s reached the limit of %d tasks", subject, has, fit.MaxTasks)
	case fit.PortTaken:
		return fmt.Sprintf("%s %s %s", subject, has, describePorts(spec))
	case "cpu":
		return fmt.Sprintf("%s %s too little cpu (the task needs %s, and at most %s is free)",
			subject, has, spec.Resources.CPU, mostFree.CPU)
	case "memory":
		return fmt.Sprintf("%s %s too little memory (the task needs %s, and at most %s is free)",
			subject, has, spec.Resources.Memory, mostFree.Memory)
	case fit.NoGPU:
		return fmt.Sprintf("%s %s no GPU", subject, has)
	case fit.NoGPUModel:
		return fmt.Sprintf("%s %s no GPU of model %s", subject, has, strings.Join(spec.Resources.GPUModels, " or "))
	case fit.TooFewGPUs:
		return fmt.Sprintf("%s %s fewer than %s GPUs that would do", subject, has, spec.Resources.GPU)
	case fit.GPUsTaken:
		return fmt.Sprintf("%s %s too little gpu free (the task needs %s)", subject, has, spec.Resources.GPU)
	default:
		name := strings.TrimPrefix(string(misfit), structs.CustomPrefix)
		return fmt.Sprintf("%s %s too little %s (the task needs %d)", subject, has, name, spec.Resources.Custom.Get(name))
	}
}

func describePorts(spec *structs.TaskSpec) string {
	var static []string
	for _, port := range spec.Ports {
		if port.Static != 0 {
			static = append(static, strconv.Itoa(port.Static))
		}
	}
	if len(static) == 0 {
		return "no dynamic port left"
	}
	return "port " + strings.Join(static, " or ") + " taken by another task"
}

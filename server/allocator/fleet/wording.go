package fleet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// subject completes a predicate whose first word is "SINGULAR|PLURAL".
func subject(machines int, predicate string) string {
	verbs, rest, _ := strings.Cut(predicate, " ")
	singular, plural, _ := strings.Cut(verbs, "|")
	if machines == 1 {
		return "1 machine " + singular + " " + rest
	}
	return strconv.Itoa(machines) + " machines " + plural + " " + rest
}

func (s *surveyor) describeAffinity(at int) structs.Obstacle {
	a := &s.affinities[at]
	obstacle := structs.Obstacle{Remedy: "take required off " + a.String()}

	switch {
	case !a.near:
		obstacle.Test = fmt.Sprintf("apart[%d]", at-len(s.request.Placement.Near))
		obstacle.Reason = "is|are not " + a.String()
	case len(a.occupied) == 0:
		obstacle.Test = fmt.Sprintf("near[%d]", at)
		obstacle.Reason = fmt.Sprintf("is|are not near job %s, which has no task on a machine that is up", a.Job)
	default:
		obstacle.Test = fmt.Sprintf("near[%d]", at)
		obstacle.Reason = "is|are not " + a.String()
	}
	return obstacle
}

func (a *affinity) String() string {
	if a.near {
		return fmt.Sprintf("near job %s by %s", a.Job, levelName(a.By))
	}
	return fmt.Sprintf("apart from job %s by %s", a.Job, levelName(a.By))
}

func levelName(level structs.Level) string {
	if level.Depth() < 0 {
		return "label " + strconv.Quote(level.Label())
	}
	return string(level)
}

func describeSpread(at int, spread structs.Spread) structs.Obstacle {
	return structs.Obstacle{
		Test:   fmt.Sprintf("spread[%d]", at),
		Reason: fmt.Sprintf("is|are at the job's limit of %d per %s", spread.MaxPer, levelName(spread.By)),
		Remedy: fmt.Sprintf("raise max_per of the spread by %s", levelName(spread.By)),
	}
}

func describeMisfit(misfit fit.Misfit, spec *structs.TaskSpec, f *fallen, all []Machine) (predicate, remedy string) {
	wanted := &spec.Resources
	lower := func(name string, curable any) string {
		if f.mostCurable <= 0 {
			return ""
		}
		return fmt.Sprintf("lower %s to %v", name, curable)
	}
	short := func(name string, needs, free, curable any) (string, string) {
		return fmt.Sprintf("has|have too little %s (the task needs %v, and at most %v is free)", name, needs, free), lower(name, curable)
	}

	switch misfit {
	case "cpu":
		return short("cpu", wanted.CPU, structs.CPU(f.mostFree), structs.CPU(f.mostCurable))
	case "memory":
		// Rounding down keeps the advice true, and short.
		return short("memory", wanted.Memory, structs.Bytes(f.mostFree), structs.Bytes(f.mostCurable)/structs.MiB*structs.MiB)
	case fit.NoSlackCPU, fit.NoSlackMemory, fit.TooManyOpportunistic:
		return describeSlack(misfit, wanted, f)
	case fit.NoSpace:
		return short("space for volumes", spec.VolumeSpace(), structs.Bytes(f.mostFree), structs.Bytes(f.mostCurable))
	case fit.GPUsTaken:
		return short("gpu", wanted.GPU, structs.GPU(f.mostFree), structs.GPU(f.mostCurable))
	case fit.TooFewGPUs:
		return fmt.Sprintf("has|have fewer than %s GPUs that would do", wanted.GPU), lower("gpu", structs.GPU(f.mostCurable))
	case fit.CoresTaken:
		return short("cpu in whole cores to give", wanted.CPU, structs.CPU(f.mostFree), structs.CPU(f.mostCurable))
	case fit.NoExclusiveCores:
		return "cannot|cannot give exclusive cores (that needs root, the cpuset cgroup controller and two physical cores)", "drop exclusive"
	case fit.NoGPU:
		return "has|have no GPU", ""
	case fit.NoGPUModel:
		return "has|have no GPU of model " + strings.Join(wanted.GPUModels, " or "), "drop gpu_models"
	case fit.NoUsers:
		return fmt.Sprintf("cannot|cannot run tasks as user %q, because the agent is not root", spec.User), "drop user"
	case fit.NoContainers:
		return "cannot|cannot run containers (install runc, and start the agent again as root)", ""
	case fit.NoBridge:
		return "cannot|cannot map ports (install containernetworking-plugins and iptables, and start the agent again on an IPv4 address)", ""
	case fit.TooManyTasks:
		return fmt.Sprintf("has|have reached the limit of %d tasks", fit.MaxTasks), ""
	case fit.PortTaken:
		return "has|have " + describePorts(spec), "use dynamic ports"
	}

	name := strings.TrimPrefix(string(misfit), structs.CustomPrefix)
	offers := func(machine Machine) bool {
		return machine.Facts.Capacity.Custom.Get(name) > 0 || machine.Room != nil && machine.Room.Capacity.Custom.Get(name) > 0
	}
	if !slices.ContainsFunc(all, offers) {
		if size := structs.HugepageSizeOf(name); size != "" {
			return "has|have no hugepages of " + size + " (the entitlement's host profile provides them)", ""
		}
		return "has|have no " + name + " (no machine here offers any; an agent does with -resource)", ""
	}
	return short(name, wanted.Reserved().Custom.Get(name), f.mostFree, f.mostCurable)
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

package agent

import (
	"cmp"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/structs"
)

// factsOf joins what the operator says, what is detected and what the supervisor can do.
func factsOf(config Config, machine sensors.Machine, info supervisor.Info) structs.Facts {
	place := config.Topology
	for _, level := range []*string{&place.Region, &place.Datacenter, &place.MSB, &place.Row, &place.Rack} {
		*level = cmp.Or(*level, structs.DefaultTopologyLevel)
	}

	return structs.Facts{
		Topology:  place,
		Labels:    config.Labels,
		Type:      config.Type,
		Capacity:  machine.Capacity(structs.Resources{CPU: config.CPU, Memory: config.Memory, Custom: config.Custom}),
		Power:     config.Power,
		Arch:      machine.Arch,
		Kernel:    machine.Kernel,
		CPUModel:  machine.CPUModel,
		Addresses: machine.Addresses,
		Cgroups:   info.Cgroups,
		Root:      info.Root,
		Version:   config.Version,

		ExclusiveCores: info.ExclusiveCores,
	}
}

func warnOfLimits(info supervisor.Info, logger hclog.Logger) {
	if info.Cgroups != "" && info.NoExclusiveCoresReason != "" {
		logger.Info("this machine gives no exclusive cores", "reason", info.NoExclusiveCoresReason)
	}

	switch {
	case info.Cgroups == "" && !info.Root:
		logger.Warn("CPU and memory limits are not enforced, and tasks run as this user", "reason", info.NoCgroupsReason)
	case info.Cgroups == "":
		logger.Warn("CPU and memory limits are not enforced", "reason", info.NoCgroupsReason)
	case !info.Root:
		logger.Warn("tasks run as this user, since the agent is not root")
	}
}

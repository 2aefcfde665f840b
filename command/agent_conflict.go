package command

import (
	"fmt"
	"reflect"

	"github.com/twine/twine/structs"
)

// conflict says why the options make no sense together, or returns "".
func (o *agentOptions) conflict(arguments []string) string {
	switch {
	case o.health.script != "" && o.health.config().Interval == 0:
		return "-health-script is never run with a -health-interval of 0s"
	case o.power.Peak > 0 && o.power.Peak <= o.power.Idle:
		return fmt.Sprintf("-power-peak is %s, which is not above the -power-idle of %s", o.power.Peak, o.power.Idle)
	case (o.api.certificate == "") != (o.api.key == ""):
		return "-api-cert and -api-key go together"
	case o.api.key != "" && !o.server && !o.dev:
		return "-api-cert is for a server"
	case o.snapshots.conflict(o.dev || o.server) != "":
		return o.snapshots.conflict(o.dev || o.server)
	case o.dev && (len(o.join) > 0 || o.tokenFile != "" || o.advertise.given()):
		return "-dev is a cluster of its own, so it takes no -join, -token-file or -advertise"
	case o.dev && o.bind.given() && !o.bind.first().IsLoopback():
		return "-dev listens only on loopback; for a cluster that others can reach, use -server -run-tasks"
	case o.dev:
		return ""
	case len(arguments) > 0:
		return fmt.Sprintf(`the argument %.64q is one too many; only -dev takes job files`, arguments[0])
	case o.runTasks && !o.server:
		return "-run-tasks is for a server; an agent runs tasks without it"
	case o.allowSimulated && !o.server:
		return "-allow-simulated is for a server"
	case !o.server && len(o.join) == 0:
		return "say what to be: -dev tries Twine out, -server founds a cluster, " +
			"and -join HOST -token-file FILE joins one"
	case !o.runsTasks() && o.flagsForTasks() != "":
		return o.flagsForTasks() + " are for a machine that runs tasks, and a server runs none without -run-tasks"
	case o.advertise.address.IsUnspecified():
		return "-advertise must be an address that others can reach"
	}
	return ""
}

// flagsForTasks names some given flags that only a machine which runs tasks has a use for, or returns "".
func (o *agentOptions) flagsForTasks() string {
	switch {
	case o.cpu != 0 || o.memory != 0:
		return "-cpu and -memory"
	case len(o.gpus) > 0 || o.custom != "" || o.machineType != "":
		return "-gpu, -resource and -type"
	case o.power != (structs.PowerRange{}):
		return "-power-idle and -power-peak"
	case o.health != (healthOptions{}):
		return "the -health flags"
	case o.host.hook != "" || o.host.scratchDevice != "":
		return "-host-hook and -scratch-device"
	case !reflect.DeepEqual(o.containers, containerOptions{}):
		return "the flags for images and containers"
	case !reflect.DeepEqual(o.stack, stackOptions{}):
		return "the flags for DNS and volumes"
	}
	return ""
}

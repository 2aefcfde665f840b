package command

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/structs"
)

// agentOptions is what an operator told `twine agent`, by flags or in a file.
type agentOptions struct {
	dev, server, runTasks, allowSimulated bool

	dataDir, name   string
	bind, advertise addressChoice
	join            []string
	tokenFile       string

	topology structs.Topology
	labels   map[string]string
	cpu      structs.CPU
	memory   structs.Bytes
	// gpus is nil to detect them, and empty for none.
	gpus        []structs.GPUDevice
	custom      structs.CustomResources
	machineType string
	power       structs.PowerRange
	health      healthOptions
	containers  containerOptions
	host        hostOptions
	stack       stackOptions
	snapshots   snapshotOptions
	api         apiOptions

	logLevel hclog.Level
	logJSON  bool

	configFile string
}

// agentFlagForm says what kind of value a flag takes.
type agentFlagForm int

const (
	agentFlagText agentFlagForm = iota
	agentFlagSwitch
	agentFlagRepeated
	// agentFlagPath, in a configuration file, is relative to that file.
	agentFlagPath
	// agentFlagPairs, in a configuration file, may be a map.
	agentFlagPairs
)

// agentFlag is both a flag and a setting of the configuration file.
type agentFlag struct {
	name  string
	form  agentFlagForm
	usage string
	set   func(value string) error
}

// flags lists the flags, each bound to its place in o.
func (o *agentOptions) flags() []agentFlag {
	return append([]agentFlag{
		{"dev", agentFlagSwitch, "Run a whole cluster on loopback, and remove it at exit",
			storeIn(&o.dev, parseSwitch)},
		{"server", agentFlagSwitch, "Be a server; without -join, found a cluster", storeIn(&o.server, parseSwitch)},
		{"run-tasks", agentFlagSwitch, "With -server, also run tasks", storeIn(&o.runTasks, parseSwitch)},
		{"allow-simulated", agentFlagSwitch, "With -server, accept the machines of twine sim fleet",
			storeIn(&o.allowSimulated, parseSwitch)},
		{"data-dir", agentFlagPath, "Keep state in `DIR` (default: /var/lib/twine, or ~/.local/state/twine)",
			storeIn(&o.dataDir, parsePath)},
		{"name", agentFlagText, "This member's `NAME` (default: the host name)", storeIn(&o.name, parseMemberName)},
		{"bind", agentFlagText, "Listen on this `IP`, or the machine's in this CIDR (default: its only one)",
			storeIn(&o.bind, parseAddressChoice)},
		{"advertise", agentFlagText, "Tell others this `IP` (default: that of -bind)",
			storeIn(&o.advertise, parseAddressChoice)},
		{"join", agentFlagRepeated, "The name or address of a server, a `HOST`; may be repeated", o.addJoin},
		{"token-file", agentFlagPath, "Read the join token from `FILE`", storeIn(&o.tokenFile, parsePath)},
		{"topology", agentFlagPairs, "The machine's `PLACE`: region/dc/msb/row/rack, or by name, dc=a,rack=r7",
			storeIn(&o.topology, structs.ParseTopology)},
		{"label", agentFlagRepeated, "Label the machine with `KEY=VALUE`; may be repeated", o.addLabel},
		{"cpu", agentFlagText, "Offer so many `CORES` (default: detected, less a reserve)",
			storeIn(&o.cpu, parseOfferedCPU)},
		{"memory", agentFlagText, "Offer this `SIZE` of memory (default: detected, less a reserve)",
			storeIn(&o.memory, parseOfferedMemory)},
		{"gpu", agentFlagRepeated, "Offer GPUs as `MODEL=COUNT`, or none; may be repeated (default: ask nvidia-smi)",
			o.addGPUs},
		{"resource", agentFlagRepeated, "Offer a custom resource, `NAME=AMOUNT`; may be repeated", o.addResource},
		{"type", agentFlagText, "The machine's `TYPE`, such as gen5",
			storeIn(&o.machineType, parseMachineType)},
		{"power-idle", agentFlagText, "The machine draws these `WATTS` when idle (default: by its type, or estimated)",
			storeIn(&o.power.Idle, parseMachineWatts)},
		{"power-peak", agentFlagText, "The machine draws these `WATTS` at most (default: by its type, or estimated)",
			storeIn(&o.power.Peak, parseMachineWatts)},
		{"log-level", agentFlagText, "Log at `LEVEL`: trace, debug, info, warn or error (default: info)",
			storeIn(&o.logLevel, parseLogLevel)},
		{"log-json", agentFlagSwitch, "Log as JSON", storeIn(&o.logJSON, parseSwitch)},
	}, slices.Concat(o.api.flags(), o.health.flags(), o.host.flags(), o.containers.flags(), o.stack.flags(), o.snapshots.flags())...)
}

func storeIn[T any](place *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*place, err = parse(text)
		return err
	}
}

func parseSwitch(text string) (bool, error) {
	on, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
	return on, nil
}

func parseMemberName(text string) (string, error) {
	return text, structs.ValidateMemberName("member", text)
}

func parseOfferedCPU(text string) (structs.CPU, error) {
	cpu, err := structs.ParseCPU(text)
	if err == nil && (cpu == 0 || cpu > structs.MaxCPU) {
		err = fmt.Errorf("a machine offers from 0.001 to %s cores", structs.MaxCPU)
	}
	return cpu, err
}

func parseOfferedMemory(text string) (structs.Bytes, error) {
	memory, err := structs.ParseBytes(text)
	if err == nil && (memory < structs.MinMemory || memory > structs.MaxMemory) {
		err = fmt.Errorf("a machine offers from %s to %s", structs.MinMemory, structs.MaxMemory)
	}
	return memory, err
}

func parseLogLevel(text string) (hclog.Level, error) {
	level := hclog.LevelFromString(text)
	if level == hclog.NoLevel {
		return level, fmt.Errorf("%q is not trace, debug, info, warn or error", text)
	}
	return level, nil
}

func (o *agentOptions) addJoin(host string) error {
	if _, err := netip.ParseAddr(host); err != nil && structs.ValidateMemberName("host", host) != nil {
		return fmt.Errorf("%q is not one host name or IP address; "+
			"give it with no port, and once for each server", host)
	}

	if !slices.Contains(o.join, host) {
		o.join = append(o.join, host)
	}
	return nil
}

func (o *agentOptions) addLabel(pair string) error {
	key, value, found := strings.Cut(pair, "=")
	if !found {
		return fmt.Errorf("%q is not KEY=VALUE", pair)
	}
	if earlier, twice := o.labels[key]; twice && earlier != value {
		return fmt.Errorf("label %q has two values", key)
	}

	if o.labels == nil {
		o.labels = map[string]string{}
	}
	o.labels[key] = value
	return structs.ValidateLabels(o.labels)
}

// runsTasks reports whether the process has an agent in it.
func (o *agentOptions) runsTasks() bool { return o.dev || o.runTasks || !o.server }

package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"strconv"
	"syscall"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/structs"
)

func (l *loop) start(ctx context.Context, launch reconcile.Launch) error {
	// Another program on the port would answer the checks, and pass for the task.
	for _, port := range launch.Ports {
		if address := netip.AddrPortFrom(l.config.taskAddress(), uint16(port)); !launch.Again && taken(address) {
			return fmt.Errorf("could not start: another program holds port %d of %s", port, address.Addr())
		}
	}

	if err := l.gpus.check(launch); err != nil && !launch.Again {
		return fmt.Errorf("could not start: %w", err)
	}

	meta, err := json.Marshal(runMeta{Holding: launch.Holding(), CA: l.authoritiesOf(launch)})
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}

	apiConfig, err := l.apiConfig(launch)
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}

	l.config.Logger.Info("starting a run", "run", supervisor.Key(launch.Key).String())
	spec := supervisor.RunSpec{Task: launch.Key.Task, Run: launch.Key.Run, Spec: l.withVariables(launch), Meta: meta, APIConfig: apiConfig}
	spec.LeaseUntil = launch.LeaseUntil
	if err := l.offerScratch(ctx, launch, spec.Spec); err != nil && !launch.Again {
		return fmt.Errorf("could not start: %w", err)
	}
	if err := cmp.Or(l.addDownloads(launch, &spec), l.addVolumes(launch, &spec), l.addPrivate(ctx, launch, &spec)); err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	if err := l.supervisor.Start(ctx, spec); err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	return nil
}

func (l *loop) addVolumes(launch reconcile.Launch, run *supervisor.RunSpec) error {
	for _, id := range launch.VolumeIDs() {
		dir, err := l.volumes.Path(id)
		if err != nil {
			return err
		}
		run.Volumes = append(run.Volumes, dir)
	}
	return nil
}

// taken heeds no other error: the task may have rights that the agent lacks.
func taken(address netip.AddrPort) bool {
	stream, streamErr := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if streamErr == nil {
		_ = stream.Close()
	}
	packets, packetErr := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address))
	if packetErr == nil {
		_ = packets.Close()
	}
	return errors.Is(streamErr, syscall.EADDRINUSE) || errors.Is(packetErr, syscall.EADDRINUSE)
}

// withVariables returns the spec with the variables that every task gets, but for those that only the supervisor knows.
func (l *loop) withVariables(launch reconcile.Launch) *structs.TaskSpec {
	spec, outer, task := *launch.Spec, launch.PortsByName(), launch.Key.Task
	spec.Env = map[string]string{}
	maps.Copy(spec.Env, launch.Spec.Env)

	for name, number := range spec.InnerPorts(outer) {
		spec.Env[structs.PortEnvName(name)] = strconv.Itoa(number)
		spec.Env[structs.ReferenceEnvName("host_port."+name)] = strconv.Itoa(outer[name])
	}
	spec.Env["TWINE_ENTITLEMENT"] = task.Entitlement
	spec.Env["TWINE_JOB"] = task.Job
	spec.Env["TWINE_TASK_INDEX"] = strconv.Itoa(task.Index)
	spec.Env["TWINE_TASK_COUNT"] = strconv.Itoa(launch.Count)
	spec.Env["TWINE_FENCING_NUMBER"] = launch.Key.Run.FencingNumber(launch.Grant.Generation)
	spec.Env["TWINE_MACHINE"] = l.config.Name
	spec.Env["TWINE_IP"] = l.config.taskAddress().String()
	l.gpus.setVariables(spec.Env, launch.GPUs)
	return &spec
}

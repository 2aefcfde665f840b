package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const showDevices = `echo "$TWINE_JOB [$TWINE_GPUS] [$(printenv CUDA_VISIBLE_DEVICES || echo unset)]" >> $SHARED/seen; ` + idle

func asking(c *harness.Cluster, name, count string, resources ...string) string {
	return job(c, name, showDevices, quickly, "count = "+count,
		"resources {\nmemory = \"32MiB\"\n"+strings.Join(resources, "\n")+"\n}")
}

func TestTasksGetGPUsAndCustomResources(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)
	agent := c.AddAgent("-gpu", "T4=1", "-gpu", "A100-80GB=2", "-resource", "fpga=1", "-type", "gen5")

	c.RunJobs(asking(c, "share", "2", "gpu = 0.5", `gpu_models = ["T4"]`) +
		asking(c, "train", "1", "gpu = 2", `gpu_models = ["A100*"]`) +
		asking(c, "plain", "1", "custom = { fpga = 1 }")).Exits(0)

	c.Await("every task has written", func() error { return harness.Expect(len(sharedLines(c, "seen")) == 4, "not yet") })
	equalLists(t, "the devices that tasks see", slices.Sorted(slices.Values(sharedLines(c, "seen"))),
		[]string{"plain [] []", "share [0] [0]", "share [0] [0]", "train [1,2] [1,2]"})

	c.Twine("job", "status", "train").Says("GPUS", "1,2")
	c.Twine("machine", "list").Says("gen5", "3/3", "T4,A100-80GB")
	c.Twine("machine", "status", agent.Name).Says("1 of 1 reserved, T4", "Resource fpga")

	c.RunJobs(asking(c, "late", "1", "gpu = 1")+asking(c, "rare", "1", "gpu = 1", `gpu_models = ["H100"]`)+
		asking(c, "route", "1", "custom = { fpga = 1 }"), "-detach").Exits(0)
	for name, cause := range map[string]string{"late": "gpu", "rare": "H100", "route": "fpga"} {
		c.AwaitJob(name, "waits for "+cause, func(status structs.JobStatus) bool {
			return status.Placed == 0 && strings.Contains(strings.ToLower(status.Waiting), strings.ToLower(cause))
		})
	}

	c.Twine("job", "stop", "share")
	equalLists(t, "the devices of the task that waited", c.AwaitJob("late", "is healthy", allHealthy).Tasks[0].GPUs, []int{0})
}

// It cannot run in parallel, since members take their PATH from the test's.
func TestAFailingNvidiaSMITakesNoDeviceFromATask(t *testing.T) {
	program := filepath.Join(t.TempDir(), "nvidia-smi")
	t.Setenv("PATH", filepath.Dir(program)+":"+os.Getenv("PATH"))
	install := func(script string) { must(t, os.WriteFile(program, []byte("#!/bin/sh\n"+script), 0o700)) }

	install(`echo "0, GPU-1, 15360, Tesla T4"`)
	c := harness.Start(t, 1, 1)
	c.RunJobs(asking(c, "serve", "1", "gpu = 1", `gpu_models = ["T4"]`)).Exits(0)
	before, agent := takeSnapshot(t, c, "serve"), c.Agents[0]

	restartUntil := func(warning string) structs.MachineStatus {
		agent.Stop()
		agent.Start().Says("GPUs need a look")

		var machine structs.MachineStatus
		c.Await("the machine warns that "+warning, func() error {
			machine = c.AwaitMachine(agent, structs.MachineReady)
			return harness.Expect(strings.Contains(strings.Join(machine.Warnings, "\n"), warning), "%q", machine.Warnings)
		})
		before.checkUndisturbed(t)
		return machine
	}

	install(`echo "Driver/library version mismatch"; exit 18`)
	equal(t, "the GPUs on offer", restartUntil("version mismatch").Capacity.GPU, structs.WholeGPU)

	install("true")
	equal(t, "the GPUs on offer", restartUntil("no longer offers GPU 0, which a task holds").Capacity.GPU, 0)
}

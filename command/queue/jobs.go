// Package queue makes and removes work queues, which are ordinary jobs and one secret. Its subpackages are the programs that
// those jobs run. All of them know a cluster only as any user's program could: through the public API and its SDKs.
package queue

import (
	"encoding/json"
	"time"

	"github.com/twine/twine/command/queue/dispatcher"
	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/command/queue/worker"
	"github.com/twine/twine/structs"
)

// secretSuffix makes of a queue's name that of its secret.
const secretSuffix = "-queue-key"

// Jobs returns those of a queue, the dispatcher first. The spec has its defaults.
func Jobs(spec *structs.QueueSpec) []structs.Job {
	jobs := []structs.Job{dispatcherJob(spec), workersJob(spec, false)}
	if spec.MaxOpportunistic > 0 {
		jobs = append(jobs, workersJob(spec, true))
	}
	return jobs
}

func baseJob(spec *structs.QueueSpec, suffix, program string, role structs.Role, settings any) structs.Job {
	text, _ := json.Marshal(settings) // Neither kind holds anything that JSON cannot say.
	return structs.Job{
		Name: spec.Name + suffix, Entitlement: spec.Entitlement,
		Update: structs.Update{MinHealthy: new(structs.Duration(time.Second))},
		TaskSpec: structs.TaskSpec{
			Command: []string{"twine", "queue", program}, APIIdentity: &structs.APIIdentity{Role: role},
			Env: map[string]string{wire.SpecVariable: string(text)}, SecretEnv: map[string]string{wire.KeyVariable: spec.Name + secretSuffix},
			Restart: structs.Restart{Delay: structs.Duration(250 * time.Millisecond), MaxDelay: structs.Duration(4 * time.Second)},
		},
	}
}

func dispatcherJob(spec *structs.QueueSpec) structs.Job {
	job := baseJob(spec, structs.DispatcherSuffix, "dispatcher", structs.RoleDeployer, spec)
	job.Resources = structs.TaskResources{CPU: structs.Core / 4, Memory: dispatcher.Memory(spec)}
	job.Volumes = []structs.Volume{{Name: dispatcher.Volume, Size: spec.Disk}}
	job.Ports = []structs.Port{{Name: structs.QueuePort}, {Name: wire.WorkerPort}, {Name: wire.ControlPort, Tags: []string{"metrics"}}}
	job.Checks = []structs.Check{{Port: wire.ControlPort, Path: wire.HealthPath, RestartAfter: structs.Duration(2 * time.Minute)}}
	// There is no other for its clients to turn to.
	job.StopDelay = new(structs.Duration(0))
	return job
}

func workersJob(spec *structs.QueueSpec, opportunistic bool) structs.Job {
	suffix, count := structs.WorkersSuffix, spec.MinWorkers
	if opportunistic {
		suffix, count = structs.OpportunisticSuffix, 0
	}

	settings := wire.Settings{Queue: spec.QueueID, Opportunistic: opportunistic, CPU: spec.WorkerCPU, Memory: spec.WorkerMemory}
	job := baseJob(spec, suffix, "worker", structs.RoleViewer, settings)
	job.Count, job.Delegate, job.Opportunistic, job.Require = &count, true, opportunistic, spec.Require
	job.Resources = structs.TaskResources{CPU: spec.WorkerCPU, Memory: spec.WorkerMemory + worker.OwnMemory}
	job.TaskControl = &structs.TaskControl{
		Job: spec.Name + structs.DispatcherSuffix, Port: wire.ControlPort, Path: wire.ControlPath, MaxDelay: structs.DefaultDelayCeiling,
	}
	return job
}

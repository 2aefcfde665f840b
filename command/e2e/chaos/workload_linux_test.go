//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const (
	maxUnavailable = 1
	leasedName     = "leased"
	// lease is longer than the silence after which a machine is down, so that it alone holds a replacement back.
	lease = 20 * time.Second
	// paddingBytes makes the logs grow fast enough for snapshots to be taken, and sent to servers that were away.
	paddingBytes = 24 << 10
)

// A service takes a while to start and to stop, so that stops which overlap show. It is healthy only once it is in the journal.
const (
	sayScript = `say() { echo "$1 $TWINE_ENTITLEMENT/$TWINE_JOB $TWINE_TASK_INDEX $TWINE_FENCING_NUMBER $TWINE_MACHINE $2" ` +
		`>> $JOURNAL; }; `
	serviceScript = sayScript + `trap 'trap "" TERM; say signalled $(date +%s); sleep 0.3; exit' TERM; ` +
		`say started $(date +%s); sleep 86400 & wait`
	serviceCheck = `grep -q "^started $TWINE_ENTITLEMENT/$TWINE_JOB $TWINE_TASK_INDEX $TWINE_FENCING_NUMBER " $JOURNAL`
	// The work is done by a child, which a lease has to reach too.
	leasedScript = sayScript + `while :; do say worked 0; sleep 0.25; done & wait`
)

// register is a Register, and the calls that write and read it.
type register struct {
	Register

	// secret says that its value cannot be read back.
	secret bool
	write  func(ctx context.Context, client *api.Client, value string) (version int, err error)
	read   func(ctx context.Context, client *api.Client) (State, api.Meta, error)
}

// jobRegister is a variable in a job's environment, so a write to a job with tasks is a rollout.
func jobRegister(job structs.Job, notice func(structs.JobStatus)) register {
	return register{
		Register: Register{Name: "job " + job.ID().String(), Versioned: true},

		write: func(ctx context.Context, client *api.Client, value string) (int, error) {
			job := job
			job.Env = map[string]string{"VALUE": value, "JOURNAL": job.Env["JOURNAL"], "PADDING": job.Env["PADDING"]}
			submitted, err := client.SubmitJobs(ctx, structs.SubmitJobsRequest{Jobs: []structs.Job{job}}, api.WriteOptions{})
			if err != nil {
				return 0, err
			}
			return submitted.Jobs[0].Version, nil
		},

		read: func(ctx context.Context, client *api.Client) (State, api.Meta, error) {
			status, meta, err := client.JobStatus(ctx, job.ID(), api.ReadOptions{})
			notice(status)
			return State{status.Version, status.Spec.Env["VALUE"]}, meta, err
		},
	}
}

// secretRegister is read through a list, which waits for a leader by another path than a job's status does.
func secretRegister(entitlement string) register {
	return register{
		Register: Register{Name: "secret " + entitlement + "/key", Versioned: true},
		secret:   true,

		write: func(ctx context.Context, client *api.Client, value string) (int, error) {
			change, err := client.PutSecret(ctx, entitlement, "key", []byte(value), api.WriteOptions{})
			return change.Version, err
		},

		read: func(ctx context.Context, client *api.Client) (state State, _ api.Meta, _ error) {
			secrets, meta, err := client.Secrets(ctx, entitlement, api.ReadOptions{})
			for _, secret := range secrets {
				state.Version = secret.Version
			}
			return state, meta, err
		},
	}
}

// rootRegister is the speed of a machine type that no machine has.
func rootRegister() register {
	return register{
		Register: Register{Name: "machine type"},

		write: func(ctx context.Context, client *api.Client, value string) (int, error) {
			rru, err := strconv.Atoi(value)
			if err == nil {
				request := structs.ApplyEntitlementsRequest{MachineTypes: []structs.MachineType{{Name: "unused", RRU: structs.RRU(rru)}}}
				_, err = client.ApplyEntitlements(ctx, request, api.WriteOptions{})
			}
			return 0, err
		},

		read: func(ctx context.Context, client *api.Client) (state State, _ api.Meta, _ error) {
			types, meta, err := client.MachineTypes(ctx, api.ReadOptions{})
			for _, kind := range types {
				state.Value = fmt.Sprint(int(kind.RRU))
			}
			return state, meta, err
		},
	}
}

func baseJob(entitlement, name string, count int, script, journal string) structs.Job {
	job := structs.Job{Entitlement: entitlement, Name: name, Count: &count}
	job.Command, job.Env = []string{"/bin/sh", "-c", script}, map[string]string{"JOURNAL": journal}
	job.Resources.Memory = 32 * structs.MiB

	// Faults are not the version's doing, and a revert would be a write that no client made.
	job.Restart = structs.Restart{Attempts: new(1000), MaxDelay: structs.Duration(2 * time.Second)}
	job.Update = structs.Update{AutoRevert: new(false), MinHealthy: new(structs.Duration(200 * time.Millisecond))}
	job.Disruption.MaxUnavailable.Number = maxUnavailable
	return job
}

func serviceJob(entitlement, journal string) structs.Job {
	job := baseJob(entitlement, "service", 4, serviceScript, journal)
	job.Checks = []structs.Check{{Command: []string{"/bin/sh", "-c", serviceCheck}, Interval: structs.Duration(time.Second), Failures: 1000}}
	return job
}

func leasedJob(entitlement, journal string) structs.Job {
	job := baseJob(entitlement, leasedName, 2, leasedScript, journal)
	job.Lease = structs.Duration(lease)
	return job
}

func emptyJob(entitlement string) structs.Job {
	job := baseJob(entitlement, "empty", 0, "true", "")
	job.Env["PADDING"] = strings.Repeat("x", paddingBytes)
	return job
}

package shard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// The versions of a job's secrets are part of its spec and of its hash. So a new value is a rollout like any
// other, with a budget, canaries and a revert, and a task that restarts in place gets the value that it had.

// pinned returns the spec with a version for each of its secrets: that in kept if it still exists, and else the newest, or 0.
func (a *Account) pinned(spec structs.Job, kept map[string]int) structs.Job {
	names := spec.TaskSecrets()
	if len(names) == 0 {
		return spec
	}

	spec.SecretVersions = make(map[string]int, len(names))
	for _, name := range names {
		spec.SecretVersions[name] = 0
		for _, wanted := range []int{0, kept[name]} {
			if value := a.Secret(name).Value(wanted); value != nil {
				spec.SecretVersions[name] = value.Version
			}
		}
	}
	return spec
}

// pinnedForSubmit keeps the versions that a batch job has if nothing else changes, so that finished work does not run again.
func (a *Account) pinnedForSubmit(spec structs.Job) structs.Job {
	if old := a.Job(spec.Name); old != nil && spec.Type == structs.JobBatch && old.Tally.Failed == 0 {
		if same := a.pinned(spec, old.Newest().Spec.SecretVersions); same.Hash() == old.Newest().Hash {
			return same
		}
	}
	return a.pinned(spec, nil)
}

// lacking returns the secrets that a pinned spec needs, and that do not exist.
func (a *Account) lacking(spec *structs.TaskSpec) (names []string) {
	for _, name := range spec.TaskSecrets() {
		if spec.SecretVersions[name] == 0 {
			names = append(names, name)
		}
	}
	if login := spec.RegistryLogin; login != "" && a.Secret(login) == nil && !slices.Contains(names, login) {
		names = append(names, login)
	}
	return names
}

// holdForSecrets halts a rollout before it has stopped anything. It begins again when the last of them is put.
func (tx *txn) holdForSecrets(job *Job) {
	if names := job.Newest().LacksSecrets; len(names) > 0 && !job.Stopped {
		tx.endRollout(job, structs.RolloutHalted, fmt.Sprintf("there is no secret %s; the rollout goes on after `twine secret put %s/%s`",
			strings.Join(names, " or "), tx.Name, names[0]))
	}
}

// rollSecret begins a rollout of each job that is to get the secret's newest value now. Batch work gets it when it next runs.
func (tx *txn) rollSecret(name string) (changes []structs.JobChange) {
	for _, job := range slices.Collect(tx.SecretUsers(name)) {
		newest := job.Newest()
		if newest.Spec.RegistryLogin == name {
			tx.resend(job)
		}

		_, given := newest.Spec.SecretVersions[name]
		if !slices.Contains(newest.LacksSecrets, name) && (!given || job.Type() == structs.JobBatch) {
			continue
		}

		job = tx.editJob(job.Name)
		tx.refreshSecrets(job)
		changes = append(changes, tx.beginRollout(job, true))
		tx.followWithStep(job)
	}
	return changes
}

// refreshSecrets makes a version with the newest values, unless the job has them. Only the secrets
// are new, so it waits for no step or other job that the version before it had got past.
func (tx *txn) refreshSecrets(job *Job) {
	before := job.Newest()
	spec := tx.pinned(before.Spec, nil)
	if spec.Hash() == before.Hash && slices.Equal(tx.lacking(&spec.TaskSpec), before.LacksSecrets) {
		return
	}

	tx.addVersion(job, spec)
	added := job.Newest()
	added.Restricted, added.AwaitsStep, added.AwaitsJobs = before.Restricted, before.AwaitsStep, before.AwaitsJobs
	added.FileRequests = before.FileRequests
	tx.jobEvent("job.updated", job, fmt.Sprintf("has new secrets, as version %d", added.Number))
}

// resend has the job's machines sent their sets again.
func (tx *txn) resend(job *Job) {
	for _, task := range job.Tasks() {
		if task.Placed() {
			tx.ownerChanged(TopicAssignments, task.Placement.Machine)
		}
	}
}

package shard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twine/twine/structs"
)

// In this file an empty role is an admin's, as commands carry it.

// CheckPermission says why a caller with the role may not submit the jobs. Servers ask before the log, and the shard again.
func (e *Entitlement) CheckPermission(role structs.Role, specs ...structs.Job) error {
	if role == "" {
		return nil
	}

	for i := range specs {
		if err := e.permits(role, &specs[i], true); err != nil {
			return fmt.Errorf("job %s: %w", specs[i].ID(), err)
		}
		if old := e.Job(specs[i].Name); old != nil {
			if err := e.CheckChange(role, old); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckChange refuses any change to a job that a caller with the role could not have submitted, since
// a change may start its tasks. The proven version counts too: a rollout that fails goes back to it.
// So does any that a task still has, since the newest task_control command runs in that task.
func (e *Entitlement) CheckChange(role structs.Role, job *Job) error {
	if role == "" {
		return nil
	}

	for _, version := range slices.Backward(job.Versions) {
		governs := version.Number == job.Newest().Number || version.Number == job.Proven
		// A URL that no admin submitted is not called once it is off the list, and its job must be open to repair.
		if err := e.permits(role, &version.Spec, governs && !version.Restricted); err != nil && (governs || job.uses(version)) {
			return fmt.Errorf("this token may not change job %s/%s, because of its version %d: %w", e.Name, job.Name, version.Number, err)
		}
	}
	return nil
}

func (j *Job) uses(version *Version) bool {
	for _, task := range j.Tasks() {
		if task.Version == version.Number {
			return true
		}
	}
	return false
}

func (e *Entitlement) permits(role structs.Role, spec *structs.Job, withURL bool) error {
	if err := cmp.Or(role.Permits(spec), e.Spec.Permits(&spec.TaskSpec)); err != nil || !withURL {
		return err
	}
	return e.checkListed(spec.TaskControl)
}

// CheckCall says why servers may not call the URL of a job's controller.
func (e *Entitlement) CheckCall(job *Job) error {
	if !job.Newest().Restricted {
		return nil
	}
	return e.checkListed(job.Newest().Spec.TaskControl)
}

func (e *Entitlement) checkListed(control *structs.TaskControl) error {
	if control == nil || control.URL == "" || e.Spec.AllowsControlURL(control.URL) {
		return nil
	}
	return structs.Errorf(structs.CodeForbidden,
		"its task_control url is not among the control_urls of entitlement %s: an admin must list it there, or submit the job", e.Name)
}

// submittedBy notes who last submitted the newest version. The job must be the command's own.
func (j *Job) submittedBy(role structs.Role) {
	if restricted := role != ""; j.Newest().Restricted != restricted {
		j.editNewest(func(version *Version) { version.Restricted = restricted })
	}
}

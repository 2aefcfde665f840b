package jobspec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobcheck"
)

// jobReader reads one job block.
type jobReader struct {
	*blockReader

	job structs.Job
}

// readJob returns a job and its id, which is empty if its entitlement is unknown.
func (r *reader) readJob(block *hcl.Block, entitlement string) (job structs.Job, identity string) {
	j := &jobReader{
		blockReader: r.newBlockReader(block, func() []field { return jobFields(&structs.Job{}) }),
		job:         structs.Job{Name: block.Labels[0], Entitlement: entitlement},
	}
	if where, found := findNomadBlock(block.Body); found {
		r.fail(where, "this looks like a Nomad job: a Twine job has no group or task blocks, "+
			`and "twine job import" translates one that has`)
		return j.job, ""
	}

	j.readBody(block.Body, "", "", jobFields(&j.job))
	if !r.stopped() {
		j.validate()
		j.advise()
	}

	if slices.Contains(j.unsure, "entitlement") {
		return j.job, ""
	}
	return j.job, structs.JobID{Entitlement: cmp.Or(j.job.Entitlement, structs.DefaultEntitlement), Name: j.job.Name}.String()
}

var nomadSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "group", LabelNames: []string{"name"}},
	{Type: "task", LabelNames: []string{"name"}},
}}

func findNomadBlock(body hcl.Body) (hcl.Range, bool) {
	content, _, _ := body.PartialContent(nomadSchema) // What is malformed is reported when the job is read.
	if len(content.Blocks) == 0 {
		return hcl.Range{}, false
	}
	return content.Blocks[0].TypeRange, true
}

// validate reports the problems of the job that hold whatever its unsure fields are.
func (j *jobReader) validate() {
	problems := problemsAs(j.job, j.job.Type)
	if slices.Contains(j.unsure, "type") {
		for _, other := range []structs.JobType{structs.JobBatch, structs.JobSystem} {
			others := problemsAs(j.job, other)
			problems = slices.DeleteFunc(problems, func(problem *structs.Error) bool {
				return !slices.ContainsFunc(others, func(o *structs.Error) bool { return *o == *problem })
			})
		}
	}

	j.refuseAll(problems)
}

func problemsAs(job structs.Job, kind structs.JobType) []*structs.Error {
	job.Type = kind
	job = job.WithDefaults()
	return jobcheck.Problems(&job)
}

// checkCycles is for a file's jobs together, once each is sound by itself.
func (r *reader) checkCycles(file hcl.Range, jobs []structs.Job) {
	if r.failed() {
		return
	}

	whole := make([]structs.Job, len(jobs))
	for i := range jobs {
		whole[i] = jobs[i].WithDefaults()
	}
	if err := jobcheck.Cycles(whole, func(structs.JobID) *structs.Job { return nil }, nil); err != nil {
		r.refuse(file, "", err)
	}
}

// advise warns of what is valid but is seldom meant.
func (j *jobReader) advise() {
	j.adviseOnLevels()

	if command := j.job.Command; len(command) == 1 && strings.Contains(command[0], " ") {
		j.warn(j.placeOf("command"), "%sthe command runs with no shell, so all of it is taken as the program's name; "+
			"give each argument as an element of its own", j.subject())
	}

	j.adviseOnSlowStarts()

	if cpu := j.job.Resources.CPU; cpu >= 100*structs.Core && cpu%(50*structs.Core) == 0 {
		j.warn(j.placeOf("resources.cpu"), "%scpu is in cores, so each task asks for %s whole cores", j.subject(), cpu)
	}
}

// adviseOnSlowStarts warns of a start that a check allows for, and a rollout does not.
func (j *jobReader) adviseOnSlowStarts() {
	deadline := cmp.Or(j.job.Update.Deadline, structs.DefaultUpdateDeadline)
	for i, check := range j.job.Checks {
		if check.StartGrace > deadline && !slices.Contains(j.unsure, "update.deadline") {
			j.warn(j.placeOf(fmt.Sprintf("checks[%d].start_grace", i)),
				"%sstart_grace is %s, but a rollout gives a task only update.deadline, which is %s", j.subject(), check.StartGrace, deadline)
		}
	}
}

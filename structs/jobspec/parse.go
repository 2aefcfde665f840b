// Package jobspec turns the files that users write, in HCL or its JSON syntax,
// into jobs and settings. It owns their decoding, their variables and the
// limits that keep a bad file cheap. What makes a job valid is for package
// structs to say, and jobspec knows nothing of servers.
package jobspec

import (
	"io"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/twine/twine/structs"
)

// Options are the inputs of Parse beside the job file.
type Options struct {
	// Vars are "NAME=VALUE". They win over VarFiles, and later ones over earlier ones.
	Vars     []string
	VarFiles []string
	// Entitlement is given to the jobs that name none.
	Entitlement string
	// AllowUnset takes a variable that has no value as unknown, with a warning,
	// and checks all that does not depend on it.
	AllowUnset bool
	// Stdin is read when the path is "-".
	Stdin io.Reader
}

// Result is what a job file holds.
type Result struct {
	// Jobs are as written, with no defaults, and are valid once they have them.
	Jobs     []structs.Job
	Warnings []string
	// Incomplete says that a variable was unset, so Jobs must not be submitted or shown.
	Incomplete bool
}

// Parse reads the job file at path. An error has one line for each fault found,
// in the form "FILE:LINE:COLUMN: cause", and a structs.Error in its chain.
func Parse(path string, options Options) (Result, error) {
	name, text, err := readJobFile(path, options.Stdin)
	if err != nil {
		return Result{}, err
	}

	r := newReader(filepath.Dir(path))
	var jobs []structs.Job
	if body := r.parse(name, text); body != nil {
		jobs = r.readFile(name, body, options)
	}

	if err := r.err(); err != nil {
		return Result{}, err
	}
	return Result{Jobs: jobs, Warnings: r.warnings.lines("warnings"), Incomplete: r.incomplete}, nil
}

func readJobFile(path string, stdin io.Reader) (name, text string, err error) {
	if path == "-" && stdin != nil {
		const name = "<stdin>"
		text, err = decodeText(name, stdin, MaxFileBytes)
		return name, text, err
	}

	text, err = ReadText(path, MaxFileBytes)
	return path, text, err
}

var fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "job", LabelNames: []string{"name"}},
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "locals"},
}}

// readFile reads the top level of a job file.
func (r *reader) readFile(name string, body hcl.Body, options Options) []structs.Job {
	content := r.content(body, fileSchema, unknownAtTop)
	blocks := content.Blocks.ByType()

	switch count := len(blocks["job"]); {
	case count == 0 && !r.failed():
		r.fail(hcl.Range{Filename: name}, `the file has no job; the least is: job "NAME" { command = ["PROGRAM"] }`)
	case count > structs.MaxJobsPerRequest:
		r.tooLarge(hcl.Range{Filename: name}, "the file has %d jobs; the limit is %d",
			count, structs.MaxJobsPerRequest)
		return nil
	}

	r.readVariables(blocks["variable"], options)
	r.readLocals(blocks["locals"])

	jobs := make([]structs.Job, 0, len(blocks["job"]))
	seen := make(map[structs.JobID]hcl.Range, cap(jobs))
	for _, block := range blocks["job"] {
		if r.stopped() {
			break
		}

		job, id := r.readJob(block, options.Entitlement)
		if first, twice := seen[id]; twice && id.Entitlement != "" {
			r.fail(block.DefRange, "job %s is already defined at line %d", quote(job.Name), first.Start.Line)
		}
		seen[id] = block.DefRange
		jobs = append(jobs, job)
	}
	return jobs
}

func unknownAtTop(name string, known []string) error {
	if slices.Contains(structs.UnsupportedBlocks, name) {
		return structs.Unsupported(name)
	}

	hint := structs.DidYouMean(name, known)
	if hint == "" {
		hint = `; a job's fields go inside job "NAME" { ... }, or in JSON {"job": {"NAME": { ... }}}`
	}
	return invalid("%s cannot be at the top of a job file%s", quote(name), hint)
}

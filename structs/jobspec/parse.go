// Package jobspec turns the files that users write, in HCL or its JSON syntax,
// into jobs, entitlements and settings. It owns their decoding, their variables and
// the limits that keep a bad file cheap. What makes them valid is for package
// structs to say, and jobspec knows nothing of servers.
package jobspec

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/twine/twine/structs"
)

// Kind is what a file is read for. Its blocks of every kind are checked and returned all the same.
type Kind int

// The kinds.
const (
	// Anything is for a file that has at least one job, entitlement, machine type, profile or power domain.
	Anything Kind = iota
	Jobs
	// Entitlements is for a file that has at least one entitlement or machine type.
	Entitlements
	Profiles
	PowerDomains
)

// Options are the inputs of Parse beside the file.
type Options struct {
	// Want is what the file is refused for lacking.
	Want Kind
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

// Result is what a file holds.
type Result struct {
	// Jobs and Entitlements are as written, with no defaults, and are valid once they have them.
	Jobs         []structs.Job
	Entitlements []structs.Entitlement
	MachineTypes []structs.MachineType
	Profiles     []structs.Profile
	PowerDomains []structs.PowerDomain

	Warnings []string
	// Incomplete says that a variable was unset, so what the file holds must not be submitted or shown.
	Incomplete bool
}

// Parse reads the file at path. An error has one line for each fault found,
// in the form "FILE:LINE:COLUMN: cause", and a structs.Error in its chain.
func Parse(path string, options Options) (Result, error) {
	name, text, err := ReadInput(path, options.Stdin, MaxFileBytes)
	if err != nil {
		return Result{}, err
	}

	return newReader(filepath.Dir(path)).read(name, text, options)
}

// ParseSource reads a job file that has come from elsewhere, as Parse would, but opens no file for it.
func ParseSource(request structs.ParseJobsRequest) (Result, error) {
	const name = "job.hcl"
	if size := len(request.Source) + len(strings.Join(request.Vars, "")); size > int(structs.MaxSourceBytes) {
		return Result{}, structs.Errorf(structs.CodeTooLarge, "the source and its vars are larger than the limit of %s", structs.MaxSourceBytes)
	}

	text, err := decodeText(name, strings.NewReader(request.Source), structs.MaxSourceBytes)
	if err != nil {
		return Result{}, err
	}
	return newReader(noDirectory).read(name, text, Options{Want: Jobs, Vars: request.Vars, Entitlement: request.Entitlement})
}

func (r *reader) read(name, text string, options Options) (Result, error) {
	var result Result
	if body := r.parse(name, text); body != nil {
		result = r.readFile(name, body, options)
	}

	if err := r.err(); err != nil {
		return Result{}, err
	}
	result.Warnings, result.Incomplete = r.warnings.lines("warnings"), r.incomplete
	return result, nil
}

// Package importer turns a Nomad job file or a Compose file into a Twine job file, with notes on what did not carry
// over. It owns telling the two apart and checking the result. It knows nothing of servers or of the command line.
package importer

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/twine/twine/command/importer/compose"
	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/nomad"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

// MaxFileBytes bounds the file. The parser of HCL1 recurses with no limit, and a stack holds a file of this size.
const MaxFileBytes = structs.MiB

// Options are the inputs of Import beside the file.
type Options struct {
	// Vars are "NAME=VALUE". They and VarFiles give the file's variables their defaults.
	Vars, VarFiles []string
	// FetchChecksums downloads each artifact that has no SHA-256, to learn it. Without it nothing is sent anywhere.
	FetchChecksums bool
	// Stdin is read when the path is "-".
	Stdin io.Reader
}

// Result is a job file.
type Result struct {
	// Name is what to call the file that was read.
	Name string `json:"-"`
	// Text is in HCL, and has the notes as comments.
	Text  string       `json:"text"`
	Notes []draft.Note `json:"notes"`
	// Problems are what `job validate` would refuse in Text.
	Problems []string `json:"problems"`
}

// Import reads the file at path.
func Import(ctx context.Context, path string, options Options) (Result, error) {
	name, text, err := jobspec.ReadInput(path, options.Stdin, MaxFileBytes)
	if err != nil {
		return Result{}, err
	}

	var file *draft.File
	var heading string
	switch {
	case kubernetesPattern.MatchString(text) && !composePattern.MatchString(text) && !nomadPattern.MatchString(text):
		err = structs.Errorf(structs.CodeInvalid,
			"%s looks like a manifest of Kubernetes; only Nomad jobs and Compose files can be imported", name)
	case isCompose(name, text):
		heading = "Imported from a Compose file."
		file, err = compose.Translate(ctx, compose.Source{
			Name: name, Directory: filepath.Dir(path), Text: text, Vars: options.Vars, VarFiles: options.VarFiles,
		})
	default:
		heading = "Imported from a Nomad job."
		source := nomad.Source{Name: name, Directory: filepath.Dir(path), Text: text, Vars: options.Vars, VarFiles: options.VarFiles}
		if options.FetchChecksums {
			source.Fetch = func(url, stated string) (string, error) { return fetchChecksum(ctx, url, stated) }
		}
		file, err = nomad.Translate(source)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return Result{}, err
	}

	result := Result{Name: name}
	if result.Text, result.Notes, err = file.Print(heading + " The line of each NOTE is a line of that file."); err != nil {
		return Result{}, structs.Errorf(structs.CodeOf(err), "%s: %v", name, err)
	}
	result.Problems = problemsOf(result.Text)
	return result, nil
}

var (
	nomadPattern      = regexp.MustCompile(`(?m)^\s*job\s+\S.*\{|"TaskGroups"|^\s*\{\s*"job"`)
	composePattern    = regexp.MustCompile(`(?m)^["']?(services|include)["']?\s*:|\A\s*\{[\s\S]*"services"\s*:`)
	kubernetesPattern = regexp.MustCompile(`(?m)^apiVersion:`)
)

func isCompose(name, text string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return extension == ".yml" || extension == ".yaml" || composePattern.MatchString(text) && !nomadPattern.MatchString(text)
}

func problemsOf(text string) []string {
	_, err := jobspec.Parse("-", jobspec.Options{Want: jobspec.Jobs, AllowUnset: true, Stdin: strings.NewReader(text)})
	if err == nil {
		return []string{}
	}
	return strings.Split(strings.ReplaceAll(err.Error(), "<stdin>", "<output>"), "\n")
}

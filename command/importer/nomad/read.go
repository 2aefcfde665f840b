// Package nomad translates a Nomad job into a draft of Twine jobs. It owns what is known of Nomad's job
// specification, which comes from its documentation. It prints nothing, and opens only the files that a job names.
package nomad

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

// Source is a job file.
type Source struct {
	// Name is what errors call it, and Directory is where file() starts from.
	Name, Directory string
	Text            string
	// Vars are "NAME=VALUE". They and VarFiles replace the defaults of variables.
	Vars, VarFiles []string
	// Fetch, if set, is asked about each artifact that has no SHA-256.
	Fetch Fetch
}

// Fetch returns the checksum of a download, as an artifact block has it. Stated is any other that the job gave, such as "md5:DIGITS".
type Fetch func(url, stated string) (string, error)

// Translate returns the jobs that do what those of the source do.
func Translate(source Source) (*draft.File, error) {
	file := draft.NewFile()
	root, err := read(source, file)
	if err != nil {
		return nil, err
	}

	if err := root.CheckWidth(source.Name); err != nil {
		return nil, err
	}

	jobs := root.Labelled("job")
	if len(jobs) != 1 {
		return nil, invalid(`%s: a Nomad job file has one block job "NAME" { ... }, and this has %d`, source.Name, len(jobs))
	}
	if err := translateJob(file, jobs[0], source.Fetch); err != nil {
		return nil, fmt.Errorf("%s:%w", source.Name, err)
	}

	guide.Account(root, &file.Notes)
	return file, nil
}

// preprocessed matches the marks of Levant's and Nomad Pack's templates.
var preprocessed = regexp.MustCompile(`\[\[-? *(\.\w|var |template |if |range |or )`)

func read(source Source, file *draft.File) (*tree.Node, error) {
	foreign := jobspec.NewForeign(source.Directory, functions)
	body, err := foreign.Parse(source.Name, source.Text)
	if native, is := body.(*hclsyntax.Body); is {
		return readHCL2(native, source, foreign, file)
	}

	var root *tree.Node
	switch {
	case err == nil:
		root, err = readJSON(body)
	case structs.CodeOf(err) != structs.CodeTooLarge && !strings.HasPrefix(strings.TrimSpace(source.Text), "{"):
		root, err = readOlder(source, err)
	}

	if err == nil && len(source.Vars)+len(source.VarFiles) > 0 {
		err = invalid("%s is not in HCL2, so it has no variables to set", source.Name)
	}
	return root, err
}

// readOlder reads a file that HCL2 has refused, with the error newer.
func readOlder(source Source, newer error) (*tree.Node, error) {
	root, older := readHCL1(source.Text)
	switch {
	case older == nil:
		return root, nil
	case preprocessed.MatchString(source.Text):
		return nil, errors.Join(newer, invalid("%s: if it is a template of Levant or Nomad Pack, import what their render command prints",
			source.Name))
	}
	return nil, errors.Join(newer, invalid("%s: nor is it in HCL1: %.200q", source.Name, older.Error()))
}

func invalid(format string, args ...any) error {
	return structs.Errorf(structs.CodeInvalid, format, args...)
}

// firstOf returns the text of the key in the first of the nodes that has one. It reads them all.
func firstOf(key string, nodes ...*tree.Node) (text string) {
	for _, node := range nodes {
		text = cmp.Or(text, node.Text(key))
	}
	return text
}

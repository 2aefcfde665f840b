package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/twine/twine/structs"
)

// The bounds of a draft.
const (
	// MaxParts bounds the tasks of a Nomad job, and the services of a Compose file.
	MaxParts = 256
	// maxWorkBytes bounds the texts that are made on the way, since each can be put into many others.
	maxWorkBytes = 32 << 20
)

// File is a job file.
type File struct {
	Notes

	// Locals is printed after the variables.
	Locals Block
	Jobs   []*Job

	variables []*Block
	// asked has the variable that stands for each description.
	asked     map[string]string
	declared  map[string]bool
	workBytes int
}

// NewFile returns an empty file.
func NewFile() *File {
	return &File{Locals: Block{Type: "locals"}, asked: map[string]string{}, declared: map[string]bool{}}
}

// Declare adds a variable, under a name like the one given if that is taken.
func (f *File) Declare(name string) *Block {
	name = Unique(name, "_", func(name string) bool { return f.declared[name] })
	f.declared[name] = true
	f.variables = append(f.variables, &Block{Type: "variable", Label: name})
	return f.variables[len(f.variables)-1]
}

// Ask returns a reference to a variable with no value, for what the file that was read does not say.
// So no job runs with a guess in its place.
func (f *File) Ask(kind Kind, name, description string) string {
	if _, has := f.asked[description]; !has && f.Afford(maxWorkBytes/2048) {
		name = strings.ReplaceAll(Name(name), "-", "_")
		if name[0] <= '9' {
			name = "value_" + name
		}

		variable := f.Declare(name).Set("description", quote(printable(description)))
		if f.asked[description] = variable.Label; kind == Splice {
			variable.Set("type", "list(string)")
		}
	}
	return Refer(kind, "var."+f.asked[description])
}

// Afford reports whether so many more bytes may be made. Once they may not, Print fails.
func (f *File) Afford(bytes int) bool {
	f.workBytes += bytes
	return f.workBytes <= maxWorkBytes
}

// AddJob adds a job, under a name like the one given.
func (f *File) AddJob(name string) *Job {
	name = Unique(Name(name), "-", func(name string) bool {
		return slices.ContainsFunc(f.Jobs, func(job *Job) bool { return job.Name == name })
	})
	f.Jobs = append(f.Jobs, &Job{Name: name, file: f})
	return f.Jobs[len(f.Jobs)-1]
}

// Unique returns name, with a number after it if it is taken.
func Unique(name, separator string, taken func(string) bool) string {
	unique := name
	for i := 2; taken(unique); i++ {
		unique = fmt.Sprint(name, separator, i)
	}
	return unique
}

var variableUse = regexp.MustCompile(`\bvar\.([\w-]+)`)

// excuseUnused keeps a variable that the rest of the file names nowhere, not even in a note, from stopping
// the jobs for want of a value. It stays declared, since scripts may go on setting it.
func (f *File) excuseUnused(rest string) {
	used := map[string]bool{}
	for _, match := range variableUse.FindAllStringSubmatch(rest, -1) {
		used[match[1]] = true
	}
	for _, variable := range f.variables {
		if !used[variable.Label] && !variable.Has("default") {
			variable.Set("default", "null").Comment = "Nothing here uses this."
		}
	}
}

// Print returns the file's text, and all its notes by line.
func (f *File) Print(heading string) (string, []Note, error) {
	if !f.Afford(0) {
		return "", nil, structs.Errorf(structs.CodeTooLarge, "its variables and expressions make too much data")
	}

	top, body, notes := strings.TrimSuffix(comment(f.after(heading)), "\n"), []string{f.Locals.source()}, []*Notes{&f.Notes}
	for _, job := range f.Jobs {
		body, notes = append(body, job.block().source()), append(notes, &job.Notes)
	}
	f.excuseUnused(top + strings.Join(body, "\n"))

	paragraphs := []string{top}
	for _, variable := range f.variables {
		paragraphs = append(paragraphs, variable.source())
	}
	paragraphs = append(paragraphs, body...)
	return string(hclwrite.Format([]byte(joinParagraphs(paragraphs) + "\n"))), sorted(notes...), nil
}

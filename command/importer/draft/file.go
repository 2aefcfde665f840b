package draft

import (
	"cmp"
	"fmt"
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
	maxShown     = 80
)

// Note says what did not carry over as it was, and what to do about it.
type Note struct {
	// Line is in the file that was read.
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Notes are those of a job, or of a whole file.
type Notes struct{ noted map[Note]bool }

// Note adds one. A text among the arguments is cut short.
func (n *Notes) Note(line int, format string, args ...any) {
	for i, argument := range args {
		if text, is := argument.(string); is {
			args[i] = shorten(text)
		}
	}

	if n.noted == nil {
		n.noted = map[Note]bool{}
	}
	n.noted[Note{Line: line, Message: printable(fmt.Sprintf(format, args...))}] = true
}

// Advice is a sentence of the importer's own, which Note does not cut.
type Advice string

func shorten(text string) string {
	if shown := []rune(Show(text)); len(shown) > maxShown {
		return string(shown[:maxShown]) + "..."
	}
	return Show(text)
}

func sorted(all ...*Notes) []Note {
	list := []Note{}
	for _, notes := range all {
		for note := range notes.noted {
			list = append(list, note)
		}
	}
	slices.SortFunc(list, func(a, b Note) int { return cmp.Or(a.Line-b.Line, strings.Compare(a.Message, b.Message)) })
	return slices.Compact(list)
}

func (n *Notes) after(heading string) string {
	if len(n.noted) > 0 {
		heading += "\n\n"
	}
	for _, note := range sorted(n) {
		heading += fmt.Sprintf("NOTE line %d: %s\n", note.Line, note.Message)
	}
	return heading
}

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

// Print returns the file's text, and all its notes by line.
func (f *File) Print(heading string) (string, []Note, error) {
	if !f.Afford(0) {
		return "", nil, structs.Errorf(structs.CodeTooLarge, "its variables and expressions make too much data")
	}

	paragraphs := []string{strings.TrimSuffix(comment(f.after(heading)), "\n")}
	for _, variable := range f.variables {
		paragraphs = append(paragraphs, variable.source())
	}
	paragraphs = append(paragraphs, f.Locals.source())

	notes := []*Notes{&f.Notes}
	for _, job := range f.Jobs {
		paragraphs, notes = append(paragraphs, job.block().source()), append(notes, &job.Notes)
	}
	return string(hclwrite.Format([]byte(joinParagraphs(paragraphs) + "\n"))), sorted(notes...), nil
}

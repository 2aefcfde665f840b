package jobspec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/expression"
)

// jobReader reads one job block. A path names a field as structs.Error does.
type jobReader struct {
	*reader

	job structs.Job
	// places says where each path was written. The empty path is the job itself.
	places map[string]hcl.Range
	// unsure are the paths whose values are unknown, or were refused.
	unsure []string
}

// readJob returns a job and its id, in which the entitlement is empty if it is unknown.
func (r *reader) readJob(block *hcl.Block, entitlement string) (structs.Job, structs.JobID) {
	j := &jobReader{
		reader: r,
		job:    structs.Job{Name: block.Labels[0], Entitlement: entitlement},
		places: map[string]hcl.Range{"": block.LabelRanges[0]},
	}
	if where, found := findNomadBlock(block.Body); found {
		r.fail(where, "this looks like a Nomad job: a Twine job has no group or task blocks, "+
			`and holds count, command = ["PROGRAM", "ARGUMENT"], env, port and resources itself`)
		return j.job, structs.JobID{}
	}

	j.readBody(block.Body, "", "", jobFields(&j.job))
	if !r.stopped() {
		j.validate()
		j.advise()
	}

	id := structs.JobID{Entitlement: cmp.Or(j.job.Entitlement, structs.DefaultEntitlement), Name: j.job.Name}
	if slices.Contains(j.unsure, "entitlement") {
		id.Entitlement = ""
	}
	return j.job, id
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

// readBody fills fields from the body of a block of the given kind. Their paths start with prefix.
func (j *jobReader) readBody(body hcl.Body, kind, prefix string, fields []field) {
	content := j.content(body, schemaOf(fields), func(name string, known []string) error {
		// What follows from a misspelt or unsupported field is not a second fault.
		meant := structs.Nearest(name, known)
		if name == "image" {
			meant = "command"
		}
		if meant != "" {
			j.unsure = append(j.unsure, prefix+meant)
		}
		return unknownField(kind, name, known)
	})

	for _, f := range fields {
		if attribute := content.Attributes[f.name]; attribute != nil {
			j.readAttribute(attribute, prefix+f.name, f)
		}
	}

	for _, block := range content.Blocks {
		if j.stopped() {
			return
		}

		f := fields[slices.IndexFunc(fields, func(f field) bool { return f.name == block.Type })]
		path, inner := f.open(block.Labels)
		if first, twice := j.places[prefix+path]; twice && !f.repeated {
			j.fail(block.DefRange, "there is already a %s block at line %d", f.name, first.Start.Line)
			continue
		}

		j.places[prefix+path] = block.DefRange
		j.readBody(block.Body, block.Type, prefix+path+".", inner)
	}
}

func (j *jobReader) readAttribute(attribute *hcl.Attribute, path string, f field) {
	j.places[path] = attribute.NameRange
	if path == "require" {
		j.placeElements(attribute, path)
	}

	switch value := j.evaluate(attribute.Expr); {
	case !value.IsKnown():
		j.unsure = append(j.unsure, path)
	case value.IsNull():
		// As everywhere in HCL, null leaves the field unset.
	default:
		if err := f.set(value); err != nil {
			j.refuse(attribute.NameRange, j.subject()+path+": ", err)
			j.unsure = append(j.unsure, path)
		}
	}
}

func (j *jobReader) subject() string { return "job " + quote(j.job.Name) + ": " }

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

	for _, problem := range problems {
		if !slices.ContainsFunc(j.unsure, func(path string) bool { return follows(problem.Field, path) }) {
			j.refuse(j.placeOf(problem.Field), j.subject(), problem)
		}
	}
}

func problemsAs(job structs.Job, kind structs.JobType) []*structs.Error {
	job.Type = kind
	job = job.WithDefaults()
	return append(job.Problems(), expression.Problems(&job.Placement)...)
}

// follows reports whether a problem with one field may come from another being left unset.
func follows(problem, unset string) bool {
	return problem == unset || (problem == parent(unset) && strings.HasSuffix(problem, "]")) ||
		(problem == "update.min_healthy" && unset == "update.deadline")
}

// parent returns "checks[0]" for "checks[0].port", "checks" for that, and then "".
func parent(path string) string { return path[:max(0, strings.LastIndexAny(path, ".["))] }

// placeOf returns where path was written, or else the nearest thing that holds it.
func (j *jobReader) placeOf(path string) hcl.Range {
	for ; ; path = parent(path) {
		if where, found := j.places[path]; found {
			return where
		}
		if where, found := j.places[path+"[0]"]; found {
			return where
		}
	}
}

// advise warns of what is valid but is seldom meant.
func (j *jobReader) advise() {
	j.adviseOnLevels()

	if command := j.job.Command; len(command) == 1 && strings.Contains(command[0], " ") {
		j.warn(j.placeOf("command"), "%sthe command runs with no shell, so all of it is taken as the program's name; "+
			"give each argument as an element of its own", j.subject())
	}

	if cpu := j.job.Resources.CPU; cpu >= 100*structs.Core && cpu%(50*structs.Core) == 0 {
		j.warn(j.placeOf("resources.cpu"), "%scpu is in cores, so each task asks for %s whole cores", j.subject(), cpu)
	}
}

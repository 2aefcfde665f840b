package nomad

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
)

// Nomad's defaults, and what a core is taken to be.
const (
	defaultMHz       = "100"
	defaultMemoryMiB = "300"
	coreMHz          = 2500
)

// amount is a sum of numbers and expressions.
type amount struct {
	number float64
	terms  []string
}

func (a *amount) add(text string, factor float64) {
	number, err := strconv.ParseFloat(text, 64)
	switch term := operand(string(draft.Quote(text))); {
	case text == "":
	case err == nil:
		a.number += number * factor
	case factor < 1:
		a.terms = append(a.terms, fmt.Sprintf("%s / %.0f", term, 1/factor))
	case factor > 1:
		a.terms = append(a.terms, fmt.Sprintf("%s * %.0f", term, factor))
	default:
		a.terms = append(a.terms, term)
	}
}

// String returns the amount as a text, which is empty for none.
func (a amount) String() string {
	terms := a.terms
	if a.number != 0 {
		terms = append(terms, strconv.FormatFloat(math.Ceil(a.number*1000-1e-6)/1000, 'f', -1, 64))
	}
	if len(a.terms) == 0 {
		return strings.Join(terms, "")
	}
	return draft.Refer(draft.Expression, strings.Join(terms, " + "))
}

// needs is what some of a unit's tasks ask for together.
type needs struct{ cores, memory, gpus amount }

// translateResources adds up the tasks that run side by side. An init step counts where it needs more than they do.
func (u *unit) translateResources() {
	var all needs
	var steps []needs
	for _, t := range u.members {
		if t.role == roleInit && !t.isMain() {
			steps = append(steps, needs{})
			t.addNeeds(&steps[len(steps)-1])
		} else {
			t.addNeeds(&all)
		}
	}
	for _, step := range steps {
		all = needs{larger(all.cores, step.cores), larger(all.memory, step.memory), larger(all.gpus, step.gpus)}
	}

	block := u.out.Settings.One("resources").Set("cpu", draft.Bare(all.cores.String()))
	block.Comment = fmt.Sprintf("A core is taken as %d MHz.", coreMHz)
	switch main := u.members[0]; {
	case len(u.members) > 1:
	case main.cores() != "":
		block.Set("exclusive", "true").Comment = ""
	case main.config.Flag("cpu_hard_limit"):
		block.Set("cpu_max", draft.Bare(all.cores.String()))
	}
	block.Set("memory", draft.Quote(all.memory.String()+"MiB")).Set("gpu", draft.Bare(all.gpus.String()))

	if logs := u.members[0].taskBlock.Get("logs"); logs.Has("max_files") || logs.Has("max_file_size") {
		var size amount
		files, _ := strconv.ParseFloat(logs.Fixed("max_files"), 64)
		size.add(cmp.Or(logs.Text("max_file_size"), "10"), cmp.Or(files, 10))
		u.out.Settings.One("logs").Set("max_size", draft.Quote(size.String()+"MiB"))
	}
}

func larger(a, b amount) amount {
	switch {
	case len(a.terms)+len(b.terms) == 0:
		return amount{number: max(a.number, b.number)}
	case b.String() == "":
		return a
	}
	return amount{terms: []string{fmt.Sprintf("max(%s, %s)", cmp.Or(draft.Bare(a.String()), "0"), draft.Bare(b.String()))}}
}

// cores returns how many whole ones the task asks for, or "".
func (t *task) cores() string {
	if cores := t.taskBlock.Get("resources").Text("cores"); cores != "0" {
		return cores
	}
	return ""
}

func (t *task) addNeeds(sum *needs) {
	resources := t.taskBlock.Get("resources")
	if cores := t.cores(); cores != "" {
		sum.cores.add(cores, 1)
		if len(t.members) > 1 {
			t.out.Note(resources.LineOf("cores"), "cores is now a part of the task's share: for cores of its own, make cpu whole and set exclusive")
		}
	} else {
		sum.cores.add(cmp.Or(resources.Text("cpu"), defaultMHz), 1.0/coreMHz)
	}

	memory := cmp.Or(resources.Text("memory"), defaultMemoryMiB)
	if limit := cmp.Or(resources.Text("memory_max"), t.config.Text("memory_hard_limit")); limit != "" && limit != "0" && limit != "-1" {
		memory = limit
		t.out.Note(resources.LineOf("memory_max"), "memory is both the limit and what is reserved, so it now has the higher number: "+
			"lower it if the task needs less")
	}
	sum.memory.add(memory, 1)

	for _, device := range resources.Labelled("device") {
		t.addDevice(sum, device)
	}
}

func (t *task) addDevice(sum *needs, device *tree.Node) {
	count, names := cmp.Or(device.Text("count"), "1"), strings.Split(device.Label, "/")
	if device.Label != "gpu" && !strings.HasPrefix(device.Label, "nvidia/gpu") {
		device.Skip()
		t.out.Note(device.Line, "the device %s is left out: count it in resources.custom, and name its path in container.devices", device.Label)
		return
	}

	if sum.gpus.add(count, 1); len(names) > 2 {
		t.out.Note(device.Line, "the model %s is left out: name it in gpu_models, as twine machine list shows it", names[2])
	}
}

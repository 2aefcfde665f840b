package nomad

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// job is a Nomad job.
type job struct {
	file  *draft.File
	block *tree.Node

	name, namespace string
	kind            structs.JobType
	groups          []*group
	// servicePorts has the port of each service that it registers.
	servicePorts map[string]*port
	// secrets has the name of each, by where its value was.
	secrets     map[string]string
	secretNames map[string]bool
	readings    []reading
	// arch refers to the variable for the machines' architecture, once there is one.
	arch  string
	fetch Fetch
}

// group is a Nomad group.
type group struct {
	*job

	groupBlock *tree.Node
	tasks      []*task
	ports      []*port
	// units has first the one that holds the group's main task.
	units []*unit
}

// unit is those of a group's tasks that can be the processes of one Twine task, and the job that they become.
type unit struct {
	*group

	out *draft.Job
	// members has the main one first.
	members []*task
	// spreads has the block for each level.
	spreads map[string]*draft.Block
	offered []service
	// apart says that it has the rules that keep it from the other groups.
	apart bool
}

// translateJob first settles all names, since any task may refer to any other's. Its error starts with a line.
func translateJob(file *draft.File, block *tree.Node, fetch Fetch) error {
	j := &job{
		file: file, block: block, fetch: fetch,
		servicePorts: map[string]*port{}, secrets: map[string]string{}, secretNames: map[string]bool{},
	}
	if err := j.readHeader(); err != nil {
		return err
	}
	if err := j.readGroups(); err != nil {
		return err
	}

	for _, g := range j.groups {
		g.divide()
		g.planPorts()
		g.planServices()
	}
	for _, g := range j.groups {
		for _, u := range g.units {
			u.translate()
		}
		for _, t := range g.tasks {
			guide.Account(t.taskBlock, &t.out.Notes)
		}
		guide.Account(g.groupBlock, &g.units[0].out.Notes)
	}
	j.breakRolls()
	return nil
}

func (j *job) readHeader() error {
	j.name = cmp.Or(j.block.Fixed("id"), j.block.Label)
	if j.block.Has("name") && j.block.Fixed("name") != j.name {
		j.file.Note(j.block.LineOf("name"), "name is left out: a Twine job has one name, which comes from the ID")
	}
	if j.namespace = j.block.Text("namespace"); j.namespace == "default" {
		j.namespace = ""
	}

	switch kind := j.block.Fixed("type"); {
	case kind == "" || kind == "service":
		j.kind = structs.JobService
	case kind == "batch" || kind == "system":
		j.kind = structs.JobType(kind)
	case kind == "sysbatch":
		j.kind = structs.JobBatch
		j.file.Note(j.block.LineOf("type"), "sysbatch is now batch, with at most one task on a machine: set count to the number of machines")
	case !draft.IsPlain(kind):
		return invalid("%d: the job's type depends on %s, which has no value; give it with -var", j.block.LineOf("type"), draft.Show(kind))
	default:
		return invalid("%d: the job's type is %.80q, not service, batch, system or sysbatch", j.block.LineOf("type"), kind)
	}
	return nil
}

func (j *job) readGroups() error {
	blocks := j.block.Labelled("group")
	// A task outside any group is a group of its own.
	for _, lone := range j.block.Labelled("task") {
		lone.Key = "task"
		blocks = append(blocks, &tree.Node{Key: "group", Label: lone.Label, Line: lone.Line, Shape: tree.Block, Children: []*tree.Node{lone}})
	}
	if len(blocks) == 0 {
		return invalid("%d: the job has no group or task; if it is a Twine job already, it needs no import", j.block.Line)
	}

	tasks := 0
	for _, block := range blocks {
		g := &group{job: j, groupBlock: block}
		for _, inner := range block.Labelled("task") {
			g.tasks = append(g.tasks, newTask(inner))
		}

		if len(g.tasks) == 0 {
			return invalid("%d: group %.80q has no task", block.Line, block.Label)
		}
		if tasks += len(g.tasks); tasks > draft.MaxParts {
			return structs.Errorf(structs.CodeTooLarge, "%d: the job has more than %d tasks", block.Line, draft.MaxParts)
		}
		j.groups = append(j.groups, g)
	}
	return nil
}

// divide gives each of the group's tasks its unit.
func (g *group) divide() {
	main := slices.MinFunc(g.tasks, func(a, b *task) int { return a.rank() - b.rank() })
	main.role = roleMain

	name := g.name
	if len(g.groups) > 1 && g.groupBlock.Label != name {
		name += "-" + g.groupBlock.Label
	}
	first := g.addUnit(name, main)

	for _, t := range g.tasks {
		switch why := first.refusal(t); {
		case t == main:
		case t.role == roleLast:
			t.unit = first
			t.taskBlock.Skip()
			first.out.Note(t.line(), "task %s is left out, since nothing runs after a task has stopped: "+
				"do its work in the main process's handler of the stop signal, or in a batch job with after", t.name())
		case why == "":
			t.unit, first.members = first, append(first.members, t)
		default:
			g.addUnit(name+"-"+t.name(), t).separate(first, why)
		}
	}
}

func (g *group) addUnit(name string, main *task) *unit {
	u := &unit{
		group: g, out: g.file.AddJob(name), members: []*task{main}, spreads: map[string]*draft.Block{},
	}
	u.out.Type, u.out.Origin = g.kind, fmt.Sprintf("From task %q of group %q.", main.name(), g.groupBlock.Label)
	main.unit, g.units = u, append(g.units, u)
	return u
}

// refusal says why a task cannot be one of the unit's processes, or returns "".
func (u *unit) refusal(t *task) draft.Advice {
	main := u.members[0]
	switch {
	case t.contained() != main.contained():
		return "a task's processes are all in containers or all on the host"
	case len(u.members) > structs.MaxProcesses:
		return "a task has no room for more processes"
	case t.role != roleMain:
		return ""
	case u.kind == structs.JobBatch && !main.leader:
		return "a sidecar would be stopped before it has finished"
	case !t.contained() && t.taskBlock.Text("user") != main.taskBlock.Text("user"):
		return "on the host, a task's processes have one user"
	case slices.ContainsFunc(u.members, func(other *task) bool { return other.role == roleMain && u.clash(t, other) }):
		return "it needs a path or a port that another task has too"
	}
	return ""
}

// separate ties a unit to the one that its task could not join.
func (u *unit) separate(first *unit, why draft.Advice) {
	t := u.members[0]
	if t.role == roleInit {
		u.out.Type, first.out.After = structs.JobBatch, append(first.out.After, u.out.Name)
		u.out.Note(t.line(), "task %s is a job of its own, since %s. It runs once before each rollout of %s, on any machine: "+
			"if it must run beside each task, make it an init block there", t.name(), why, first.out.Name)
		return
	}

	if u.kind == structs.JobService {
		u.out.Settings.Add("near", first.out.Name).Set("required", "true")
	}
	u.out.Note(t.line(), "task %s is a job of its own, since %s: have it share no file and no network with %s", t.name(), why, first.out.Name)
}

func (u *unit) translate() {
	u.translateHeader()
	u.translatePorts()
	for _, t := range u.members {
		t.translateMounts()
	}

	u.translateResources()
	u.translatePlacement()
	u.translatePolicies()
	for _, t := range u.members {
		t.translateProcess()
	}
	u.translateServices()
	u.noteSharing()
}

func (u *unit) translateHeader() {
	u.out.Entitlement, u.out.Priority = u.namespace, u.block.Text("priority")
	if draft.IsPlain(u.namespace) && u.namespace != "" {
		u.out.Entitlement = draft.Name(u.namespace)
	}

	switch count := u.groupBlock.Text("count"); {
	case count == "" || count == "1" || u.out.Type != u.kind:
	case u.kind == structs.JobSystem:
		u.out.Note(u.groupBlock.LineOf("count"), "count is left out: a system job has one task on each machine")
	default:
		u.out.Count = count
	}
}

// entitlement returns the text of the entitlement's name.
func (j *job) entitlement() string {
	if draft.IsPlain(j.namespace) {
		return draft.Name(cmp.Or(j.namespace, structs.DefaultEntitlement))
	}
	return j.namespace
}

package nomad

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/lookup"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// service is a service block, with the task that it speaks of.
type service struct {
	block *tree.Node
	task  *task
	name  string
	// port is nil if it has none.
	port *port
}

func (g *group) planServices() {
	for _, block := range g.groupBlock.All("service") {
		g.planService(block, g.units[0].members[0], g.name+"-"+g.groupBlock.Label)
	}
	for _, t := range g.tasks {
		if t.role != roleLast {
			for _, block := range t.taskBlock.All("service") {
				g.planService(block, t, "${BASE}")
			}
		}
	}
}

func (g *group) planService(block *tree.Node, t *task, defaultName string) {
	if p := g.findPort(t, block.Fixed("port")); p != nil && p.owner != t.unit {
		t = p.owner.members[0]
	}

	name := cmp.Or(block.Text("name"), defaultName)
	s := service{block: block, task: t, port: t.portOf(block)}
	s.name = draft.Show(draft.Settle(t.replace(runtimePattern, name, func(match, variable string) string {
		return cmp.Or(t.fact(variable), match)
	})))
	t.offered = append(t.offered, s)

	if _, taken := g.servicePorts[s.name]; !taken && s.port != nil {
		g.servicePorts[s.name] = s.port
	}
	if s.name != t.out.Name && block.Has("name") {
		t.out.Note(block.Line, "the service %s is now found by its job's name: have its clients use %s", s.name, t.hostName(t.out.Name))
	}
}

// portOf returns the port that a service or a check names, by its label or its number.
func (t *task) portOf(block *tree.Node) *port {
	label := block.Fixed("port")
	if p := t.findPort(t, label); p != nil && p.owner == t.unit {
		return p
	}
	if _, err := strconv.Atoi(label); err != nil {
		if label != "" {
			t.out.Note(block.LineOf("port"), "%s is no port of this job: add a port block, and name it here", label)
		}
		return nil
	}

	for _, p := range t.ports {
		if p.owner == t.unit && (draft.Settle(p.to) == label || draft.Settle(p.static) == label) {
			return p
		}
	}
	p := &port{label: label, line: block.Line, to: label, owner: t.unit, out: t.out.AddPort("port-" + label)}
	if p.out.To = label; t.onHostNetwork() {
		p.out.Static, p.out.To = label, ""
	}
	t.ports = append(t.ports[:min(len(t.ports), draft.MaxParts)], p)
	return p
}

func (u *unit) translateServices() {
	for _, s := range u.offered {
		if s.port != nil {
			s.translateTags()
		}
		if u.out.Type == structs.JobBatch {
			continue
		}
		for _, block := range s.block.All("check") {
			s.translateCheck(block)
		}
	}
}

func (s service) translateTags() {
	line, out := s.block.LineOf("tags"), s.port.out
	tags := s.block.Spliced("tags")
	for _, pair := range s.block.Pairs("meta") {
		tags = append(tags, pair.Key+"="+pair.Value)
	}

	for _, tag := range tags {
		// Twine gives Traefik each task's own port, whatever the tag says.
		if key, _, is := strings.Cut(tag, ".server.port=${NOMAD_"); is && strings.HasPrefix(tag, "traefik.") {
			tag = key + ".server.port=0"
		}
		if tag = s.task.static(line, tag); tag != "" && !slices.Contains(out.Tags[:min(len(out.Tags), structs.MaxTags)], tag) {
			out.Tags = append(out.Tags, tag)
		}
		if strings.HasPrefix(tag, "urlprefix-") {
			s.task.out.Note(line, "Fabio's tags are kept, but Fabio cannot read them from Twine: route with Traefik's tags, or a template")
		}
	}
}

func (j *job) hostName(job string) string { return fmt.Sprintf("%s.%s.twine", job, j.entitlement()) }

// findService returns where a service is now found, and whether that is known or assumed.
func (j *job) findService(name string) (found lookup.Service, known bool) {
	if p := j.servicePorts[name]; p != nil {
		return lookup.Service{Job: p.owner.out.Name, Port: p.out.Name}, true
	}
	return lookup.Service{Job: draft.Name(name)}, false
}

// consulName matches a service's name in Consul's DNS, with any tag and datacenter.
var consulName = regexp.MustCompile(`\b(?:[\w-]+\.)?([\w-]+)\.service\.(?:[\w-]+\.)?consul\b`)

// renameHosts puts Twine's DNS names in the place of Consul's.
func (t *task) renameHosts(line int, text string) string {
	return t.replace(consulName, text, func(match, name string) string {
		if slices.Contains([]string{"consul", "nomad", "vault"}, name) {
			t.out.Note(line, "%s is a name in Consul's DNS: give its address, if the job still needs it", match)
			return match
		}

		found, known := t.findService(name)
		if !known {
			t.out.Note(line, "%s is now %s: check that a job of that name has a static port", match, t.hostName(found.Job))
		}
		return t.hostName(found.Job)
	})
}

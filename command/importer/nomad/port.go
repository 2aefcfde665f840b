package nomad

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// port is a port of a group or, in the older way, of one task.
type port struct {
	label, static, to string
	line              int
	// declarer is nil for a group's port.
	declarer *task

	owner *unit
	out   *draft.Port
}

// bridged reports whether the group's tasks shared a network of their own.
func (g *group) bridged() bool {
	return slices.ContainsFunc(g.groupBlock.All("network"), func(network *tree.Node) bool {
		mode := network.Fixed("mode")
		return mode == "bridge" || strings.HasPrefix(mode, "cni/")
	})
}

func (g *group) readPorts() []*port {
	if g.ports != nil {
		return g.ports
	}

	g.ports = []*port{}
	g.readNetworks(g.groupBlock, nil)
	for _, t := range g.tasks {
		g.readNetworks(t.taskBlock.Get("resources"), t)
	}
	for _, t := range g.tasks {
		for _, pair := range t.config.Pairs("port_map") {
			if p := g.findPort(t, pair.Key); p != nil {
				p.to = pair.Value
			} else {
				g.file.Note(pair.Line, "port_map names %s, which is no port of the task: add a port block if it is needed", pair.Key)
			}
		}
	}
	return g.ports
}

func (g *group) readNetworks(parent *tree.Node, declarer *task) {
	for _, network := range parent.All("network") {
		network.Drop("mbits") // Nomad has ignored it since 0.12.
		for _, block := range network.Labelled("port") {
			p := &port{label: block.Label, line: block.Line, static: block.Text("static"), to: block.Text("to"), declarer: declarer}
			if settled := draft.Settle(p.to); settled == "-1" || settled == "0" {
				p.to = keepNone(block, "to")
			}
			if draft.Settle(p.static) == "0" {
				p.static = keepNone(block, "static")
			}
			if len(g.ports) < draft.MaxParts {
				g.ports = append(g.ports, p)
			}
		}
	}
}

// keepNone returns no number for a field whose value asks for none.
func keepNone(block *tree.Node, key string) string {
	block.Fixed(key)
	return ""
}

// findPort returns the port that a task means by a label, which in a variable's name may follow that of another task.
func (g *group) findPort(t *task, label string) *port {
	var found *port
	for _, p := range g.ports {
		same := variableName(p.label) == variableName(label)
		if same && p.declarer == t {
			return p
		}
		if found == nil && (same || p.declarer != nil && variableName(p.declarer.name()+"_"+p.label) == variableName(label)) {
			found = p
		}
	}
	return found
}

// uses reports whether the task listens on the port, as far as its block tells.
func (t *task) uses(p *port) bool {
	if p.declarer != nil {
		return p.declarer == t
	}

	names := t.config.Texts("ports")
	for _, pair := range t.config.Pairs("port_map") {
		names = append(names, pair.Key)
	}
	for _, service := range t.taskBlock.All("service") {
		names = append(names, service.Fixed("port"))
	}
	return slices.ContainsFunc(names, func(name string) bool { return draft.Settle(name) == p.label })
}

// planPorts gives each port to the job of the task that uses it.
func (g *group) planPorts() {
	for _, t := range g.tasks {
		t.config.Drop("ports")
	}

	for _, p := range g.readPorts() {
		at := slices.IndexFunc(g.tasks, func(t *task) bool { return t.uses(p) })
		if at < 0 && !g.units[0].members[0].taskBlock.Mentions("NOMAD_PORT_"+p.label) {
			at = slices.IndexFunc(g.tasks, func(t *task) bool { return t.taskBlock.Mentions("NOMAD_PORT_" + p.label) })
		}

		if p.owner = g.units[0]; at >= 0 {
			p.owner = g.tasks[at].unit
		}
		p.out = p.owner.portFor(p)
	}
}

// portFor gives one port to two with the same static number, as for TCP and UDP, since each of Twine's is for both.
func (u *unit) portFor(p *port) *draft.Port {
	for _, other := range u.ports {
		if other.out != nil && other.owner == u && p.static != "" && other.static == p.static {
			p.to = cmp.Or(p.to, other.to)
			return other.out
		}
	}
	return u.out.AddPort(p.label)
}

// onHostNetwork reports whether the unit's processes have the machine's network, whatever its ports say.
func (u *unit) onHostNetwork() bool {
	main := u.members[0]
	return !main.contained() || main.config.Fixed("network_mode") == "host" || main.config.Flag("host_network")
}

func (u *unit) translatePorts() {
	main, own := u.members[0], u.bridged()
	if mode := main.config.Fixed("network_mode"); !slices.Contains([]string{"", "host", "bridge", "default"}, mode) {
		u.out.Note(main.config.LineOf("network_mode"), "the network %s is left out: other jobs are found by DNS, at their static ports", mode)
	}

	for _, p := range u.ports {
		switch {
		case p.owner != u:
		case p.to == "" || !u.onHostNetwork():
			p.out.Static, p.out.To = p.static, p.to
		case slices.ContainsFunc(u.out.Ports, func(other *draft.Port) bool { return other != p.out && other.Static == p.to }):
			p.out.Static = p.static
			u.out.Note(p.line, "the port %s no longer leads to %s, since the task has the machine's network: use one port for both", p.label, p.to)
		case p.static == "" || p.static == p.to:
			p.out.Static = p.to
		default:
			p.out.Static = p.to
			u.out.Note(p.line, "the port %s is %s and not %s, since the task has the machine's network: change one side", p.label, p.to, p.static)
		}
	}

	if own && !u.out.Bridged() {
		u.out.Note(u.groupBlock.LineOf("network"), "the task has the machine's network: for one of its own, it needs an image and a port with to")
	}
	if !own && main.contained() && !u.onHostNetwork() && !u.out.Bridged() && u.out.Type != structs.JobBatch {
		u.out.Note(main.line(), "the container has the machine's network, so all that it listens on is open there: for its own, give a port a to")
	}
}

var portVariable = regexp.MustCompile(`^NOMAD_(HOST_|ALLOC_)?(PORT|IP|ADDR)_(.+)$`)

// resolvePort returns the counterpart of a variable such as NOMAD_PORT_http.
func (t *task) resolvePort(line int, name string) (string, bool) {
	match := portVariable.FindStringSubmatch(name)
	if match == nil {
		return "", false
	}
	p := t.findPort(t, match[3])
	if p == nil {
		return "", false
	}

	address, inner, outer := late("task.ip"), late("port."+p.out.Name), p.static
	switch {
	case p.owner != t.unit:
		address = t.hostName(p.owner.out.Name)
		outer = t.makeStatic(line, p)
		inner = outer
	case p.out.To == "":
		outer = inner
	case outer == "":
		outer = late("host_port." + p.out.Name)
	}

	switch {
	case match[2] == "IP":
		return address, true
	case match[2] == "ADDR":
		return address + ":" + outer, true
	case match[1] == "HOST_":
		return outer, true
	}
	return inner, true
}

// makeStatic returns the number at which the task finds another job's port, since DNS gives it only the machine.
func (t *task) makeStatic(line int, p *port) string {
	switch job := p.owner.out.Name; {
	case p.to != "" && p.owner.onHostNetwork():
		return p.to
	case p.static != "":
		return p.static
	case p.to != "":
		p.static = p.to
		t.out.Note(line, "the port %s of %s is now static, so that this job finds it: each of its tasks needs a machine of its own", p.label, job)
	default:
		p.static = t.file.Ask(draft.Expression, job+"-"+p.label+"-port", "a static port for "+p.label+" of "+job)
		t.out.Note(line, "the port %s of %s must be static, so that this job finds it: set %s", p.label, job, draft.Variable(p.static))
	}

	p.out.Static = p.static
	return p.static
}

var upstreamVariable = regexp.MustCompile(`^NOMAD_UPSTREAM_(PORT|IP|ADDR)_(.+)$`)

// resolveUpstream leads straight to a service that was reached through the mesh. Part says which of its address is wanted.
func (t *task) resolveUpstream(line int, part, service string) string {
	job := draft.Name(strings.ReplaceAll(service, "_", "-"))
	var target *port
	for _, name := range slices.Sorted(maps.Keys(t.servicePorts)) {
		if variableName(name) == variableName(service) {
			target, job = t.servicePorts[name], t.servicePorts[name].owner.out.Name
		}
	}
	if part == "IP" {
		return t.hostName(job)
	}

	var number string
	if target != nil {
		number = t.makeStatic(line, target)
	} else {
		number = t.file.Ask(draft.Expression, job+"-port", "the static port of the job "+job)
		t.out.Note(line, "the upstream %s is now the job %s: set %s to its static port", service, job, draft.Variable(number))
	}
	if part == "PORT" {
		return number
	}
	return t.hostName(job) + ":" + number
}

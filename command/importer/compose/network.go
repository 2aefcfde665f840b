package compose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// maxPublished leaves room for the ports on which other jobs call a service.
const maxPublished = structs.MaxPorts - 8

func (s *service) translatePorts() {
	b := s.block
	mode := b.Fixed("network_mode")
	if !slices.Contains([]string{"", "host", "bridge"}, mode) {
		s.out.Note(b.LineOf("network_mode"), "network_mode is left out: to share another job's network, make this a sidecar of it")
	}

	for _, block := range b.All("ports") {
		target, published := block.Text("target"), block.Text("published")
		if first, _, isRange := strings.Cut(published, "-"); isRange {
			published = first
			s.out.Note(block.Line, "of the range of ports, %s is taken: leave static out to get any that is free", first)
		}
		if mode == "host" {
			published, target = target, ""
		}
		if len(s.out.Ports) < maxPublished {
			s.addPort(published, target)
		} else {
			s.out.Note(block.Line,
				"the ports past the first %d are left out: with no to in any port, the task has all of the machine's", maxPublished)
		}
	}

	static := slices.ContainsFunc(s.out.Ports, func(p *draft.Port) bool { return p.Static != "" })
	if count := s.count(); static && count != "" && count != "0" {
		s.out.Note(b.LineOf("ports"), "a port is static, so each task needs a machine of its own")
	}
}

// addPort adds a port unless the job has it. Twine's are for TCP and UDP alike.
func (s *service) addPort(static, to string) {
	if static == "0" {
		static = ""
	}
	if slices.ContainsFunc(s.out.Ports, func(p *draft.Port) bool { return p.Static == static && (static != "" || p.To == to) }) {
		return
	}

	port := s.out.AddPort("port-" + draft.Name(cmp.Or(static, to)))
	port.Static, port.To = static, to
}

// translatePeers keeps the service within reach of the others. Its name now leads to its
// machine, so each port on which they call it must have the same number there.
func (s *service) translatePeers() {
	called, numbers := s.callers()
	for _, exposed := range s.block.Texts("expose") {
		number, _, _ := strings.Cut(exposed, "/")
		if strings.Contains(number, "-") {
			s.out.Note(s.block.LineOf("expose"), "the range %s is left out: add a static port for each that other jobs call", number)
		} else {
			numbers = append(numbers, number)
		}
	}
	if called && len(numbers) == 0 {
		for _, port := range s.out.Ports {
			numbers = append(numbers, cmp.Or(port.To, port.Static))
		}
	}

	bridged := s.out.Bridged()
	for _, number := range numbers {
		s.openToPeers(number, bridged)
	}
	if !bridged && s.block.Fixed("network_mode") != "host" && s.out.Type != structs.JobBatch {
		s.out.Note(s.block.Line,
			"the container has the machine's network, so all that it listens on is open there: keep others out with a firewall")
	}
}

func (s *service) openToPeers(number string, bridged bool) {
	for _, other := range s.services {
		for _, port := range other.out.Ports {
			switch {
			case draft.Settle(port.Static) != draft.Settle(number):
			case other == s && draft.Settle(cmp.Or(port.To, port.Static)) == draft.Settle(number):
				return
			default:
				s.out.Note(s.block.Line, "other jobs reach %s at its machine, where %s has port %s already: give them another port to call",
					s.out.Name, other.out.Name, number)
				return
			}
		}
	}

	if bridged {
		s.addPort(number, number)
		s.out.Note(s.block.Line, "port %s is now open on the machine, where other jobs call it: keep others out with a firewall", number)
	} else {
		s.addPort(number, "")
	}
}

// callers reports whether another service needs or names this one, and returns the ports that follow its name.
func (s *service) callers() (called bool, ports []string) {
	mention := regexp.MustCompile(`(?:^|[\s/@=,"'])` + regexp.QuoteMeta(s.name()) + `(?::(\d{1,5})\b|$|[\s/;,"'])`)
	for _, other := range s.services {
		if other == s {
			continue
		}

		called = called || slices.Contains(other.out.After, s.out.Name)
		for _, match := range mention.FindAllStringSubmatch(other.texts(), structs.MaxPorts) {
			if called = true; match[1] != "" {
				ports = append(ports, match[1])
			}
		}
	}
	return called, ports
}

// texts returns all in which the service could name another.
func (s *service) texts() string {
	main := &s.out.Main
	texts := slices.Concat(main.Command, main.Args)
	for _, name := range main.Env.Keys() {
		value, _ := main.Env.Get(name)
		texts = append(texts, value)
	}
	for _, template := range s.out.Templates {
		texts = append(texts, template.Text)
	}

	all := draft.Settle(strings.Join(texts, "\n"))
	if !s.file.Afford(len(all) / 16) {
		return ""
	}
	return all
}

// translateLabels makes Traefik's labels the tags of a port.
func (s *service) translateLabels() {
	for _, owner := range []*tree.Node{s.block, s.deploy} {
		labels := owner.Get("labels")
		if labels == nil {
			continue
		}

		var tags []string
		var target string
		for _, label := range labels.Children {
			if !strings.HasPrefix(label.Key, "traefik.") {
				continue
			}
			if tags = append(tags, label.Key+"="+labels.Text(label.Key)); strings.HasSuffix(label.Key, ".loadbalancer.server.port") {
				target = label.Value
			}
		}
		s.tag(labels.Line, target, tags)
	}
}

func (s *service) tag(line int, target string, tags []string) {
	leadsThere := func(p *draft.Port) bool { return target == "" || cmp.Or(p.To, p.Static) == target }
	if len(tags) == 0 {
		return
	}

	if !slices.ContainsFunc(s.out.Ports, leadsThere) {
		if target == "" {
			target = s.file.Ask(draft.Expression, s.out.Name+"-port", "the port on which "+s.name()+" listens for Traefik")
			s.out.Note(line, "Traefik's labels are the tags of a port: set %s to the one that the image listens on", draft.Variable(target))
		}
		s.addPort("", target)
	}
	if at := slices.IndexFunc(s.out.Ports, leadsThere); at >= 0 {
		s.out.Ports[at].Tags = append(s.out.Ports[at].Tags, tags...)
	}
}

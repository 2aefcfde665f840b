package nomad

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
)

// mounting is a mount in a driver's config, in any of its spellings.
type mounting struct {
	line                       int
	kind, source, target, size string
	readOnly                   bool
}

func (t *task) mountings() (all []mounting) {
	if !t.contained() {
		return nil
	}

	for _, item := range t.config.Items("volumes") {
		text := item.Value
		if !strings.Contains(text, ":") {
			text = draft.Settle(text)
		}

		fields := append(strings.Split(text, ":"), "", "")
		m := mounting{line: item.Line, kind: "bind", source: fields[0], target: fields[1]}
		if m.readOnly = slices.Contains(strings.Split(fields[2], ","), "ro"); t.config.Text("volume_driver") != "" {
			m.kind = "volume"
		}
		all = append(all, m)
	}

	for _, item := range t.config.Items("tmpfs") {
		target, _, _ := strings.Cut(item.Value, ":")
		all = append(all, mounting{line: item.Line, kind: "tmpfs", target: target})
	}
	for _, block := range append(t.config.All("mount"), t.config.All("mounts")...) {
		all = append(all, mountingOf(block))
	}
	return all
}

func mountingOf(block *tree.Node) mounting {
	return mounting{
		line: block.Line, kind: cmp.Or(block.Fixed("type"), "volume"), source: block.Text("source"), target: block.Text("target"),
		size:     draft.Size(block.Get("tmpfs_options").Text("size")),
		readOnly: block.Flag("readonly") || slices.Contains(block.Texts("options"), "ro"),
	}
}

// clash reports whether two containers need one path for different things, or one port.
func (g *group) clash(a, b *task) bool {
	first, second := a.claims(), b.claims()
	for claim, use := range first {
		if other, both := second[claim]; both && other != use {
			return true
		}
	}

	inner := func(t *task) (numbers []string) {
		for _, p := range g.readPorts() {
			if p.to != "" && t.uses(p) {
				numbers = append(numbers, p.to)
			}
		}
		return numbers
	}
	theirs := inner(b)
	return !g.bridged() && slices.ContainsFunc(inner(a), func(number string) bool { return slices.Contains(theirs, number) })
}

// claims returns what the task mounts at each path, and at which path it mounts each volume.
func (t *task) claims() map[string]string {
	claims := map[string]string{}
	for _, m := range t.mountings() {
		if claims[path.Clean(m.target)] = m.source; draft.IsPlain(m.source) && !path.IsAbs(m.source) {
			claims[path.Clean(m.target)] = t.name()
		}
	}
	for _, m := range t.taskBlock.All("volume_mount") {
		volume, target := "volume "+m.Text("volume"), path.Clean(m.Text("destination"))
		claims[target], claims[volume] = volume, target
	}
	return claims
}

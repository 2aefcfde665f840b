package nomad

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
)

// bind shows a part of the task's own directory, source, at target in its container.
type bind struct {
	line           int
	source, target string
}

// overlaps reports whether it shows any of a file or directory of the task's.
func (b bind) overlaps(own string) bool {
	return b.source == "." || draft.Within(own, b.source) || draft.Within(b.source, own)
}

func (t *task) translateMounts() {
	for _, m := range t.mountings() {
		source, target := t.fill(m.line, m.source), t.static(m.line, m.target)
		switch {
		case target == "":
			t.out.Note(m.line, "the mount of %s is left out, since it names no path in the container: add a mount block", m.source)
		case m.kind == "tmpfs":
			t.out.AddTmpfs(m.line, target, m.size)
		case m.kind == "volume" && !path.IsAbs(draft.Settle(source)):
			t.addVolume(m.line, cmp.Or(source, target), target, "Docker's volume")
		case draft.IsPlain(source) && (!path.IsAbs(source) || strings.HasPrefix(m.source, "${NOMAD_")):
			t.binds = append(t.binds, bind{line: m.line, source: ownPath(source), target: path.Join("/", draft.Show(draft.Settle(target)))})
		default:
			t.out.AddMount(m.line, target, t.withoutLate(m.line, source), m.readOnly)
		}
	}

	for _, block := range t.taskBlock.All("volume_mount") {
		t.mountVolume(block)
	}
	t.mountScratch()
}

// mountScratch gives the task an empty directory for each part of its own that it mounts, and in which it puts no file.
func (t *task) mountScratch() {
	var filled []string
	for _, block := range append(t.taskBlock.All("template"), t.taskBlock.All("artifact")...) {
		filled = append(filled, t.destination(block))
	}

	t.binds = slices.DeleteFunc(t.binds, func(b bind) bool {
		if slices.ContainsFunc(filled, b.overlaps) || b.source == "." {
			return false
		}
		t.addVolume(b.line, b.source, b.target, "the allocation's directory")
		return true
	})
}

func (t *task) mountVolume(block *tree.Node) {
	name, target := block.Fixed("volume"), t.static(block.Line, block.Text("destination"))
	volumes := t.groupBlock.Labelled("volume")
	at := slices.IndexFunc(volumes, func(volume *tree.Node) bool { return volume.Label == name })
	if at < 0 {
		block.Skip()
		t.out.Note(block.Line, "the mount is left out, since the group has no volume %s: add a volume block", name)
		return
	}

	volume := volumes[at]
	source := cmp.Or(volume.Text("source"), volume.Get("config").Text("source"), name)
	readOnly, kind := block.Flag("read_only"), cmp.Or(volume.Fixed("type"), "host")
	readOnly = volume.Flag("read_only") || readOnly

	switch {
	case !t.contained():
		t.addHostVolume(block.Line, name, target)
	case readOnly || strings.HasSuffix(target, ".sock") || strings.HasPrefix(volume.Fixed("access_mode"), "multi-node"):
		t.askSource(block.Line, source, target, readOnly)
	default:
		t.addVolume(volume.Line, name, target, draft.Advice("the "+draft.Name(kind)+" volume"))
	}
}

// addVolume makes a local volume take the place of what was, which is said as in "Docker's volume".
func (t *task) addVolume(line int, name, target string, was draft.Advice) {
	if !t.out.HasRoomForVolume(name) {
		t.askSource(line, name, target, false)
	} else if added := t.out.AddVolume(line, name, target); added != "" {
		t.out.Note(line, "%s is now the local volume %s, which starts empty and is each task's own: "+
			"copy any data into it or, to share a directory of the machine, use a mount", was, added)
	}
}

// askSource mounts a directory of the machine, whose path only Nomad's client knew.
func (t *task) askSource(line int, name, target string, readOnly bool) {
	source := t.file.Ask(draft.Expression, draft.Name(name)+"-path", "where the machines have the files of the volume "+name)
	t.out.AddMount(line, target, source, readOnly)
	t.out.Note(line, "the volume %s is now a mount of the machine's files: set %s to their path", name, draft.Variable(source))
}

func (t *task) addHostVolume(line int, name, target string) {
	if !t.out.HasRoomForVolume(name) {
		t.out.Note(line, "the volume %s is not mounted at %s, since a command sees the host's files: have it use their path", name, target)
		return
	}

	place := late("volume." + t.out.AddVolume(line, name, ""))
	t.moves.add(path.Clean(target), place)
	t.out.Note(line, "the volume %s is now a local one, which starts empty, and lies at %s: copy any data into it, "+
		"and check that nothing still looks in %s", name, place, target)
}

package nomad

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
)

// containerTaskDir is where a container has Twine's directory for the task.
const containerTaskDir = "/twine/task"

// taskDir is where any process has it.
var taskDir = late("task.dir")

// ownDirectories are those that Nomad gives each task. A container has them at its root.
var ownDirectories = []string{"local", "secrets", "alloc"}

// ownPath returns a path in the task's directory as "local/NAME", however it was written.
func ownPath(text string) string {
	return cmp.Or(strings.TrimPrefix(path.Join("/", draft.Show(draft.Settle(text))), "/"), ".")
}

// destination returns where a template or an artifact puts its file, as ownPath does.
func (t *task) destination(block *tree.Node) string {
	line := block.LineOf("destination")
	return ownPath(t.withoutLate(line, t.fill(line, cmp.Or(block.Fixed("destination"), "local"))))
}

// inTaskDir returns the path by which the task's process finds a file in Twine's directory for the task.
func (t *task) inTaskDir(name string) string {
	if t.contained() {
		return path.Join(containerTaskDir, name)
	}
	if strings.Contains(name, "/") || name == "." {
		return name
	}
	return "./" + name
}

// moves has where files and directories now lie. An old path is as ownPath gives it, or else is a whole one.
type moves map[string]string

func (m *moves) add(old, now string) {
	if *m == nil {
		*m = moves{}
	}
	if _, has := (*m)[old]; !has {
		(*m)[old] = now
	}
}

// find returns where a path now lies, by the move of the longest part of it.
func (m moves) find(old string) (now string, moved bool) {
	for end := len(old); end > 0; end = strings.LastIndex(old[:end], "/") {
		if now, moved = m[old[:end]]; moved {
			return now + old[end:], true
		}
	}
	return "", false
}

// pathPattern matches what could be a path, after what ends the word before it.
var pathPattern = regexp.MustCompile(`(^|[\s"'=:,;(<>]|file://)((?:\.\.?/|/)?[\w.+-]+(?:/[\w.+-]*)*)`)

// relocate returns a text with the paths in it as they now are.
func (t *task) relocate(text string) string { return t.relocateFrom(taskDir, text) }

// relocateFrom starts from base a path on the host that must not depend on the working directory.
func (t *task) relocateFrom(base, text string) string {
	return pathPattern.ReplaceAllStringFunc(text, func(match string) string {
		parts := pathPattern.FindStringSubmatch(match)
		before, old := parts[1], parts[2]
		if !path.IsAbs(old) && !strings.Contains(old, "/") {
			return match
		}
		if now, moved := t.moves.find(old); moved && path.IsAbs(old) {
			return before + now
		}

		own := strings.TrimLeft(old, "./")
		now, moved := t.moves.find(own)
		if !moved || !slices.Contains(ownDirectories, strings.Split(own, "/")[0]) || t.contained() && now == "/"+own {
			return match
		}
		if strings.HasPrefix(own, "alloc/") {
			t.out.Note(t.line(), "alloc/ is now the task's directory, which has no data/, logs/ or tmp/ in it: make those that are needed")
		}
		if base == "" && !t.contained() && path.IsAbs(old) {
			t.out.Note(t.line(), "a template now names the task's files by relative paths, since it is rendered before the directory is known: "+
				"check that the program starts from its working directory, or pass it ${task.dir} in an argument")
		}
		if base != "" && !t.contained() && (path.IsAbs(old) || t.config.Has("work_dir")) {
			now = strings.TrimSuffix(base+"/"+strings.TrimPrefix(now, "./"), "/.")
		}
		return before + now
	})
}

// findProgram looks for a bare name among the task's own files, as Nomad does.
func (t *task) findProgram(name string) string {
	if strings.Contains(name, "/") || t.contained() {
		return name
	}
	return cmp.Or(t.moves["local/"+name], t.moves[name], name)
}

// file is a template, with the paths of the Twine templates that it becomes.
type file struct {
	block *tree.Node
	own   string
	paths []string
}

// planFiles settles where each of the task's templates lies. It adds them to the job, with no text yet.
func (t *task) planFiles() (files []*file) {
	for _, block := range t.taskBlock.All("template") {
		f := &file{block: block, own: t.destination(block)}
		for _, b := range t.binds {
			if (b.source == "." || draft.Within(f.own, b.source)) && t.file.Afford(nodeBytes*len(t.out.Templates)) {
				t.place(f, path.Join(b.target, strings.TrimPrefix("/"+f.own, "/"+b.source)))
				t.noteOverlay(b, f)
			}
		}

		if home := t.home(f.own); len(f.paths) == 0 || t.refersTo(f.own) {
			t.moves.add(f.own, t.reach(t.place(f, home)))
		}
		files = append(files, f)
	}
	return files
}

func (t *task) noteOverlay(b bind, f *file) {
	if f.own != b.source {
		t.out.Note(b.line, "the templates now lie among the image's own files in %s, and hide none: check that those do no harm", b.target)
	}
}

// refersTo reports whether the task names one of its files, or their directory, by other than a mount.
func (t *task) refersTo(own string) bool {
	top, rest, _ := strings.Cut(own, "/")
	return t.taskBlock.Mentions("/"+top+"/"+rest) || t.taskBlock.Mentions("_DIR}/"+rest) && len(t.binds) == 0
}

// home returns the path of the Twine template that lies where Nomad's did.
func (t *task) home(own string) string {
	top, rest, _ := strings.Cut(own, "/")
	switch {
	case top == "alloc" && rest != "":
		return rest
	case t.contained() && slices.Contains(ownDirectories, top):
		return "/" + own
	}
	return own
}

// reach returns the path by which the process finds a Twine template.
func (t *task) reach(template string) string {
	if path.IsAbs(template) {
		return template
	}
	return t.inTaskDir(template)
}

// place adds a template at wanted if nothing is in the way, and returns its path.
func (t *task) place(f *file, wanted string) string {
	at := wanted
	if obstacle := t.out.Obstacle(wanted); obstacle != "" || wanted == "." || wanted == "/" {
		at = draft.Name(t.name()) + "/" + path.Base(path.Join("file", f.own))
		at = draft.Unique(at, "-", func(at string) bool { return t.out.Obstacle(at) == at })
		t.out.Note(f.block.Line,
			"the file %s now lies at %s, since %s is in the way: check that the program looks there, or copy it in an init step",
			wanted, t.reach(at), obstacle)
	}

	f.paths = append(f.paths, at)
	t.out.Templates = append(t.out.Templates, draft.Template{Path: at})
	return at
}

// planDirectories settles what becomes of each of Nomad's directories. One that holds no template is the task's directory.
func (t *task) planDirectories(files []*file) {
	for _, name := range ownDirectories {
		holds := slices.ContainsFunc(files, func(f *file) bool {
			return name != "alloc" && draft.Within(f.own, name) && slices.Contains(f.paths, t.home(f.own))
		})

		switch {
		case t.contained() && (holds || t.out.Obstacle("/"+name) != ""):
			t.moves.add(name, "/"+name)
		case holds:
			t.moves.add(name, name)
		default:
			t.moves.add(name, t.inTaskDir("."))
		}
	}
}

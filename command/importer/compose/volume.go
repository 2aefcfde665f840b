package compose

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

// maxCopiedBytes bounds a file of the project's that is copied into a job.
const maxCopiedBytes = 32 * structs.KiB

// readRegular refuses a pipe or a terminal, which would be waited on for ever.
func readRegular(path string, limit structs.Bytes) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", invalid("%s is not a regular file", path)
	}
	return jobspec.ReadText(path, limit)
}

func (s *service) translateVolumes() {
	for _, item := range s.block.Items("tmpfs") {
		target, options, _ := strings.Cut(item.Value, ":")
		_, size, _ := strings.Cut(options, "size=")
		size, _, _ = strings.Cut(size, ",")
		if s.out.AddTmpfs(item.Line, target, draft.Size(size)); options != "" && options != "size="+size {
			s.out.Note(item.Line, "the options of %s, but for its size, are left out: set its owner and mode in the entrypoint", target)
		}
	}

	// A file can be a template only where no directory is mounted, so the directories come first.
	var files []*tree.Node
	for _, block := range s.block.All("volumes") {
		switch kind := block.Fixed("type"); {
		case kind == "tmpfs":
			s.out.AddTmpfs(block.Line, block.Text("target"), draft.Size(block.Get("tmpfs").Text("size")))
		case kind == "volume":
			s.addVolume(block)
		case kind != "bind":
			block.Skip()
			s.out.Note(block.Line, "a mount of the type %s is left out: put its files into the image, or use a mount block", kind)
		case s.copyable(block.Text("source")) != "":
			files = append(files, block)
		default:
			s.addBind(block)
		}
	}

	for _, block := range files {
		if block.Drop("read_only"); s.addFile(block.Fixed("target"), s.copyable(block.Text("source"))) {
			s.out.Note(block.Line, "%s is copied into a template, which is read-only: change it here from now on", block.Text("source"))
		} else {
			s.addBind(block)
		}
	}
}

func (s *service) addVolume(block *tree.Node) {
	target := block.Text("target")
	name := cmp.Or(block.Text("source"), path.Base(target))
	s.root.Get("volumes").Get(name).Drop("name")

	if !s.out.HasRoomForVolume(name) {
		source := s.file.Ask(draft.Expression, name+"-path", "where the machines have the files of the volume "+name)
		s.out.AddMount(block.Line, target, source, block.Flag("read_only"))
		s.out.Note(block.Line, "the volume %s is now a mount of the machine's files: set %s to their path", name, draft.Variable(source))
		return
	}

	if !block.Has("source") {
		name = target
	} else if first := cmp.Or(s.volumeUsers[name], s); first != s {
		s.out.Note(block.Line, "the volume %s is not shared with %s, since each task has its own: "+
			"mount one directory of the machine in both, or make one a sidecar of the other", name, first.out.Name)
	} else {
		s.volumeUsers[name] = s
	}
	if added := s.out.AddVolume(block.Line, name, target); added != "" {
		s.out.Note(block.Line, "the volume %s starts empty, without the image's files at %s: copy any data into it", added, target)
	}
}

func isRelative(source string) bool {
	return source != "" && !path.IsAbs(source) && source[0] != '~' && !draft.StartsWithReference(source)
}

// copyable returns the text of a source that is a small file of the project's, and no program. Otherwise it returns "".
func (s *service) copyable(source string) string {
	if info, err := os.Stat(s.localPath(source)); !isRelative(source) || err != nil || info.Mode()&0o111 != 0 {
		return ""
	}

	text, _ := readRegular(s.localPath(source), maxCopiedBytes)
	if strings.Contains(text, "PRIVATE KEY-----") || !s.file.Afford(len(text)) {
		return ""
	}
	return text
}

func (s *service) addBind(block *tree.Node) {
	source := block.Text("source")
	if isRelative(source) {
		s.out.Note(block.Line, "%s must be on each machine that may run the job: copy it there, or put it into the image", source)
		source = s.inProject(source)
	} else if rest, inHome := strings.CutPrefix(source, "~"); inHome {
		source = s.file.Ask(draft.Expression, "home", "the directory on the machines that ~ stands for") + rest
	}
	s.out.AddMount(block.Line, block.Text("target"), source, block.Flag("read_only"))
}

// inProject returns a path in the project as the machines have it.
func (p *project) inProject(relative string) string {
	directory, _ := filepath.Abs(p.directory) // The project has been loaded from it.
	directory, relative = filepath.ToSlash(directory), path.Clean(relative)
	if strings.HasPrefix(relative, "..") {
		return path.Join(directory, relative)
	}

	if p.directoryText == "" {
		variable := p.file.Declare("project_dir").Set("description", `"where the machines have the project's files"`)
		p.directoryText = draft.Refer(draft.Expression, "var."+variable.Set("default", draft.Quote(directory)).Label)
	}
	return path.Join(p.directoryText, relative)
}

// addFile reports whether the text can lie at target.
func (s *service) addFile(target, text string) bool {
	target = path.Join("/", draft.Show(target))
	if s.out.Obstacle(target) != "" {
		return false
	}
	s.out.Templates = append(s.out.Templates, draft.Template{Path: target, Text: draft.Verbatim(text)})
	return true
}

func (s *service) translateFiles() {
	for _, use := range s.block.All("configs") {
		name := use.Text("source")
		config, target := s.root.Get("configs").Get(name), cmp.Or(use.Fixed("target"), name)
		text := config.Text("content")
		if file := config.Text("file"); file != "" {
			text, _ = readRegular(s.localPath(file), structs.MaxJobBytes)
		}

		if config.Skip(); text == "" || !s.file.Afford(len(text)) {
			text = s.file.Ask(draft.Expression, name+"-text", "the text of the config "+name)
			s.out.Note(use.Line, "the text of the config %s is not at hand: set %s", name, draft.Variable(text))
		}
		if !s.addFile(target, text) {
			s.out.Note(use.Line, "the config %s is left out, since %s is within a mount: give it another path, as a template", name, target)
		}
	}

	for _, use := range s.block.All("secrets") {
		name := use.Text("source")
		secret, target := s.root.Get("secrets").Get(name), cmp.Or(use.Fixed("target"), name)
		if !path.IsAbs(target) {
			target = path.Join("/run/secrets", target)
		}

		s.out.SecretFiles.Set(target, draft.Name(name))
		s.out.Note(use.Line, "the secret needs its value: twine secret put %s < %s", draft.Name(name), cmp.Or(secret.Text("file"), "FILE"))
		secret.Skip()
	}
}

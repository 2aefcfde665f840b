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

var (
	archivePattern = regexp.MustCompile(`\.(zip|tar|tgz|tar\.gz|tzst|tar\.zst)$`)
	// packedPattern matches what Nomad unpacks and Twine does not.
	packedPattern = regexp.MustCompile(`\.(gz|bz2|xz|zst|tbz2|txz)$`)
	// getterOption matches a part of a URL's query that is meant for Nomad, and not for the server.
	getterOption  = regexp.MustCompile(`([?&])(checksum|archive)=([^&]*)&?`)
	webPattern    = regexp.MustCompile(`^https?://`)
	sha256Pattern = regexp.MustCompile(`^(sha256:)?[0-9a-fA-F]{64}$`)
	notInFileName = regexp.MustCompile(`[^\w.+-]+|^\W`)
)

// download is an artifact.
type download struct {
	line          int
	url, checksum string
	// own is the file that it made in Nomad, or the directory that it was unpacked into.
	own, base string
	unpack    bool
}

func (t *task) translateArtifacts(files []*file) {
	for _, block := range t.taskBlock.All("artifact") {
		d := t.readDownload(block)
		artifact := t.out.AddArtifact(t.nameDownload(d, files))
		artifact.Set("url", draft.Quote(d.url)).Set("checksum", draft.Quote(t.checksum(d, artifact.Label))).Set("unpack", draft.True(d.unpack))
		t.noteDownload(d, t.inTaskDir(artifact.Label))
	}
	t.planDirectories(files)
}

func (t *task) readDownload(block *tree.Node) download {
	options := block.Get("options")
	d := download{line: block.Line, url: t.static(block.Line, block.Text("source")), checksum: t.static(block.Line, options.Text("checksum"))}

	archive := options.Fixed("archive")
	for getterOption.MatchString(d.url) {
		match := getterOption.FindStringSubmatch(d.url)
		if d.url = strings.TrimRight(strings.Replace(d.url, match[0], match[1], 1), "?&"); match[2] == "archive" {
			archive = match[3]
		} else {
			d.checksum = match[3]
		}
	}

	address, _, _ := strings.Cut(draft.Show(draft.Settle(d.url)), "?")
	d.own, d.base = t.destination(block), path.Base(address)
	d.unpack = archive != "false" && (archive != "" || archivePattern.MatchString(d.base))
	if !d.unpack && archive != "false" && packedPattern.MatchString(d.base) {
		t.out.Note(d.line, "%s is not unpacked, as only zip, tar, tar.gz and tar.zst are: unpack it in an init step", d.base)
	}

	if url := draft.Settle(d.url); !webPattern.MatchString(url) && !draft.StartsWithReference(url) {
		d.unpack = d.unpack || strings.HasPrefix(url, "git") || strings.HasPrefix(url, "hg")
		d.url = t.file.Ask(draft.Expression, d.base+"-url", "an https:// URL that gives "+d.base)
		t.out.Note(d.line, "an artifact comes only by HTTP: set %s to a URL of the file, or of an archive", draft.Variable(d.url))
	}
	if block.Fixed("mode") != "file" && !d.unpack {
		d.own = path.Join(d.own, d.base)
	}
	return d
}

// nameDownload keeps the name that the artifact had, unless templates need that.
func (t *task) nameDownload(d download, files []*file) string {
	name := path.Base(d.own)
	if d.own == "." || slices.ContainsFunc(files, func(f *file) bool { return draft.Within(f.own, d.own) }) {
		name = archivePattern.ReplaceAllString(d.base, "")
	}

	name = notInFileName.ReplaceAllString(name, "_")
	return cmp.Or(name[:min(len(name), 100)], "artifact")
}

func (t *task) checksum(d download, name string) string {
	switch settled := draft.Settle(d.checksum); {
	case !draft.IsPlain(d.checksum) && (strings.HasPrefix(settled, "sha256:") || draft.StartsWithReference(settled)):
		return d.checksum
	case sha256Pattern.MatchString(settled):
		return "sha256:" + strings.ToLower(strings.TrimPrefix(settled, "sha256:"))
	}

	advice := draft.Advice("import again with -fetch-checksums, or ")
	if url := draft.Settle(d.url); !draft.IsPlain(url) {
		advice = ""
	} else if t.fetch != nil {
		fetched, err := t.fetch(url, draft.Settle(d.checksum))
		if err == nil {
			t.noteFetched(d, name)
			return fetched
		}
		advice = draft.Advice(err.Error() + "; try again, or ")
	}

	asked := t.file.Ask(draft.Expression, d.base+"-sha256", "what sha256sum prints for "+strings.Split(d.url, "?")[0])
	t.out.Note(d.line, "the artifact %s needs a SHA-256 checksum: %sset %s", name, advice, draft.Variable(asked))
	return "sha256:" + asked
}

func (t *task) noteFetched(d download, name string) {
	const start = "the checksum of %s is that of what its URL gave just now"
	if strings.HasPrefix(draft.Settle(d.url), "http://") {
		t.out.Note(d.line, start+", by plain HTTP: compare it with the publisher's", name)
	} else {
		t.out.Note(d.line, start+": change it whenever the file or the URL changes", name)
	}
}

// noteDownload records that the artifact lies at now, and says so where the job's own paths cannot follow it.
func (t *task) noteDownload(d download, now string) {
	if _, taken := t.moves[d.own]; taken || d.own == "." {
		t.out.Note(d.line, "the artifact is unpacked into %s, and not into %s: mend the paths that lead into it", now, d.own)
		return
	}

	t.moves.add(d.own, now)
	for _, b := range t.binds {
		if b.overlaps(d.own) {
			t.out.Note(b.line, "the artifact lies at %s, and cannot be mounted in %s: have the program look there, or put it into the image",
				now, b.target)
		}
	}
}

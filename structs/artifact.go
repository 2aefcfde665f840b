package structs

import (
	"fmt"
	"net/url"
	"slices"
)

// MaxArtifacts bounds the artifacts of a task.
const MaxArtifacts = 16

const maxArtifactURLBytes = 4096

var artifactNamePattern = lazily(`^\w[\w.+-]{0,127}$`)

// Artifact is a download that lies in the task's directory, under Name, before any process starts.
type Artifact struct {
	Name string `json:"name"`
	// URL is where it is downloaded from.
	URL string `json:"url"`
	// Checksum is "sha256:" and the download's hash in hexadecimal.
	Checksum string `json:"checksum"`
	// Unpack makes Name a directory with the content of a zip or tar archive, which may be compressed by gzip or zstd.
	Unpack bool `json:"unpack,omitempty"`
}

func (s *TaskSpec) validateArtifacts(p *problems) {
	if !p.fits("artifacts", len(s.Artifacts), MaxArtifacts, "entries") {
		return
	}

	for i, artifact := range s.Artifacts {
		field := fmt.Sprintf("artifacts[%d].", i)
		if !artifactNamePattern.MatchString(artifact.Name) {
			p.invalid(field+"name", `is %s, not a plain file name such as "server" or "model.bin"`, quote(artifact.Name))
		} else if slices.ContainsFunc(s.Artifacts[:i], func(earlier Artifact) bool { return earlier.Name == artifact.Name }) {
			p.invalid(field+"name", "is %s, as is that of another artifact", quote(artifact.Name))
		}

		// A URL may hold a secret, so no message repeats it.
		parsed, err := url.Parse(artifact.URL)
		if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
			p.invalid(field+"url", "must be a URL that starts with https:// or http://")
		}
		p.fits(field+"url", len(artifact.URL), maxArtifactURLBytes, "bytes")

		if !IsDigest(artifact.Checksum) {
			p.invalid(field+"checksum", `must be "sha256:" and the 64 digits that sha256sum prints`)
		}
	}
}

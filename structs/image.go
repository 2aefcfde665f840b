package structs

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// The prefixes of an image that is a file on each machine, and not in a registry.
const (
	ImageLayoutPrefix  = "oci:"
	imageArchivePrefix = "docker-archive:"
)

// maxImageBytes bounds the name of an image.
const maxImageBytes = 512

const (
	imageHost   = `(?:[A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\])(?::[0-9]{1,5})?`
	imagePart   = `[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*`
	imageDigest = `sha256:[0-9a-f]{64}`
	imageEnd    = `(?::\w[\w.-]{0,127})?(?:@` + imageDigest + `)?$`
)

var (
	imagePattern  = regexp.MustCompile(`^(?:` + imageHost + `/)?` + imagePart + `(?:/` + imagePart + `)*` + imageEnd)
	digestPattern = regexp.MustCompile(`^` + imageDigest + `$`)
)

// IsDigest reports whether the text is "sha256:" and 64 hexadecimal digits.
func IsDigest(text string) bool { return digestPattern.MatchString(text) }

// IsLocalImage reports whether an image is read from the machine's own files.
func IsLocalImage(image string) bool {
	return strings.HasPrefix(image, ImageLayoutPrefix+"/") || strings.HasPrefix(image, imageArchivePrefix+"/")
}

// PinnedImage is an image as a job names it, with the content that the name stood for.
type PinnedImage struct {
	Name string `json:"name"`
	// Digest is empty until the name has been looked up.
	Digest string `json:"digest,omitempty"`
}

// Images lists the different images of the task's processes, that of the main one first.
func (s *TaskSpec) Images() []PinnedImage {
	if s.Image == "" {
		return nil
	}

	images := []PinnedImage{s.pinned(s.Image)}
	for _, process := range slices.Concat(s.Init, s.Sidecars) {
		if image := s.pinned(process.Image); process.Image != "" && !slices.Contains(images, image) {
			images = append(images, image)
		}
	}
	return images
}

func (s *TaskSpec) pinned(name string) PinnedImage {
	if _, digest, _ := strings.Cut(name, "@"); IsDigest(digest) && !IsLocalImage(name) {
		return PinnedImage{Name: name, Digest: digest}
	}
	return PinnedImage{Name: name, Digest: s.ImageDigests[name]}
}

// Unpinned lists the images that have no digest yet.
func (s *TaskSpec) Unpinned() (names []string) {
	for _, image := range s.Images() {
		if image.Digest == "" {
			names = append(names, image.Name)
		}
	}
	return names
}

// Pin gives a digest to each unpinned image that has one in digests. It writes to no map that the spec had.
func (s *TaskSpec) Pin(digests map[string]string) {
	pinned := map[string]string{}
	for name, digest := range s.ImageDigests {
		pinned[name] = digest
	}
	for _, name := range s.Unpinned() {
		if IsDigest(digests[name]) {
			pinned[name] = digests[name]
			s.ImageDigests = pinned
		}
	}
}

func (p *problems) checkImage(field, image string) {
	_, file, _ := strings.Cut(image, ":")
	local := strings.HasPrefix(image, ImageLayoutPrefix) || strings.HasPrefix(image, imageArchivePrefix)

	switch {
	case !p.fits(field, len(image), maxImageBytes, "bytes"):
	case IsLocalImage(image) && isPlainPath(file), !local && imagePattern.MatchString(image) && !strings.HasSuffix(image, ".tar"):
	case local || path.IsAbs(image) || strings.HasPrefix(image, ".") || strings.HasSuffix(image, ".tar"):
		p.invalid(field, `is %s; a file on the machines is named by its whole path, as "oci:/srv/web" or "docker-archive:/srv/web.tar"`,
			quote(image))
	case strings.Contains(image, "://"):
		p.invalid(field, `is %s; leave out the scheme, as in "registry.example.com/team/web:1.4"`, quote(image))
	case imagePattern.MatchString(strings.ToLower(image)):
		p.invalid(field, "is %s, and only the host and the tag may have capitals", quote(image))
	default:
		p.invalid(field, `is %s, not the name of an image, such as "nginx:1.27" or "registry.example.com/team/web:1.4"`, quote(image))
	}
}

func (s *TaskSpec) validateDigests(p *problems) {
	unpinned := TaskSpec{Image: s.Image, Init: s.Init, Sidecars: s.Sidecars}
	known := 0
	for _, name := range unpinned.Unpinned() {
		if IsDigest(s.ImageDigests[name]) {
			known++
		}
	}
	if known != len(s.ImageDigests) {
		p.invalid("image_digests", `may only give the job's own tags a digest such as "sha256:" and 64 hexadecimal digits`)
	}
}

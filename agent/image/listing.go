package image

import (
	"archive/tar"
	"maps"
	"path"
	"slices"
	"strings"
)

// The names by which a layer hides one entry of those below it, or all in a directory.
const (
	whiteoutPrefix = ".wh."
	opaqueName     = ".wh..wh..opq"
)

// listing is the names in one archive, each as a path from its root.
type listing struct {
	// dirs says of each directory whether it has an entry of its own.
	dirs  map[string]bool
	files map[string]bool
	// hidden are the names that have a whiteout.
	hidden map[string]bool
}

func newListing() *listing {
	return &listing{dirs: map[string]bool{}, files: map[string]bool{}, hidden: map[string]bool{}}
}

// add returns how many directories above an entry are new, and so have to be made for it.
func (l *listing) add(header *tar.Header) (made int64) {
	name := path.Clean("/" + header.Name)
	if header.Typeflag == tar.TypeDir {
		l.dirs[name] = true
	} else {
		l.files[name] = true
	}

	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if _, known := l.dirs[dir]; known {
			break
		}
		l.dirs[dir], made = false, made+1
	}
	return made
}

func (l *listing) implied() (names []string) {
	for name, listed := range l.dirs {
		if !listed {
			names = append(names, name[1:])
		}
	}
	return names
}

// holdWhiteout reports whether an entry is the whiteout of one name, which must wait for the end of the layer.
func (l *listing) holdWhiteout(header *tar.Header) bool {
	dir, base := path.Split(path.Clean("/" + header.Name))
	name, hides := strings.CutPrefix(base, whiteoutPrefix)
	if hides = hides && base != opaqueName; hides {
		l.hidden[dir+name] = true
	}
	return hides
}

// whiteouts returns the entries that hide those names. A whiteout is only for the layers below, so its own may have the name again.
func (l *listing) whiteouts() (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(l.hidden)) {
		dir, base := path.Split(name)
		if _, isDir := l.dirs[name]; isDir && !l.files[name] {
			entries = append(entries, path.Join(name, opaqueName))
		} else if !l.files[name] {
			entries = append(entries, dir+whiteoutPrefix+base)
		}
	}
	return entries
}

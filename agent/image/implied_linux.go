package image

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A layer need not list the directories above its files. Overlayfs shows a directory as the highest layer has it, so one
// that is only implied would hide the owner and mode that a lower layer gave it. A layer is shared by images with other
// layers below it, so it is left as it is, and each such image gets one more layer of just those directories.

const (
	// impliedMark is on each implied directory, and on the root of a layer that has any.
	impliedMark = "trusted.twine.implied"
	opaqueMark  = "trusted.overlay.opaque"
)

func hasMark(file, mark string) bool {
	_, err := unix.Lgetxattr(file, mark, nil)
	return err == nil
}

// lowestShown returns the highest layer that hides all below it, or the first. Overlayfs heeds no such mark on a layer's root.
func lowestShown(layers []string) int {
	for i, layer := range slices.Backward(layers) {
		if hasMark(layer, opaqueMark) {
			return i
		}
	}
	return 0
}

func markImplied(layer string, names []string) error {
	for _, name := range names {
		if dir, _ := dirIn(layer, name); dir != "" {
			if err := errors.Join(unix.Lsetxattr(layer, impliedMark, nil, 0), unix.Lsetxattr(dir, impliedMark, nil, 0)); err != nil {
				return err
			}
		}
	}
	return nil
}

// dirIn returns the path of a layer's directory, or "", and whether the layer hides that name in those below. It follows no link.
func dirIn(layer, name string) (dir string, hides bool) {
	dir = layer
	for part := range strings.SplitSeq(name, "/") {
		hides = hides || dir != layer && hasMark(dir, opaqueMark)
		dir = filepath.Join(dir, part)
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			return "", hides || err == nil
		}
	}
	return dir, hides
}

// givenDir returns the directory from which a name has its owner and mode, and the one that overlayfs shows. Either may be "".
func givenDir(layers []string, name string) (given, shown string) {
	for _, layer := range slices.Backward(layers) {
		dir, hides := dirIn(layer, name)
		if shown == "" {
			shown = dir
		}
		if dir != "" && !hasMark(dir, impliedMark) {
			return dir, shown
		}
		if hides {
			break
		}
	}
	return shown, shown
}

// hiddenDirs returns the source of each directory that an implied one hides, and of those above it, by name.
func hiddenDirs(layers []string) (sources map[string]string, err error) {
	sources = map[string]string{}
	for _, layer := range layers[1:] {
		if !hasMark(layer, impliedMark) {
			continue
		}

		err = errors.Join(err, filepath.WalkDir(layer, func(dir string, entry fs.DirEntry, err error) error {
			if err != nil || dir == layer || !entry.IsDir() || !hasMark(dir, impliedMark) {
				return err
			}
			name := dir[len(layer)+1:]
			if given, shown := givenDir(layers, name); given != shown {
				for ; name != "." && sources[name] == ""; name = path.Dir(name) {
					sources[name], _ = givenDir(layers, name)
				}
			}
			return nil
		}))
	}
	return sources, err
}

// copyDirs makes empty directories that are like their sources.
func copyDirs(layer string, sources map[string]string) error {
	names := slices.Sorted(maps.Keys(sources))
	for _, name := range names {
		if err := os.Mkdir(filepath.Join(layer, name), 0o700); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := copyAttributes(filepath.Join(layer, name), sources[name]); err != nil {
			return err
		}
	}
	return nil
}

func copyAttributes(dir, source string) error {
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	owner, _ := info.Sys().(*syscall.Stat_t)

	const maxAttributeBytes = 64 << 10
	buffer := make([]byte, maxAttributeBytes)
	size, _ := unix.Llistxattr(source, buffer)
	for key := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if size, err := unix.Lgetxattr(source, key, buffer); err == nil && !strings.HasPrefix(key, "trusted.") {
			_ = unix.Lsetxattr(dir, key, buffer[:size], 0) // As in unpacking, one that is refused is left out.
		}
	}

	return errors.Join(
		os.Lchown(dir, int(owner.Uid), int(owner.Gid)), os.Chmod(dir, info.Mode()), os.Chtimes(dir, info.ModTime(), info.ModTime()))
}

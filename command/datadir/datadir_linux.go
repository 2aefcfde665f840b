package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/twine/twine/api/peer"
)

// The parts of a data dir.
const (
	serverPart = "server"
	agentPart  = "agent"
	markerFile = "twine.json"
	lockFile   = "twine.lock"
)

// Mode is that of a new data dir. It lets tasks of other users pass through
// to their own directories, and list nothing.
const Mode = 0o711

// Dir is a data dir that this process holds.
type Dir struct {
	// Path is absolute.
	Path string

	lock   *os.File
	marker marker
}

// Default returns the data dir of an operator who names none.
func Default() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/lib/twine", nil
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "twine"), nil
	}

	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no default data dir (%w); name one with -data-dir", err)
	}
	return filepath.Join(home, ".local", "state", "twine"), nil
}

// Open takes the data dir at path for a member of the given kind, and makes it
// if need be. A new one may already hold the files named in guests. A directory
// that is foreign or too new is left untouched.
func Open(path string, kind Kind, guests ...string) (*Dir, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("find data dir %s: %w", path, err)
	}

	dir := &Dir{Path: absolute}
	if err := dir.open(kind, guests); err != nil {
		if dir.lock != nil {
			err = errors.Join(err, dir.Close())
		}
		return nil, dir.Explain(err)
	}
	return dir, nil
}

func (d *Dir) open(kind Kind, guests []string) error {
	if err := d.create(); err != nil {
		return d.cannotUse(err)
	}
	if err := d.readMarker(guests); err != nil {
		return err
	}
	if err := d.takeLock(); err != nil {
		return err
	}

	// The last holder may have written since the first reading.
	if err := d.readMarker(guests); err != nil {
		return err
	}
	return d.claim(kind)
}

// create leaves the mode of a directory that exists as its operator set it.
func (d *Dir) create() error {
	_, statErr := os.Stat(d.Path)
	if err := os.MkdirAll(d.Path, Mode); err != nil || statErr == nil {
		return err
	}
	return os.Chmod(d.Path, Mode) // The umask has no say.
}

// Close gives the data dir up.
func (d *Dir) Close() error { return d.lock.Close() }

// AgentPath is the agent's own directory.
func (d *Dir) AgentPath() string { return filepath.Join(d.Path, agentPart) }

// HasAgent reports whether an agent has state here.
func (d *Dir) HasAgent() bool { return hasState(d.AgentPath()) }

// IsNew reports whether neither a server nor an agent has state here.
func (d *Dir) IsNew() bool { return !d.HasAgent() && !hasState(filepath.Join(d.Path, serverPart)) }

// hasState counts whatever is in a part, damaged or not, unless its member never got an identity.
func hasState(part string) bool {
	if _, err := os.Stat(filepath.Join(part, peer.CredentialsFile)); err == nil {
		credentials, err := peer.OpenCredentials(part)
		return err != nil || credentials.Enrolled()
	}

	entries, err := os.ReadDir(part)
	return len(entries) > 0 || (err != nil && !errors.Is(err, fs.ErrNotExist))
}

// refuseForeign checks a directory that has no marker.
func (d *Dir) refuseForeign(guests []string) error {
	entries, err := os.ReadDir(d.Path)
	if err != nil {
		return d.cannotUse(err)
	}

	for _, entry := range entries {
		if !d.mayPrecede(entry, guests) {
			return fmt.Errorf("%s holds %q and is not a Twine data dir; give -data-dir an empty or new directory",
				d.Path, entry.Name())
		}
	}
	return nil
}

// mayPrecede reports whether entry may be in a data dir before Twine is: it is
// the file system's, an operator's for this member, or from a start that was cut short.
func (d *Dir) mayPrecede(entry fs.DirEntry, guests []string) bool {
	name := entry.Name()
	isGuest := func(guest string) bool {
		absolute, err := filepath.Abs(guest)
		return err == nil && absolute == filepath.Join(d.Path, name)
	}

	switch {
	case entry.IsDir():
		return name == "lost+found"
	case name == lockFile || strings.Contains(name, markerFile):
		return true
	}
	return slices.Contains([]string{".token", ".hcl", ".log"}, filepath.Ext(name)) ||
		slices.ContainsFunc(guests, isGuest)
}

// refusal is a plain sentence that keeps its cause.
type refusal struct {
	sentence string
	cause    error
}

func (r refusal) Error() string { return r.sentence }
func (r refusal) Unwrap() error { return r.cause }

// Explain puts an error that comes from a full disk into one sentence. It returns any other as it is.
func (d *Dir) Explain(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return refusal{"the disk that holds data dir " + d.Path + " is full; free some space and start again", err}
	}
	return err
}

func (d *Dir) cannotUse(err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot use %s as the data dir: %w; name another with -data-dir", d.Path, err)
}

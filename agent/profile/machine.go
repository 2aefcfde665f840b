package profile

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/structs"
)

// Options are the operator's.
type Options struct {
	// Root is the tree in which settings are read and written. Empty means "/". Under any
	// other, nothing is done that would reach past it: no reboot, no module, no ioctl.
	Root string
	// ScratchDevice is the only device that is ever formatted.
	ScratchDevice string
	// Hook is the program that applies os_image and hook.
	Hook string
}

// Config is what a Switcher needs.
type Config struct {
	Options

	// Dir holds the Switcher's file, and the mount of the scratch device.
	Dir string
	// Ephemeral is for -dev: it changes nothing under "/".
	Ephemeral bool
	// MayErase says why the machine must not be installed anew. It may be nil.
	MayErase func() error

	// Address is the machine's own, on its primary interface.
	Address  netip.Addr
	Capacity structs.Resources
	// Kernel and BootID count unless Root has its own.
	Kernel, BootID string
	// CgroupTree is the name of the cgroup that holds those of the tasks.
	CgroupTree string
	Logger     hclog.Logger
}

// machine is what the kinds share.
type machine struct {
	Config

	// keepData says that the owner has not changed, so what it has on the scratch device should stay.
	keepData bool
	// original returns what a key held before any profile, if one has changed it.
	original func(kind, key string) (string, bool)
}

var errOwnRoot = errors.New("the agent has a -host-root, and this would reach past it")

func newMachine(config Config) (*machine, error) {
	if config.Root == "" {
		config.Root = "/"
	}

	root, err := filepath.Abs(config.Root)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, fmt.Errorf("find the host root: %w", err)
	}
	config.Root = root

	if config.Dir, err = filepath.Abs(config.Dir); err != nil {
		return nil, err
	}
	return &machine{Config: config}, nil
}

// isReal reports whether the tree is the running kernel's.
func (m *machine) isReal() bool { return m.Root == "/" }

// refusal says why the agent may change nothing, or returns "".
func (m *machine) refusal() string {
	switch {
	case !m.isReal():
		return ""
	case m.Ephemeral:
		return "the agent runs in -dev, with no -host-root"
	case os.Geteuid() != 0:
		return "the agent is not root"
	}
	return ""
}

func (m *machine) release() string { return m.readOr("proc/sys/kernel/osrelease", m.Kernel) }

func (m *machine) bootID() string { return m.readOr("proc/sys/kernel/random/boot_id", m.BootID) }

func (m *machine) path(name string) string { return filepath.Join(m.Root, name) }

func (m *machine) has(name string) bool {
	_, err := os.Stat(m.path(name))
	return err == nil
}

// glob returns the names that match, relative to the root, in order.
func (m *machine) glob(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(m.Root), pattern) // Only a malformed pattern is an error.
	return names
}

// readFile returns a file's words, with one space between them.
func (m *machine) readFile(name string) (string, error) {
	content, err := os.ReadFile(m.path(name))
	return strings.Join(strings.Fields(string(content)), " "), withoutPath(err)
}

func (m *machine) readOr(name, fallback string) string {
	if text, err := m.readFile(name); err == nil && text != "" {
		return text
	}
	return fallback
}

// writeFile never creates a file, as the kernel would not.
func (m *machine) writeFile(name, value string) error {
	file, err := os.OpenFile(m.path(name), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return withoutPath(err)
	}
	_, err = file.WriteString(value + "\n")
	return withoutPath(errors.Join(err, file.Close()))
}

// writable says why a file cannot be set. If it is not there, the reason is missing.
func (m *machine) writable(name, missing string) error {
	file, err := os.OpenFile(m.path(name), os.O_WRONLY, 0)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New(missing)
	case err != nil:
		return fmt.Errorf("%s: %w", name, withoutPath(err))
	}
	return file.Close()
}

// withoutPath keeps a cause the same on machines whose roots differ.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

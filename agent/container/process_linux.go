package container

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/moby/sys/user"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

// maxAccountBytes bounds what is read of an image's /etc/passwd and /etc/group.
const maxAccountBytes = 4 << 20

// defaultCapabilities let an entrypoint set up its files and drop to another user. Raw sockets
// are not among them, since on the machine's network they would see every task's traffic.
var defaultCapabilities = []string{
	"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID",
	"SYS_CHROOT",
}

func (c *Config) process(root string) (*specs.Process, error) {
	args := c.arguments()
	if len(args) == 0 {
		return nil, errors.New("the image has no command, and the job gives none")
	}
	account, err := findUser(root, cmp.Or(c.User, c.Image.Config.User))
	if err != nil {
		return nil, err
	}

	process := &specs.Process{
		Args: args, Env: c.environment(account.Home), Cwd: path.Join("/", cmp.Or(c.WorkDir, c.Image.Config.WorkingDir)),
		User:         specs.User{UID: uint32(account.Uid), GID: uint32(account.Gid), AdditionalGids: []uint32{uint32(account.Gid)}},
		Capabilities: c.capabilities(account.Uid == 0), NoNewPrivileges: !c.Options.Privileged,
	}
	for _, group := range account.Sgids {
		process.User.AdditionalGids = append(process.User.AdditionalGids, uint32(group))
	}
	process.Rlimits, err = rlimits(c.Options.Ulimits)
	return process, err
}

func (c *Config) arguments() []string {
	switch {
	case len(c.Command) > 0:
		return slices.Concat(c.Command, c.Args)
	case len(c.Args) > 0:
		return slices.Concat(c.Image.Config.Entrypoint, c.Args)
	}
	return slices.Concat(c.Image.Config.Entrypoint, c.Image.Config.Cmd)
}

func (c *Config) environment(home string) (env []string) {
	variables := map[string]string{"PATH": driver.SystemPath, "HOME": home, "HOSTNAME": c.Hostname}
	for _, pair := range c.Image.Config.Env {
		if name, value, _ := strings.Cut(pair, "="); name != "" {
			variables[name] = value
		}
	}
	if maps.Copy(variables, c.Env); c.ExtraPath != "" {
		variables["PATH"] += ":" + c.ExtraPath
	}

	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

// capabilities gives a user other than root only those that the job adds.
func (c *Config) capabilities(root bool) *specs.LinuxCapabilities {
	named := func(names ...[]string) (full []string) {
		for _, name := range slices.Concat(names...) {
			full = append(full, "CAP_"+name)
		}
		slices.Sort(full)
		return slices.Compact(full)
	}

	all := named(defaultCapabilities, c.Options.Capabilities)
	if c.Options.Privileged {
		all = named(heldCapabilities())
	}
	sets := &specs.LinuxCapabilities{Bounding: all, Effective: all, Permitted: all}
	if !root {
		sets.Inheritable, sets.Ambient = named(c.Options.Capabilities), named(c.Options.Capabilities)
	}
	return sets
}

// heldCapabilities are those that this process could pass on.
func heldCapabilities() (names []string) {
	for number, name := range structs.Capabilities {
		if held, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, uintptr(number), 0, 0, 0); held == 1 {
			names = append(names, name)
		}
	}
	return names
}

// findUser takes USER[:GROUP], each a name in the image or a number.
func findUser(root, name string) (*user.ExecUser, error) {
	var files [2]io.Reader
	for i, path := range []string{"/etc/passwd", "/etc/group"} {
		file, err := openInRoot(root, path, os.O_RDONLY)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(io.LimitReader(file, maxAccountBytes))
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		files[i] = bytes.NewReader(text)
	}

	// An image with no accounts may still ask for root by name.
	if files[0] == nil {
		files[0] = strings.NewReader("root:x:0:0::/:\n")
	}
	account, err := user.GetExecUser(name, &user.ExecUser{Home: "/"}, files[0], files[1])
	if err != nil {
		return nil, fmt.Errorf("the image has no user %q: %w", name, err)
	}
	return account, nil
}

// Signal returns the signal that an image or a job names, such as "SIGQUIT", "QUIT", "3" or "SIGRTMIN+3", or else 0.
func Signal(name string) syscall.Signal {
	const realTimeMin, realTimeMax = 34, 64
	name = strings.TrimPrefix(strings.ToUpper(name), "SIG")

	base := 0
	for prefix, number := range map[string]int{"RTMIN": realTimeMin, "RTMAX": realTimeMax} {
		if offset, found := strings.CutPrefix(name, prefix); found {
			base, name = number, cmp.Or(offset, "0")
		}
	}
	if number, err := strconv.Atoi(name); err == nil && base+number > 0 && base+number <= realTimeMax {
		return syscall.Signal(base + number)
	}
	return unix.SignalNum("SIG" + name)
}

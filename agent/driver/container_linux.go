package driver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/agent/driver/cgroup"
)

const (
	// runcPatience bounds one call of runc. No stop cuts it short, since runc would leave its work half done.
	runcPatience = 2 * time.Minute
	containerID  = "container"
	toolPath     = "PATH=" + SystemPath
)

// Container is a bundle whose cgroup is one that its sandbox has named. Runc keeps its state in the bundle
// and only starts processes, so the container is gone once the sandbox and the bundle are.
type Container struct {
	Runc, Bundle string
}

// CgroupFor returns the cgroup for one of the sandbox's containers, as a path in each hierarchy.
func (s *Sandbox) CgroupFor(name string) (string, error) {
	if s.group == nil {
		return "", fmt.Errorf("containers need cgroups: %s", s.host.NoCgroupsReason)
	}
	return s.group.PathOf(cgroup.ContainerPrefix + name), nil
}

// spawnInContainer starts the container or, with Args, one more process in it. Runc
// exits once that has started, which makes it a child of this process like any other.
func (s *Sandbox) spawnInContainer(ctx context.Context, command Command) (*Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	stdin, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer func() { _ = stdin.Close() }()

	bundle := command.Container.Bundle
	prefix := filepath.Join(bundle, "call-"+strconv.FormatInt(time.Now().UnixNano(), 36)+"-"+strconv.FormatUint(s.execs.Add(1), 10))
	pidFile, logFile := prefix+".pid", prefix+".log"
	defer func() { _, _ = os.Remove(pidFile), os.Remove(logFile) }()

	verb := []string{"run"}
	if len(command.Args) > 0 {
		verb = []string{"exec"}
		for _, variable := range command.Env {
			verb = append(verb, "--env="+variable)
		}
	}
	args := slices.Concat([]string{command.Container.Runc, "--root", filepath.Join(bundle, "state"), "--log", logFile, "--log-format", "json"},
		verb, command.runcFlags, []string{"--detach", "--pid-file", pidFile, containerID}, command.Args)

	files := [3]*os.File{cmp.Or(command.Stdin, stdin), command.Stdout, command.Stderr}
	patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), runcPatience)
	defer cancel()
	process, err := s.host.reaper.track(func() (int, error) {
		if err := s.host.runTool(patient, bundle, args, []string{toolPath}, files); err != nil {
			return 0, explainRunc(logFile, err)
		}
		pid, err := os.ReadFile(pidFile)
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(string(bytes.TrimSpace(pid)))
	})

	if err == nil && len(command.Args) == 0 {
		s.group.ExtendAlarm(s.alarm)
	}
	return process, err
}

// explainRunc prefers runc's last complaint to its exit code.
func explainRunc(logFile string, err error) error {
	log, _ := os.ReadFile(logFile)
	for line := range bytes.Lines(log) {
		var entry struct{ Level, Msg string }
		if json.Unmarshal(line, &entry) != nil || entry.Level != "error" {
			continue
		}

		err = errors.New(entry.Msg)
		if _, fault, found := strings.Cut(entry.Msg, " exec: "); found {
			name, reason, _ := strings.Cut(fault, ": ")
			if strings.Contains(reason, "not found") || strings.Contains(reason, "no such file") {
				reason = "the image has no such program"
			}
			err = &CommandError{Program: strings.Trim(name, `"`), Reason: reason}
		}
	}
	return err
}

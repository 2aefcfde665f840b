package supervisor

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/twine/twine/agent/container"
	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

// starter starts a run's processes, and has what they share.
type starter struct {
	*run

	dir            string
	user           *driver.User
	stdout, stderr *os.File
	// shared is unset for commands on the host.
	shared container.Config
}

func (r *run) newStarter(dir string, user *driver.User, stdout, stderr *os.File) (s *starter, err error) {
	s = &starter{run: r, dir: dir, user: user, stdout: stdout, stderr: stderr}
	if r.spec.Image != "" {
		s.shared, err = r.sharedConfig(dir)
	}
	return s, err
}

// prepare is called once in a run, before its first process.
func (s *starter) prepare() error {
	if s.spec.Image == "" {
		if err := s.writeAPIConfig(s.dir, s.user); err != nil {
			return fmt.Errorf("write the file for its api_identity: %w", err)
		}
		if s.delegates(s.user) {
			return s.sandbox.Delegate(s.user)
		}
		return nil
	}

	// Any user of a container may open its output again, as /dev/stdout. Nobody else can reach the pipes.
	if err := errors.Join(s.stdout.Chmod(0o666), s.stderr.Chmod(0o666)); err != nil {
		return err
	}
	return s.prepareContainers(&s.shared)
}

// startFrom runs the init steps from the given one on, and starts the sidecars and then the main process.
func (s *starter) startFrom(first int) (*driver.Process, error) {
	for index := first; index < len(s.spec.Init); index++ {
		if err := s.runStep(index); err != nil {
			return nil, err
		}
	}

	for _, sidecar := range s.spec.Sidecars {
		process, err := s.startProcess(sidecar)
		if err != nil {
			return nil, fmt.Errorf("sidecar %s: %w", sidecar.Name, err)
		}
		s.sidecars = append(s.sidecars, process)
	}

	main, err := s.startProcess(s.spec.Main())
	if err != nil {
		return nil, err
	}
	s.advance(func(p *progress) {
		p.Dir, p.User, p.Processes, p.StartedAt = s.dir, s.user, []driver.Identity{main.Identity}, time.Now().UTC()
		for _, sidecar := range s.sidecars {
			p.Processes = append(p.Processes, sidecar.Identity)
		}
	})
	return main, nil
}

func (s *starter) runStep(index int) error {
	process, err := s.startProcess(s.spec.Init[index])
	if err != nil {
		return fmt.Errorf("init step %s: %w", s.spec.Init[index].Name, err)
	}

	running := runningStep{Index: index, Name: s.spec.Init[index].Name, Process: process.Identity, Since: BootClock()}
	s.advance(func(p *progress) { p.Dir, p.User, p.Step = s.dir, s.user, &running })
	return s.awaitStep(running, process)
}

func (s *starter) startProcess(process structs.Process) (_ *driver.Process, err error) {
	if process, err = s.settle(process, s.dir); err != nil {
		return nil, err
	}

	var command driver.Command
	if s.spec.Image == "" {
		command, err = s.command(process, s.dir, s.user)
	} else {
		command, err = s.bundle(s.shared, process)
	}
	if err != nil {
		return nil, err
	}

	command.Stdout, command.Stderr = s.stdout, s.stderr
	return s.startTethered(command)
}

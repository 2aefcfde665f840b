package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

// slowStart is how long a start may keep its slot.
const slowStart = 100 * time.Millisecond

// begin is the life of a new run. unsaved is the error from storing its intent.
func (r *run) begin(given *Private, unsaved error) {
	if unsaved != nil {
		r.proceed(nil, fmt.Errorf("store the run: %w", unsaved))
		return
	}
	r.proceed(r.start(given))
}

// proceed takes a run from the outcome of its start to its end.
func (r *run) proceed(main *driver.Process, err error) {
	switch early, isEarly := errors.AsType[*earlyExit](err); {
	case isEarly:
		r.abort(early.Exit)
	case errors.Is(err, context.Canceled):
		r.abort(describeExit(r.spec, r.progress()))
	case errors.Is(err, errLeaseOver):
		r.abort(structs.Exit{Cause: structs.ExitLeaseLost, Message: "could not start: " + err.Error()})
	case err != nil:
		r.abort(structs.Exit{Cause: structs.ExitStartFailed, Message: "could not start: " + shorten(err.Error())})
	default:
		r.supervise(main)
	}
}

func (r *run) start(given *Private) (*driver.Process, error) {
	defer r.server.takeStartSlot()()

	r.output = &output{log: r.server.logs.Begin(r.key.Task, r.key.Run, r.spec.Logs.MaxSize)}
	dir, user, err := r.makeDir()
	if err == nil {
		err = errors.Join(r.openVolumes(user), r.placePrivate(given, dir, user))
	}
	if err != nil {
		return nil, err
	}
	r.output.mask = r.private.mask

	stdout, stderr, err := r.output.createPipes(runName(r.key), user)
	if err != nil {
		return nil, fmt.Errorf("make the pipes for its output: %w", err)
	}
	defer func() { _, _ = stdout.Close(), stderr.Close() }()
	if r.sandbox, err = r.server.host.Create(runName(r.key), r.spec.Resources); err != nil {
		return nil, err
	}
	if r.spec.Opportunistic {
		if err := r.sandbox.Yield(); err != nil {
			return nil, err
		}
	}
	if r.spec.Lease > 0 {
		if err := r.lease.begin(); err != nil {
			return nil, err
		}
	}

	starter, err := r.newStarter(dir, user, stdout, stderr)
	if err == nil {
		err = starter.prepare()
	}
	if err != nil {
		return nil, err
	}
	return starter.startFrom(0)
}

// takeOverStart goes on with a start that an earlier supervisor had brought as far as an init step.
func (r *run) takeOverStart(process *driver.Process) (*driver.Process, error) {
	stored := r.progress()
	if err := r.awaitStep(*stored.Step, process); err != nil {
		return nil, err
	}
	defer r.server.takeStartSlot()()

	stdoutPath, stderrPath := pipePaths(runName(r.key))
	stdout, stdoutErr := openPipe(stdoutPath)
	stderr, stderrErr := openPipe(stderrPath)
	defer func() { _, _ = stdout.Close(), stderr.Close() }()
	if err := errors.Join(stdoutErr, stderrErr); err != nil {
		return nil, fmt.Errorf("open the pipes for its output: %w", err)
	}

	starter, err := r.newStarter(stored.Dir, stored.User, stdout, stderr)
	if err != nil {
		return nil, err
	}
	return starter.startFrom(stored.Step.Index + 1)
}

// makeDir returns the task's directory, with its artifacts, and its owner. That of containers has none.
func (r *run) makeDir() (dir string, user *driver.User, err error) {
	if r.spec.Image == "" {
		if user, err = r.server.users.resolve(r.key.Task.Entitlement, r.spec.User); err != nil {
			return "", nil, err
		}
	}

	outer, err := r.server.taskDirs.ensure(r.key, user)
	if dir = outer; err == nil && r.spec.Image != "" {
		dir, err = openTaskDir(outer)
	}
	if err != nil {
		return "", nil, fmt.Errorf("make the task's directory: %w", err)
	}
	return dir, user, r.placeArtifacts(outer+stagingSuffix, dir, user)
}

// takeStartSlot waits for a turn. A start that is slow loses its slot and goes on without.
func (s *server) takeStartSlot() (release func()) {
	s.startSlots <- struct{}{}
	free := sync.OnceFunc(func() { <-s.startSlots })
	timer := time.AfterFunc(slowStart, free)

	return func() {
		timer.Stop()
		free()
	}
}

// command is for a process on the host that has been settled. It gives it nothing of the supervisor's environment.
func (r *run) command(process structs.Process, dir string, user *driver.User) (driver.Command, error) {
	variables := map[string]string{"PATH": driver.SystemPath, "HOME": dir}
	maps.Copy(variables, process.Env)
	r.addAPIVariables(variables, dir)
	second, err := r.addDelegation(variables, user)
	if err != nil {
		return driver.Command{}, err
	}

	command := driver.Command{Args: r.withOwnProgram(process.Command, dir), Dir: cmp.Or(process.WorkDir, dir), User: user, SecondUser: second}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		command.Env = append(command.Env, name+"="+variables[name])
	}
	for _, text := range slices.Concat(command.Args, command.Env) {
		if strings.ContainsRune(text, 0) {
			return command, &driver.CommandError{Program: "the command", Reason: "it or a variable has a NUL byte"}
		}
	}
	return command, nil
}

// commandBeside runs args, as they are, where one of the run's processes runs and with its variables.
func (r *run) commandBeside(process structs.Process, args []string, now progress) (driver.Command, error) {
	if r.spec.Image != "" && len(args) > 0 {
		return driver.Command{Args: args, Container: r.containerOf(process.Name)}, nil
	}

	process, err := r.settle(process, now.Dir)
	if err != nil {
		return driver.Command{}, err
	}
	process.Command = args
	return r.command(process, now.Dir, now.User)
}

package supervisor

import (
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

// defaultPath is a task's PATH unless its job sets one.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// slowStart is how long a start may keep its slot.
const slowStart = 100 * time.Millisecond

// begin is the life of a new run. unsaved is the error from storing its intent.
func (r *run) begin(unsaved error) {
	var main *driver.Process
	err := unsaved
	if err == nil {
		main, err = r.start()
	} else {
		err = fmt.Errorf("store the run: %w", err)
	}

	switch {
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

func (r *run) start() (*driver.Process, error) {
	defer r.server.takeStartSlot()()

	r.output = &output{log: r.server.logs.Begin(r.key.Task, r.key.Run, r.spec.Logs.MaxSize)}
	user, err := r.server.users.resolve(r.key.Task.Entitlement, r.spec.User)
	if err != nil {
		return nil, err
	}
	dir, err := r.server.taskDirs.ensure(r.key, user)
	if err != nil {
		return nil, fmt.Errorf("make the task's directory: %w", err)
	}
	if err := r.writeAPIConfig(dir, user); err != nil {
		return nil, fmt.Errorf("write the file for its api_identity: %w", err)
	}
	command, err := r.command(r.spec.Command, dir, user)
	if err != nil {
		return nil, err
	}

	if command.Stdout, command.Stderr, err = r.output.createPipes(runName(r.key), user); err != nil {
		return nil, fmt.Errorf("make the pipes for its output: %w", err)
	}
	defer func() { _, _ = command.Stdout.Close(), command.Stderr.Close() }()
	if r.sandbox, err = r.server.host.Create(runName(r.key), r.spec.Resources); err != nil {
		return nil, err
	}

	main, err := r.startMain(command)
	if err != nil {
		return nil, err
	}
	r.advance(func(p *progress) {
		p.Dir, p.User, p.Processes, p.StartedAt = dir, user, []driver.Identity{main.Identity}, time.Now().UTC()
	})
	return main, nil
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

// command gives args the run's environment, and nothing of the supervisor's.
func (r *run) command(args []string, dir string, user *driver.User) (driver.Command, error) {
	variables := map[string]string{"PATH": defaultPath, "HOME": dir}
	maps.Copy(variables, r.spec.Env)
	variables["TWINE_TASK_DIR"] = dir
	r.addAPIVariables(variables, dir)

	command := driver.Command{Args: args, Dir: dir, User: user}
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

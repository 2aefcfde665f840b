package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

const (
	// maxLeftOutput bounds what is read after a command's exit. No pipe holds more, so only a child that got away could add to it.
	maxLeftOutput = 1 << 20
	// killedWithRun is how long a killed command waits to hear that its run has ended. A container's other processes die before its first.
	killedWithRun = 250 * time.Millisecond
	// endOfText is Ctrl-D, which is as near as a terminal has to an end of input.
	endOfText = "\x04"
)

func (v *visitor) exec(ctx context.Context, req *structs.ExecRequest) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(v.run.alive, cancel)()

	attached, err := v.attach(ctx, req)
	if err != nil {
		return err
	}
	defer attached.Close()
	v.sendStarted()

	// A command need not read its input, so a write that fails is no fault.
	go v.listen(func(message structs.SessionMessage) {
		switch {
		case message.Resize != nil:
			_ = attached.Resize(*message.Resize)
		case message.EOF && req.Terminal != nil:
			_, _ = attached.Input.WriteString(endOfText)
		case message.EOF:
			_ = attached.Input.Close()
		case len(message.Input) > 0:
			_, _ = attached.Input.Write(message.Input)
		}
	})

	var output sync.WaitGroup
	output.Go(func() { v.passOutput(attached.Output, false) })
	if attached.Stderr != nil {
		output.Go(func() { v.passOutput(attached.Stderr, true) })
	}

	status := attached.Wait(ctx)
	attached.Drain()
	output.Wait()

	if status != nil && status.Signal == unix.SIGKILL {
		select {
		case <-v.run.alive.Done():
			status = nil
		case <-time.After(killedWithRun):
		}
	}
	if status == nil {
		return structs.Errorf(structs.CodeConflict, "%s has ended, and the command with it", v.run.key)
	}
	return v.Send(structs.SessionMessage{ExitCode: &status.Code})
}

func (v *visitor) attach(ctx context.Context, req *structs.ExecRequest) (*driver.Attached, error) {
	r := v.run
	progress, admitted := r.admitExec()
	if !admitted {
		return nil, v.notRunning()
	}
	defer r.execs.Add(-1)

	beside := r.spec.Main()
	if req.Sidecar != "" {
		at := slices.IndexFunc(r.spec.Sidecars, func(sidecar structs.Process) bool { return sidecar.Name == req.Sidecar })
		if at < 0 {
			return nil, structs.Errorf(structs.CodeNotFound, "%s has no sidecar %.64q; it has %s", r.key.Task, req.Sidecar, r.sidecarNames())
		}
		beside = r.spec.Sidecars[at]
	}

	command, err := r.commandBeside(beside, req.Command, progress)
	var size *structs.TerminalSize
	if req.Terminal != nil {
		size = &req.Terminal.TerminalSize
		command.Env = slices.DeleteFunc(command.Env, func(variable string) bool { return strings.HasPrefix(variable, "TERM=") })
		command.Env = append(command.Env, "TERM="+cmp.Or(req.Terminal.Type, "xterm"))
	}

	var attached *driver.Attached
	if err == nil {
		attached, err = r.sandbox.Attach(ctx, command, size)
	}
	_, faulty := errors.AsType[*driver.CommandError](err)
	switch {
	case err == nil:
		return attached, nil
	case r.alive.Err() != nil:
		return nil, v.notRunning()
	case errors.Is(err, driver.ErrSuspended):
		return nil, structs.Errorf(structs.CodeConflict, "%s is suspended, so no command can run in it", r.key.Task)
	case faulty:
		return nil, structs.Errorf(structs.CodeInvalid, "could not start: %s", shorten(err.Error()))
	}
	return nil, fmt.Errorf("run a command in %s: %w", r.key, err)
}

func (r *run) sidecarNames() string {
	var names []string
	for _, sidecar := range r.spec.Sidecars {
		names = append(names, sidecar.Name)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

func (v *visitor) passOutput(file *os.File, stderr bool) {
	if errors.Is(v.pass(file, stderr), os.ErrDeadlineExceeded) {
		_ = v.pass(io.LimitReader(leftIn{file}, maxLeftOutput), stderr)
	}
}

// leftIn reads what a file holds now, and ends there.
type leftIn struct{ file *os.File }

func (l leftIn) Read(into []byte) (int, error) {
	if count, _ := driver.ReadLeft(l.file, into); count > 0 {
		return count, nil
	}
	return 0, io.EOF
}

package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

func TestExitsAreDescribed(t *testing.T) {
	m := newMachine(t)
	script := func(content string) RunSpec {
		return shell("setup", fmt.Sprintf(`printf '%s' > run; chmod +x run`, content))
	}

	tests := []struct {
		name    string
		setup   RunSpec
		command []string
		cause   structs.ExitCause
		code    int
		message string
	}{
		{name: "success", command: []string{"true"}, cause: structs.ExitByItself, message: "exited with code 0"},
		{name: "code", command: []string{"sh", "-c", "exit 3"},
			cause: structs.ExitByItself, code: 3, message: "exited with code 3"},
		{name: "signal", command: []string{"sh", "-c", "ulimit -c 0; kill -SEGV $$"},
			cause: structs.ExitByItself, code: 139, message: "killed by SIGSEGV"},
		{name: "relative", setup: script(`#!/bin/sh\nexit 4\n`), command: []string{"./run"},
			cause: structs.ExitByItself, code: 4},
		{name: "missing", command: []string{"/x"}, message: "could not start: /x: no such file"},
		{name: "not-in-path", command: []string{"nonesuch"}, message: "nonesuch: not found in PATH (/usr/local/sbin:"},
		{name: "one-word", command: []string{"echo hello"}, message: "runs with no shell"},
		{name: "directory", command: []string{"/etc"}, message: "/etc: not a regular file"},
		{name: "data", command: []string{"/etc/passwd"}, message: "/etc/passwd: not executable"},
		{name: "nul", command: []string{"echo", "a\x00b"}, message: "NUL byte"},
		{name: "long", command: []string{"echo", strings.Repeat("x", 1<<20)}, message: "too long"},
		{name: "crlf", setup: script(`#!/bin/sh\r\n`), command: []string{"./run"}, message: "Windows line endings"},
		{name: "no-interpreter", setup: script(`exit 0\n`), command: []string{"./run"}, message: "needs a #! line"},
	}
	for _, test := range tests {
		if test.setup.Spec != nil {
			test.setup.Task.Job = test.name
			m.output(test.setup)
		}
		if test.cause == "" {
			test.cause, test.code = structs.ExitStartFailed, noCode
		}

		spec := program(test.name, test.command...)
		spec.Run.Attempt = 1
		wantExit(t, m.ended(m.start(spec)), test.cause, test.code, test.message)
	}

	if left, _ := os.ReadDir(filepath.Join(m.config.Dir, pipesDir)); len(left) > 0 {
		t.Errorf("pipes are left: %v", left)
	}
}

func TestFailedRunCarriesItsLastLines(t *testing.T) {
	m := newMachine(t)

	exit := m.ended(m.start(shell("fails", `seq 100; printf 'no newline'; exit 1`)))
	wantLines(t, exit.LastLines, "97", "98", "99", "100", "no newline")
	wantLines(t, m.ended(m.start(shell("succeeds", "seq 100"))).LastLines)
}

func TestStartIsIdempotent(t *testing.T) {
	m := newMachine(t)
	spec := shell("once", "echo ran")
	spec.Meta = []byte{0, 1, 0xff}

	m.start(spec)
	m.output(spec)
	m.crash()
	m.connect()
	wantLines(t, m.output(spec), "ran")

	if state, _ := m.state(spec.Key()); !slices.Equal(state.Meta, spec.Meta) || state.PID == 0 {
		t.Errorf("got %+v, want the meta and the pid kept", state)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	m := newMachine(t)
	ctx, huge := m.context(), program("huge", "true")

	wantCode(t, m.Start(ctx, RunSpec{}), structs.CodeInvalid)
	wantCode(t, m.Stop(ctx, Key{}, structs.ExitStopped, ""), structs.CodeNotFound)
	wantCode(t, m.Stop(ctx, Key{}, "", ""), structs.CodeInvalid)
	wantCode(t, m.repeat(ctx, request{}), structs.CodeInvalid)
	huge.Meta = make([]byte, maxMessageBytes)
	wantCode(t, m.Start(ctx, huge), structs.CodeTooLarge)

	wantLines(t, m.output(shell("../a/b", "basename $PWD")), "default.%2E%2E%2Fa%2Fb.0.7")
}

func TestTaskIsNotExemptFromTheOOMKiller(t *testing.T) {
	// The shell needs CAP_SYS_RESOURCE for this, which it has in the guest if not here.
	m := newMachine(t, func(config *Config) {
		executable, _ := os.Executable()
		config.Command = []string{"sh", "-c", `echo -1000 >/proc/self/oom_score_adj; exec "$@"`, "sh",
			executable, "supervisor"}
	})

	if score := m.output(program("score", "cat", "/proc/self/oom_score_adj"))[0]; atoi(score) < 0 {
		t.Errorf("the task's oom_score_adj is %s", score)
	}
}

func TestTaskInheritsNothing(t *testing.T) {
	t.Setenv("AGENT_SECRET", "hidden")
	// The supervisor gets an ignored signal, a spare descriptor and a tight umask from its shell.
	m := newMachine(t, func(config *Config) {
		executable, _ := os.Executable()
		config.Command = []string{"sh", "-c", `trap '' HUP INT QUIT TSTP PIPE; umask 077; exec "$@" 9</dev/null`, "sh",
			executable, "supervisor"}
	})

	env := program("env", "env")
	env.Spec.Env = map[string]string{"MODE": "a b", "TWINE_TASK_DIR": "/elsewhere"}
	got := m.output(env)
	dir := strings.TrimPrefix(got[0], "HOME=")
	wantLines(t, got, "HOME="+dir, "MODE=a b", "PATH="+driver.SystemPath, "TWINE_TASK_DIR="+dir)

	// Signal 32 is the C library's own, and no program can use it. Its posix_spawn, by which make starts
	// commands, leaves it ignored.
	status := m.output(program("signals", "grep", "-E", "^(SigBlk|SigIgn|NoNewPrivs)", "/proc/self/status"))
	status[1] = strings.Replace(status[1], "0000000080000000", "0000000000000000", 1)
	wantLines(t, status, "SigBlk:\t0000000000000000", "SigIgn:\t0000000000000000", "NoNewPrivs:\t1")
	// The last descriptor is the listing's own.
	wantLines(t, m.output(program("files", "ls", "/proc/self/fd")), "0", "1", "2", "3")
	wantLines(t, m.output(shell("umask", "umask")), "0022")
}

func TestCommandIsFoundInTheTasksPath(t *testing.T) {
	m := newMachine(t)
	m.output(shell("path", `mkdir bin; printf '#!/bin/sh\necho mine\n' > bin/true; chmod +x bin/true`))

	second := program("path", "true")
	second.Run.Attempt, second.Spec.Env = 1, map[string]string{"PATH": "/nowhere:bin:/bin"}
	wantLines(t, m.output(second), "mine")
}

func TestDirectoryLastsAsLongAsThePlacement(t *testing.T) {
	m := newMachine(t)
	outside := t.TempDir()
	touch(t, outside, "precious")

	first := shell("dir", `cd "$TWINE_TASK_DIR" && pwd && stat -c %a . && echo kept > note &&
		mkdir -p locked/in && chmod 0 locked && ln -s `+outside+` link`)
	got := m.output(first)
	dir := got[0]
	wantLines(t, got, dir, "700")

	second := shell("dir", "cat note; "+waitFor("finish"))
	second.Run.Attempt = 1
	m.printed(m.start(second), "kept")
	wantCode(t, m.Forget(m.context(), second.Key()), structs.CodeConflict)
	wantCode(t, m.RemovePlacement(m.context(), second.Task, 7), structs.CodeConflict)

	must(t, m.Forget(m.context(), first.Key()))
	must(t, m.Forget(m.context(), first.Key()))
	touch(t, dir, "finish")
	m.ended(second.Key())

	must(t, m.RemovePlacement(m.context(), second.Task, 7))
	eventually(t, "both runs are forgotten", func() bool {
		_, firstKnown := m.state(first.Key())
		_, secondKnown := m.state(second.Key())
		return !firstKnown && !secondKnown
	})
	if exists(filepath.Dir(dir)) || !exists(filepath.Join(outside, "precious")) {
		t.Errorf("want %s and its parent gone, and what it linked to kept", dir)
	}
	wantLines(t, m.lines(second.Key()), "kept")
}

func TestOutputReachesTheLog(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("output", `echo one > /dev/stdout; echo two > /dev/stderr; printf prompt; exec sleep 600`))
	m.printed(key, "prompt")

	var got []string
	for _, line := range m.log(key) {
		got = append(got, fmt.Sprint(line.Stream, " ", line.Text, " ", line.Partial))
	}
	slices.Sort(got)
	wantLines(t, got, "stderr two false", "stdout one false", "stdout prompt true")
}

func TestLogCapHoldsWithNoAgent(t *testing.T) {
	m := newMachine(t)
	spec := shell("flood", "echo in $PWD; "+waitFor("go")+"; seq 50000")
	spec.Spec.Logs.MaxSize = structs.MinLogSize
	key := m.start(spec)
	dir, pid := m.printed(key, "in "), m.running(key).PID

	m.Close()
	touch(t, dir, "go")
	awaitDeath(t, pid)
	m.connect()
	m.ended(key)

	var size int64
	segments, _ := filepath.Glob(filepath.Join(LogDir(m.config.Dir), "*", "*"))
	for _, segment := range segments {
		info, err := os.Stat(segment)
		must(t, err)
		size += info.Size()
	}
	if lines := m.lines(key); size > int64(structs.MinLogSize) || lines[len(lines)-1] != "50000" {
		t.Errorf("the log has %d bytes and ends with %q", size, lines[len(lines)-1])
	}
}

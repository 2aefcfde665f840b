package agent

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/structs"
)

const forever = "exec sleep 600"

func TestATaskGetsItsVariablesAndItsLogsAreServed(t *testing.T) {
	r := newRig(t)
	r.config.CPU, r.config.Topology.Rack = 64*structs.Core, "r7"
	hello := shell("hello", 1, `echo $TWINE_ENTITLEMENT/$TWINE_JOB $TWINE_TASK_INDEX/$TWINE_TASK_COUNT $TWINE_MACHINE
		echo $TWINE_IP $TWINE_PORT_ADMIN_UI ${port.admin-ui} $URL '$${port.admin-ui}'; test -w "$TWINE_TASK_DIR"`)
	hello.Batch, hello.Task.Index, hello.Count, hello.Ports = true, 2, 3, []int{21001}
	hello.spec.Ports = []structs.Port{{Name: "admin-ui"}}
	hello.spec.Env = map[string]string{"URL": "http://host:${port.admin-ui}"}
	r.desire(hello)
	r.start()

	if report := r.await(hello, final); report.State != structs.TaskSucceeded {
		t.Errorf("report = %+v, exit = %+v", report, report.Exit)
	}
	if facts := r.hello.Facts; facts.Capacity.CPU != r.config.CPU || facts.Capacity.Memory == 0 ||
		facts.Topology.String() != "default/default/default/default/r7" {
		t.Errorf("facts = %+v", facts)
	}

	var lines []string
	conn := r.follow(hello)
	for batch := (peer.LogBatch{}); !batch.Done; {
		must(t, conn.Receive(&batch, patience))
		for _, line := range batch.Lines {
			lines = append(lines, line.Text)
		}
	}
	want := []string{"default/hello 2/3 m1", r.config.Bind.String() + " 21001 21001 http://host:21001 ${port.admin-ui}"}
	if !slices.Equal(lines, want) {
		t.Errorf("logs = %q, want %q", lines, want)
	}
}

func TestATaskOutlivesItsAgentAndItsSupervisorAndStillStops(t *testing.T) {
	r := newRig(t)
	web := shell("web", 1, `touch "$TWINE_TASK_DIR/ready"; `+forever)
	web.spec.Checks = []structs.Check{{Command: []string{"/bin/sh", "-c", `test -e "$TWINE_TASK_DIR/ready"`}}}
	r.desire(web)
	r.start()
	before := r.await(web, healthy)

	must(t, r.stop())
	r.start()
	if after := r.await(web, anything); !after.Healthy || after.PID != before.PID || after.Sequence <= before.Sequence {
		t.Errorf("after a restart the report is %+v, and was %+v", after, before)
	}

	pid := r.supervisorPID()
	if pid == 0 {
		t.Fatal("there is no supervisor")
	}
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	r.awaitLog("lost the supervisor")

	r.desire(web.stopped())
	if last := r.await(web, final); last.State != structs.TaskStopped || last.Run != before.Run || alive(before.PID) {
		t.Errorf("report = %+v, alive = %v", last, alive(before.PID))
	}
}

func TestWithNoServerStoredTasksAreSupervised(t *testing.T) {
	r := newRig(t)
	web, sum := shell("web", 1, forever), shell("sum", 2, forever)
	sum.Batch = true
	r.desire(web, sum)
	r.start()
	pids := []int{r.await(web, healthy).PID, r.await(sum, healthy).PID}

	must(t, r.stop())
	r.stopServer()
	for _, pid := range pids {
		must(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	r.start()
	r.awaitLog("default/web[0] run 1-1")

	r.serve(netip.MustParseAddr(r.host))
	if report := r.await(web, healthy); report.Run.Attempt != 1 || report.Failures != 1 || *report.Exit.Code != 137 {
		t.Errorf("service: %+v, exit %+v", report, report.Exit)
	}
	if report := r.await(sum, final); report.Run.Attempt != 0 || *report.Exit.Code != 137 {
		t.Errorf("batch: %+v, exit %+v", report, report.Exit)
	}
}

func TestAPortThatAnotherProgramHoldsFailsTheStart(t *testing.T) {
	r := newRig(t)
	holder, err := net.Listen("tcp", net.JoinHostPort(r.config.Bind.String(), "21001"))
	must(t, err)

	web := shell("web", 1, forever)
	web.Ports, web.spec.Ports = []int{21001}, []structs.Port{{Name: "http"}}
	web.spec.Checks = []structs.Check{{Port: "http"}}
	r.desire(web)
	r.start()

	exit := r.await(web, func(report peer.Report) bool { return report.State == structs.TaskFailed }).Exit
	want := fmt.Sprintf("could not start: another program holds port 21001 of %s", r.config.Bind)
	if exit.Cause != structs.ExitStartFailed || exit.Message != want {
		t.Errorf("exit = %+v", exit)
	}

	// The task starts once the port is free, and is healthy once something listens for it.
	must(t, holder.Close())
	r.await(web, func(report peer.Report) bool { return strings.HasSuffix(report.Note, "connection refused") })
	holder, err = net.Listen("tcp", holder.Addr().String())
	must(t, err)
	r.await(web, healthy)
	must(t, holder.Close())
}

func TestADamagedStateFileIsSetAsideAndTasksAreAdopted(t *testing.T) {
	r := newRig(t)
	web, old := shell("web", 1, forever), shell("old", 2, forever)
	r.desire(web, old)
	r.start()
	kept, stale := r.await(web, healthy), r.await(old, healthy)

	must(t, r.stop())
	path := filepath.Join(r.config.DataDir, stateFileName)
	must(t, os.Truncate(path, 40))
	r.desire(web)
	r.start()

	r.awaitLog(path + ".damaged")
	if report := r.await(web, healthy); report.PID != kept.PID {
		t.Errorf("pid = %d, and was %d", report.PID, kept.PID)
	}
	r.eventually("the stale task to stop", func() bool { return !alive(stale.PID) })
}

func TestADiskThatTakesNoWritesBlocksNoStop(t *testing.T) {
	r := newRig(t)
	old, fresh := shell("old", 1, forever), shell("new", 2, forever)
	r.desire(old)
	r.start()
	r.await(old, healthy)

	path := filepath.Join(r.config.DataDir, stateFileName)
	must(t, os.Remove(path))
	must(t, os.Mkdir(path, 0o700))
	r.desire(old.stopped(), fresh)
	r.await(old, final)
	if report := r.await(fresh, anything); !strings.Contains(report.Note, "cannot write to "+r.config.DataDir) {
		t.Errorf("report = %+v", report)
	}

	must(t, os.Remove(path))
	r.await(fresh, healthy)
}

func TestAnEphemeralAgentBesideItsServerLeavesNothingRunning(t *testing.T) {
	r := newRig(t)
	r.config.Ephemeral, r.config.Token, r.config.Join = true, nil, nil
	r.config.Bind = netip.MustParseAddr(r.host)
	r.config.Enroll = func(_ context.Context, request peer.JoinRequest) peer.JoinResponse {
		return r.cluster.Grant(request)
	}

	// Its stop timeout is far longer than anyone would wait after Ctrl-C.
	stubborn := shell("stubborn", 1, `trap "" TERM; touch "$TWINE_TASK_DIR/ready"; `+forever)
	stubborn.spec.StopTimeout = new(structs.Duration(10 * patience))
	stubborn.spec.Checks = []structs.Check{{Command: []string{"/bin/sh", "-c", `test -e "$TWINE_TASK_DIR/ready"`}}}
	r.desire(stubborn)
	r.start()
	pid := r.await(stubborn, healthy).PID

	must(t, r.stop())
	if alive(pid) {
		t.Error("the task is still running")
	}
	r.eventually("the supervisor to exit", func() bool { return r.supervisorPID() == 0 })
}

func TestAnAgentThatCannotStartSaysWhyAndLeavesNoSupervisor(t *testing.T) {
	r := newRig(t)
	busy := peertest.Address()
	holder, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(busy, structs.GossipPort)))
	must(t, err)
	defer func() { must(t, holder.Close()) }()

	for want, change := range map[string]func(*Config){
		"needs a join token": func(c *Config) { c.Token = nil },
		"7648 is taken":      func(c *Config) { c.Bind = busy },
		"needs an address":   func(c *Config) { c.Bind = netip.Addr{} },
		"machine name":       func(c *Config) { c.Name = "a b" },
		`label name "a b"`:   func(c *Config) { c.Labels = map[string]string{"a b": ""} },
		"agent's directory":  func(c *Config) { c.DataDir = "/dev/null/agent" },
	} {
		config := r.config
		change(&config)
		if err := Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
	r.eventually("the supervisor to exit", func() bool { return r.supervisorPID() == 0 })
}

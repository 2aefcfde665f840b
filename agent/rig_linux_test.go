package agent

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/procfs"

	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/structs"
)

// patience only keeps a broken test from hanging.
const patience = time.Minute

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "supervisor" {
		if err := supervisor.Main(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// rig is an agent with a real supervisor, and a server that does as the test says.
type rig struct {
	t       *testing.T
	cluster *peertest.Cluster
	config  Config
	// stop ends the agent and returns what Run did.
	stop func() error

	host       string
	stopServer func()
	callbacks  chan *peer.Conn

	mutex   sync.Mutex
	log     bytes.Buffer
	stream  *peer.Conn
	hello   peer.Hello
	desired peer.Desired
	reports []peer.Report
	power   *peer.PowerReport
}

func newRig(t *testing.T) *rig {
	t.Parallel()

	// Tasks of another user must reach their directories, which t.TempDir forbids.
	dir, err := os.MkdirTemp("", "agent")
	must(t, err)
	must(t, os.Chmod(dir, 0o711))

	r := &rig{t: t, cluster: peertest.NewCluster(t), callbacks: make(chan *peer.Conn, 1)}
	r.stop = func() error { return nil }
	address := peertest.Address()
	r.host = address.String()
	r.serve(address)

	token := peer.NewJoinToken(peer.RoleMachine, r.cluster.Pin).String()
	r.config = Config{
		DataDir: filepath.Join(dir, "agent"), Name: "m1", Bind: peertest.Address(), Join: []string{r.host},
		Token:  func() (string, error) { return token, nil },
		Logger: hclog.New(&hclog.LoggerOptions{Output: r}),
	}

	t.Cleanup(func() {
		must(t, r.stop())
		client, err := supervisor.Connect(context.Background(), supervisor.Config{Dir: r.config.supervisorDir()})
		must(t, err)
		must(t, client.Shutdown(context.Background()))
		must(t, os.RemoveAll(dir))
	})
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) start() {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- Run(ctx, r.config) }()

	r.stop = sync.OnceValue(func() error {
		cancel()
		return <-result
	})
}

func (r *rig) serve(address netip.Addr) {
	var listener *peer.Listener
	credentials := r.cluster.Member(peer.RoleServer, "s1")
	listener, r.stopServer = peertest.Serve(r.t, address, peer.ServeConfig{Credentials: credentials})

	listener.HandleJoin(func(_ context.Context, request peer.JoinRequest, _ netip.Addr) peer.JoinResponse {
		return r.cluster.Grant(request)
	})
	listener.Handle(peer.ProtocolCallback, func(ctx context.Context, conn *peer.Conn) {
		r.callbacks <- conn
		<-ctx.Done()
	})
	listener.Handle(peer.ProtocolStream, func(_ context.Context, conn *peer.Conn) {
		var message peer.AgentMessage
		for conn.Receive(&message, 0) == nil && message.Goodbye == nil {
			r.answer(conn, message)
		}
	})
}

// answer ignores failed sends: the agent may have gone, and the next Receive shows it.
func (r *rig) answer(conn *peer.Conn, message peer.AgentMessage) {
	r.mutex.Lock()
	defer r.mutex.Unlock()

	var answer peer.ServerMessage
	switch {
	case message.Hello != nil:
		r.stream, r.hello, r.desired.Machine = conn, *message.Hello, message.Hello.Machine
		_ = conn.Send(peer.ServerMessage{Welcome: &peer.Welcome{Servers: []string{r.host}}}, patience)
		answer.Desired = &r.desired

	case message.Power != nil:
		r.power = message.Power

	case message.Reports != nil:
		answer.Acks = &peer.Acks{Machine: r.hello.Machine}
		for _, report := range message.Reports.Reports {
			r.reports = append(r.reports, report)
			ack := peer.Ack{Task: report.Task, Placement: report.Run.Placement, Sequence: report.Sequence}
			answer.Acks.Acks = append(answer.Acks.Acks, ack)
		}
	}
	_ = conn.Send(answer, patience)
}

// task is an assignment with its spec.
type task struct {
	peer.Assignment

	spec structs.TaskSpec
}

func shell(job string, placement uint64, script string) task {
	return task{
		Assignment: peer.Assignment{Task: structs.TaskID{Entitlement: "default", Job: job}, Placement: placement, Count: 1},
		spec: structs.TaskSpec{
			Command: []string{"/bin/sh", "-c", script},
			Restart: structs.Restart{Delay: structs.Duration(10 * time.Millisecond)},
		},
	}
}

func (t task) stopped() task {
	t.Stop = true
	return t
}

func (r *rig) desire(tasks ...task) {
	r.mutex.Lock()
	defer r.mutex.Unlock()

	r.desired.Stamp.Index++
	r.desired.Assignments, r.desired.Specs = nil, map[structs.SpecHash]*structs.TaskSpec{}
	for _, task := range tasks {
		spec := structs.Job{TaskSpec: task.spec}.WithDefaults().TaskSpec
		task.Spec = spec.Hash()
		r.desired.Assignments, r.desired.Specs[task.Spec] = append(r.desired.Assignments, task.Assignment), &spec
	}
	if r.stream != nil {
		_ = r.stream.Send(peer.ServerMessage{Desired: &r.desired}, patience) // Or the next stream begins with it.
	}
}

// eventually holds the mutex while it asks.
func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	r.mutex.Lock()
	defer r.mutex.Unlock()

	for giveUp := time.Now().Add(patience); !holds(); r.mutex.Lock() {
		if time.Now().After(giveUp) {
			r.t.Fatalf("gave up waiting for %s\nreports: %+v\nlog:\n%s", what, r.reports, &r.log)
		}
		r.mutex.Unlock()
		time.Sleep(5 * time.Millisecond)
	}
}

// await takes the task's reports up to the first wanted one, and returns that.
func (r *rig) await(of task, wanted func(peer.Report) bool) (found peer.Report) {
	r.t.Helper()
	r.eventually("a report of "+of.Task.String(), func() bool {
		var rest []peer.Report
		for _, report := range r.reports {
			if report.Run.Placement != of.Placement || found.Sequence != 0 {
				rest = append(rest, report)
			} else if wanted(report) {
				found = report
			}
		}
		if found.Sequence != 0 {
			r.reports = rest
		}
		return found.Sequence != 0
	})
	return found
}

func healthy(report peer.Report) bool { return report.Healthy }
func final(report peer.Report) bool   { return report.Final }
func anything(peer.Report) bool       { return true }

// follow asks for the logs of a placement, as a server does.
func (r *rig) follow(of task) *peer.Conn {
	r.mutex.Lock()
	err := r.stream.Send(peer.ServerMessage{Summons: &peer.Summons{Machine: r.hello.Machine, Host: r.host}}, patience)
	r.mutex.Unlock()
	must(r.t, err)

	r.eventually("a callback", func() bool { return len(r.callbacks) > 0 })
	conn := <-r.callbacks
	must(r.t, conn.Receive(new(peer.Callback), patience))
	runs := []peer.TaskRun{{Task: of.Task, Run: structs.RunID{Placement: of.Placement}}}
	must(r.t, conn.Send(peer.Call{Logs: &peer.LogsCall{Runs: runs, Follow: true}}, patience))
	return conn
}

func (r *rig) Write(line []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.log.Write(line)
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	r.eventually("a log line with "+text, func() bool { return strings.Contains(r.log.String(), text) })
}

// alive counts a zombie as gone, since an orphan waits for an init that may be slow to reap it.
func alive(pid int) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	stat, err := process.Stat()
	return err == nil && stat.State != "Z"
}

// supervisorPID finds the process that was started on the rig's directory, or returns zero.
func (r *rig) supervisorPID() int {
	processes, err := procfs.AllProcs()
	must(r.t, err)

	for _, process := range processes {
		arguments, _ := process.CmdLine()
		if len(arguments) == 3 && arguments[1] == "supervisor" && arguments[2] == r.config.supervisorDir() {
			return process.PID
		}
	}
	return 0
}

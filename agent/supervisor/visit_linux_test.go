package supervisor

import (
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

// readUntil returns the output up to the first message that ends accepts.
func readUntil(t *testing.T, link structs.SessionLink, ends func(*structs.SessionMessage) bool) (string, structs.SessionMessage) {
	t.Helper()

	var output strings.Builder
	for {
		message, err := link.Receive()
		must(t, err)
		if output.Write(message.Output); ends(&message) || message.IsLast() {
			return output.String(), message
		}
	}
}

func TestAVisitGetsAllOutputThoughItReadsOnlyAfterTheExit(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("web", "echo in $PWD; exec sleep 600"))
	dir := m.printed(key, "in ")
	m.running(key)

	// The daemon may get away, and then holds the output open.
	const script = `(setsid sleep 600 &); head -c 50000 /dev/zero; touch $0; exit 3`
	for name, terminal := range map[string]*structs.Terminal{"pipes": nil, "terminal": {}} {
		exec := &structs.ExecRequest{Command: []string{"sh", "-c", script, name}, Terminal: terminal}
		link, err := m.Visit(m.context(), Visit{Key: key, Exec: exec})
		must(t, err)
		eventually(t, "the command is done", func() bool { return exists(dir + "/" + name) })

		output, last := readUntil(t, link, (*structs.SessionMessage).IsLast)
		if len(output) != 50000 || last.ExitCode == nil || *last.ExitCode != 3 {
			t.Errorf("on %s: got %d bytes and %+v", name, len(output), last)
		}
	}
}

func TestAVisitThatIsNotReadHoldsUpNoStop(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("web", "exec sleep 600"))
	m.running(key)

	link, err := m.Visit(m.context(), Visit{Key: key, Exec: &structs.ExecRequest{Command: []string{"sh", "-c", `trap "" TERM HUP; exec yes`}}})
	must(t, err)
	readUntil(t, link, func(message *structs.SessionMessage) bool { return len(message.Output) > 0 })

	m.stop(key)
	_, last := readUntil(t, link, (*structs.SessionMessage).IsLast)
	if last.Error == nil || !strings.Contains(last.Error.Message, "has ended") {
		t.Errorf("got %+v", last)
	}
}

func TestACommandDiesWithItsSupervisorAndTheTaskDoesNot(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("web", "echo in $PWD; exec sleep 600"))
	dir, task := m.printed(key, "in "), m.running(key).PID

	const stubborn = `trap "" HUP PIPE; sleep 600 & echo $$ $! > $0.new; mv $0.new $0; wait`
	link, err := m.Visit(m.context(), Visit{Key: key, Exec: &structs.ExecRequest{Command: []string{"sh", "-c", stubborn, "visit"}}})
	must(t, err)
	readUntil(t, link, func(message *structs.SessionMessage) bool { return message.Started != nil })

	eventually(t, "the command has started its child", func() bool { return exists(dir + "/visit") })
	m.crash()
	for pid := range strings.FieldsSeq(readFile(t, dir, "visit")) {
		awaitDeath(t, atoi(pid))
	}
	wantAlive(t, true, task)
}

func TestAConnectionTakesInputAfterItsOutputHasEnded(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("web", "exec sleep 600"))
	m.running(key)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer func() { _ = listener.Close() }()

	link, err := m.Visit(m.context(), Visit{Key: key, Port: listener.Addr().(*net.TCPAddr).Port})
	must(t, err)
	must(t, listener.SetDeadline(time.Now().Add(patience)))
	conn, err := listener.AcceptTCP()
	must(t, err)
	defer func() { _ = conn.Close() }()

	_, err = conn.Write([]byte("go ahead"))
	must(t, err)
	must(t, conn.CloseWrite())
	output, _ := readUntil(t, link, func(message *structs.SessionMessage) bool { return message.EOF })

	must(t, link.Send(structs.SessionMessage{Input: []byte("thanks")}))
	must(t, link.Send(structs.SessionMessage{EOF: true}))
	input, err := io.ReadAll(conn)
	must(t, err)
	_, last := readUntil(t, link, (*structs.SessionMessage).IsLast)
	wantLines(t, []string{output, string(input), strconv.FormatBool(last.Closed)}, "go ahead", "thanks", "true")
}

func TestSampleCountsEveryProcessOfTheRun(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("busy", "dd if=/dev/zero of=/dev/null bs=16M & wait"))
	m.running(key)
	sample := func() *Sample {
		samples, err := m.Sample(m.context(), []Key{key})
		must(t, err)
		return samples[0]
	}

	var got *Sample
	eventually(t, "the child's work shows", func() bool {
		got = sample()
		return got.CPUTime >= 200*time.Millisecond && got.Memory >= 16*structs.MiB
	})
	if got.Processes != 2 || got.Memory > 32*structs.MiB || got.CPUTime > patience {
		t.Errorf("got %+v", got)
	}

	if m.stop(key); sample() != nil {
		t.Error("a run that has ended was measured")
	}
}

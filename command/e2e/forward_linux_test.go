package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/twine/twine/agent/image/imagetest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func forwardTo(c *harness.Cluster, port string) (forwarder *harness.Program, address string) {
	forwarder = c.Command("job", "forward", "web", port).Says("Forwarding", ".\n")
	return forwarder, regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(forwarder.Stdout())
}

// exchange sends all of the request, ends its side, and reads to the end.
func exchange(address string, request []byte) ([]byte, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))

	go func() {
		_, _ = conn.Write(request)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	return io.ReadAll(conn)
}

func TestForwardCarriesConnectionsToTheNewestRun(t *testing.T) {
	t.Parallel()
	harness.NeedProgram(t, "busybox", "busybox-static")
	onHostAndInContainer(t, func(t *testing.T, c *harness.Cluster, web func(string, ...string)) {
		web(`cd $TWINE_TASK_DIR; echo "hello" > index.html; mkdir -p cgi-bin; printf '#!/bin/sh\necho\nhead -c $CONTENT_LENGTH' > cgi-bin/echo
			chmod +x cgi-bin/echo; exec busybox httpd -f -p $TWINE_IP:$TWINE_PORT_HTTP`,
			`port "http" {}`, `port "unused" {}`, `stop_delay = "0s"`, `check { port = "http" }`)
		forwarder, address := forwardTo(c, "http")
		fetch := func() {
			t.Helper()
			page, err := exchange(address, []byte("GET / HTTP/1.0\r\n\r\n"))
			must(t, err)
			equal(t, "whether the page came", bytes.HasSuffix(page, []byte("\r\nhello\n")), true)
		}
		fetch()
		forwarded := c.Twine("events", "-type", "task.forwarded").Says(`default/web[0] on agent1 had its port`, `by token "admin"`)
		equal(t, "whether an event names the port", strings.Contains(forwarded.Stdout(), fmt.Sprint(c.Job("web").Tasks[0].Ports["http"])), true)

		var clients sync.WaitGroup
		for range 8 {
			clients.Go(func() {
				data := noise(1 << 20)
				answer, err := exchange(address, fmt.Appendf(nil, "POST /cgi-bin/echo HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s", len(data), data))
				if err != nil || !bytes.HasSuffix(answer, data) {
					t.Errorf("%d bytes came back for %d: %v", len(answer), len(data), err)
				}
			})
		}
		clients.Wait()

		c.Twine("job", "restart", "web")
		fetch()
		equal(t, "the warnings", forwarder.Stderr(), "")

		deaf, unused := forwardTo(c, "unused")
		_, err := exchange(unused, nil)
		equal(t, "whether a failed connection is reset", errors.Is(err, syscall.ECONNRESET), true)
		deaf.Says("nothing in default/web[0] listens on port").Kill()

		// On the machine's network, other ports are not the task's.
		checkRefused(t, c.Command("job", "forward", "web", fmt.Sprint(structs.APIPort)), "has no port", "http (")
		checkRefused(t, c.Command("job", "forward", "web"), "several ports")
		checkRefused(t, c.Command("job", "forward", "web", address[len("127.0.0.1:"):]+":http"), "address already in use")

		forwarder.Signal(syscall.SIGINT)
		forwarder.Exits(0)
	})
}

func TestForwardReachesTheLoopbackOfATaskWithItsOwnNetwork(t *testing.T) {
	t.Parallel()
	c, _, image := startBridged(t, func(base v1.Layer) v1.Image { return imagetest.Image(t, v1.Config{}, base) })
	const script = `mkdir /a /b; echo mapped > /a/index.html; echo private > /b/index.html
		httpd -p 127.0.0.1:6060 -h /b; exec httpd -f -p $(hostname -i):80 -h /a`
	c.RunJobs(contained("web", image, script, quickly, `port "http" { to = 80 }`, `check { port = "http" }`)).Exits(0)

	for port, want := range map[string]string{"http": "mapped\n", "80": "mapped\n", "6060": "private\n"} {
		session, err := c.Client().ForwardToTask(t.Context(), harness.JobID("web"), structs.SessionQuery{Port: port})
		must(t, err)
		_, err = io.WriteString(session, "GET / HTTP/1.0\r\n\r\n")
		must(t, errors.Join(err, session.CloseWrite()))

		var page bytes.Buffer
		_, err = session.Wait(&page, nil)
		must(t, err)
		equal(t, "whether port "+port+" gives "+want, bytes.HasSuffix(page.Bytes(), []byte(want)), true)
	}
}

func TestATasksSessionsAreBounded(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	c.RunJobs(job(c, "web", idle, quickly, tasks(2))).Exits(0)

	enter := func(index int) (io.Closer, error) {
		return c.Client().ExecInTask(t.Context(), harness.JobID("web"),
			structs.SessionQuery{Index: &index}, structs.ExecRequest{Command: []string{"cat"}})
	}
	var last io.Closer
	for range 128 {
		session, err := enter(0)
		must(t, err)
		t.Cleanup(func() { _ = session.Close() })
		last = session
	}
	checkRefused(t, c.Command(inWeb("true", "-index", "0")...), "128 commands and connections open")

	// They take nothing from other tasks, or from the machine's other calls.
	c.Twine(inWeb("true", "-index", "1")...)
	c.Twine("job", "logs", "web")

	must(t, last.Close())
	c.Await("there is room again", func() error {
		_, err := enter(0)
		return err
	})
}

package main

import (
	"bufio"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const hogMethod = `
One server and one agent. The service is nginx with one worker, which reserves half of the cores and compresses %d KiB of text for
each request. The hog asks for a quarter of the cores, and runs %d busy loops. The client sends %d requests a second on one connection,
from a thread with nice -20, and times each from when it was due. The three cases take turns for %d rounds of %d s.
`

const (
	pageKiB    = 32
	hogService = `echo "$CONFIG" > nginx.conf; exec nginx -e stderr -p "$PWD" -c nginx.conf`
	hogConfig  = `daemon off; master_process off; pid nginx.pid; events {}
http {
	access_log off; keepalive_requests 100000000; keepalive_timeout 1h; gzip on; gzip_types *; gzip_comp_level 6;
	client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
	server { listen %s:${port.http}; root %s; }
}`
)

// neighbour is one case, with all that has been measured of it.
type neighbour struct {
	name string
	hog  *structs.Job

	latencies []time.Duration
	hogTime   time.Duration
}

func defineHog(flags *flag.FlagSet) measurement {
	rounds := count(flags, "rounds", 5, 100, "how often each case has its turn")
	length := count(flags, "seconds", 10, 600, "the length of a turn")
	rate := count(flags, "rate", 100, 10_000, "requests a second")

	return func(t *trial, out io.Writer) {
		c, address := startHogService(t)
		cases := []*neighbour{{name: "nothing"}, {name: "an opportunistic hog", hog: hogJob(true)}, {name: "an ordinary hog", hog: hogJob(false)}}
		for range *rounds {
			for _, each := range cases {
				each.measure(t, c, func() []time.Duration { return timeRequests(t, address, *rate, *length) })
			}
		}

		rows := table{{"BESIDE", "P50", "P90", "P99", "REQUESTS", "THE HOG'S CORES"}}
		for _, each := range cases {
			cores := fmt.Sprintf("%.2f", each.hogTime.Seconds()/float64(*rounds**length))
			rows.add(slices.Concat([]string{each.name}, percentiles(each.latencies), []string{strconv.Itoa(len(each.latencies)), cores})...)
		}
		rows.print(t, out, hogMethod, pageKiB, hogLoops(), *rate, *rounds, *length)
	}
}

func hogLoops() int { return 2 * runtime.NumCPU() }

func partOfMachine(parts structs.CPU) structs.CPU {
	return structs.CPU(runtime.NumCPU()) * structs.Core / parts
}

func hogJob(opportunistic bool) *structs.Job {
	job := smallJob("hog", 1, "/bin/sh", "-c", fmt.Sprintf("for i in $(seq %d); do while :; do :; done & done; wait", hogLoops()))
	job.Opportunistic, job.Resources.CPU, job.StopTimeout = opportunistic, partOfMachine(4), new(structs.Duration(0))
	return &job
}

func startHogService(t *trial) (c *harness.Cluster, address string) {
	c = harness.Start(t, 1, 0)
	agent := c.AddAgent("-cpu", strconv.Itoa(runtime.NumCPU()), "-memory", "1GiB")
	if c.AwaitMachine(agent, structs.MachineReady).Facts.Cgroups == "" {
		t.Fatalf("CPU weights need root and cgroups")
	}
	c.Twine("entitlement", "apply", c.WriteFile("default.hcl", "entitlement \"default\" {\nreclaim { observe = \"0s\" }\n}"))

	var page []byte
	for random := rand.New(rand.NewPCG(1, 1)); len(page) < pageKiB<<10; {
		page = fmt.Appendln(page, "row", random.IntN(10_000))
	}
	t.check(os.WriteFile(filepath.Join(c.Shared, "page"), page, 0o644))

	job := smallJob("web", 1, "/bin/sh", "-c", hogService)
	job.Env = map[string]string{"CONFIG": fmt.Sprintf(hogConfig, agent.Address, c.Shared)}
	job.Ports, job.Checks = []structs.Port{{Name: "http"}}, []structs.Check{{Port: "http", Path: "/page"}}
	job.Resources = structs.TaskResources{CPU: partOfMachine(2), Memory: 256 * structs.MiB}
	t.submit(c.Client(), job)

	healthy := func(status structs.JobStatus) bool { return status.Healthy == 1 }
	task := c.AwaitJob("web", "is healthy (nginx must be installed)", healthy).Tasks[0]
	return c, net.JoinHostPort(task.Address, strconv.Itoa(task.Ports["http"]))
}

func (n *neighbour) measure(t *trial, c *harness.Cluster, load func() []time.Duration) {
	if n.hog != nil {
		t.submit(c.Client(), *n.hog)
		c.AwaitJob("hog", "runs", func(status structs.JobStatus) bool { return status.Running == 1 })
		defer c.Twine("job", "delete", "hog")
	}

	before := hogTime(c)
	n.latencies = append(n.latencies, load()...)
	n.hogTime += hogTime(c) - before
}

func hogTime(c *harness.Cluster) (total time.Duration) {
	for _, process := range c.TaskProcesses() {
		if process.Getenv("TWINE_JOB") == "hog" {
			total += process.CPUTime()
		}
	}
	return total
}

// timeRequests stands for a client on another machine, so it must not wait for a core itself. It blocks in
// the kernel on a thread of its own, since the runtime's other threads are no match for the hog.
func timeRequests(t *trial, address string, rate, seconds int) (latencies []time.Duration) {
	conn, err := net.Dial("tcp", address)
	t.check(err)
	defer conn.Close()
	socket, err := conn.(*net.TCPConn).File()
	t.check(err)
	defer socket.Close()
	t.check(unix.SetNonblock(int(socket.Fd()), false))
	t.check(unix.SetsockoptTimeval(int(socket.Fd()), unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 30}))

	failed := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), -20)
		answers, began := bufio.NewReader(blocking(socket.Fd())), time.Now()

		for i := 0; i < rate*seconds && err == nil; i++ {
			due := began.Add(time.Duration(i) * time.Second / time.Duration(rate))
			for time.Until(due) > 0 {
				_ = unix.Nanosleep(new(unix.NsecToTimespec(max(0, time.Until(due).Nanoseconds()))), nil) // A signal cuts it short.
			}
			err = fetchPage(socket, answers)
			latencies = append(latencies, time.Since(due))
		}
		failed <- err
	}()
	t.check(<-failed)
	return latencies
}

// blocking reads a socket without the runtime's poller.
type blocking uintptr

func (b blocking) Read(into []byte) (int, error) {
	for {
		switch count, err := unix.Read(int(b), into); {
		case errors.Is(err, unix.EINTR):
		case count > 0:
			return count, nil
		default:
			return 0, cmp.Or(err, io.EOF)
		}
	}
}

func fetchPage(socket io.Writer, answers *bufio.Reader) error {
	if _, err := io.WriteString(socket, "GET /page HTTP/1.1\r\nHost: web\r\nAccept-Encoding: gzip\r\n\r\n"); err != nil {
		return err
	}
	answer, err := http.ReadResponse(answers, nil)
	if err != nil {
		return err
	}
	defer answer.Body.Close()

	if answer.StatusCode != http.StatusOK || answer.Header.Get("Content-Encoding") != "gzip" {
		return fmt.Errorf("the service answered %s, with the headers %v", answer.Status, answer.Header)
	}
	_, err = io.Copy(io.Discard, answer.Body)
	return err
}

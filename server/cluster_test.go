package server_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/server"
	"github.com/twine/twine/structs"
)

// patience only bounds a test that would otherwise hang.
const patience = time.Minute

// cluster is real servers in this process, on loopback addresses of their own.
type cluster struct {
	t       *testing.T
	configs []server.Config
	servers []*server.Server
}

func newCluster(t *testing.T, size int, options ...func(*server.Config)) *cluster {
	t.Parallel()
	c := &cluster{t: t, servers: make([]*server.Server, size)}

	for i := range size {
		config := server.Config{
			DataDir: t.TempDir(), Name: fmt.Sprint("s", i), Bind: peertest.Address(), Version: "test",
			Logger: hclog.New(&hclog.LoggerOptions{Name: fmt.Sprint("s", i), Output: t.Output(), Level: hclog.Warn}),
		}
		if i > 0 {
			config.Join, config.Token = []string{c.host(0)}, c.token("server.token")
		}
		for _, option := range options {
			option(&config)
		}
		c.configs = append(c.configs, config)
		c.start(i)
	}

	eventually(t, "every server votes", func() bool {
		shards, _, err := c.client(0).Shards(t.Context(), api.ReadOptions{})
		servers, _, _ := c.client(0).Servers(t.Context(), api.ReadOptions{})
		return err == nil && len(shards[0].Servers) == size &&
			!slices.ContainsFunc(servers, func(s structs.Server) bool { return !s.Voter || !s.Up })
	})
	return c
}

func (c *cluster) start(i int) {
	c.t.Helper()
	started, err := server.Start(c.t.Context(), c.configs[i])
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = started.Close() })
	c.servers[i] = started

	select {
	case <-started.Ready():
	case <-started.Done():
		c.t.Fatal(started.Err())
	case <-time.After(patience):
		c.t.Fatal("the server did not become ready")
	}
}

func (c *cluster) host(i int) string { return c.configs[i].Bind.String() }

func (c *cluster) token(file string) func() (string, error) {
	return func() (string, error) {
		text, err := os.ReadFile(filepath.Join(c.configs[0].DataDir, file))
		return string(text), err
	}
}

func (c *cluster) admin() api.Config {
	c.t.Helper()
	return must(api.LoadConfig(filepath.Join(c.configs[0].DataDir, server.AdminFile)))(c.t)
}

// client returns a client that asks the one server first.
func (c *cluster) client(i int) *api.Client {
	c.t.Helper()
	config := c.admin()
	config.Addresses = []string{fmt.Sprintf("https://%s:%d", c.host(i), structs.APIPort)}

	client := must(api.NewClient(config, api.Options{}))(c.t)
	c.t.Cleanup(client.Close)
	return client
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func service(name string, count int) structs.Job {
	return structs.Job{Name: name, Count: &count, TaskSpec: structs.TaskSpec{Command: []string{"serve"}}}
}

func jobID(name string) structs.JobID { return structs.JobID{Entitlement: "default", Name: name} }

// machine is an agent that a test plays by hand, over the real protocol.
type machine struct {
	t           *testing.T
	credentials *peer.Credentials
	hello       peer.Hello
	conn        *peer.Conn
}

func (c *cluster) joinMachine(name string) *machine {
	c.t.Helper()
	address := peertest.Address()
	return must(c.tryJoin(name, address.String(), address, patience))(c.t)
}

func (c *cluster) tryJoin(name, address string, from netip.Addr, timeout time.Duration) (*machine, error) {
	c.t.Helper()
	facts := structs.Facts{
		Capacity: structs.Resources{CPU: structs.Core, Memory: structs.GiB},
		Topology: must(structs.ParseTopology("rack=r1"))(c.t),
	}

	ctx, cancel := context.WithTimeout(c.t.Context(), timeout)
	defer cancel()
	credentials, err := peer.Enroll(ctx, peer.EnrollConfig{
		Role: peer.RoleMachine, Hosts: []string{c.host(0)}, Token: c.token("agent.token"), Source: from,
		Request: peer.JoinRequest{Name: name, Address: address, Facts: facts},
	})
	if err != nil {
		return nil, err
	}

	hello := peer.Hello{Machine: credentials.Identity().ID, Name: name, Address: address, Facts: facts}
	return &machine{t: c.t, credentials: credentials, hello: hello}, nil
}

func (m *machine) dial(host string, protocol peer.Protocol) (*peer.Conn, error) {
	dialer := peer.Dialer{Credentials: m.credentials}
	return dialer.Dial(m.t.Context(), host, protocol, "")
}

// connect opens a stream, and beats on it until it ends.
func (m *machine) connect(host string) {
	m.t.Helper()
	conn := must(m.dial(host, peer.ProtocolStream))(m.t)
	m.t.Cleanup(func() { _ = conn.Close() })
	m.conn = conn
	m.send(peer.AgentMessage{Hello: &m.hello})

	go func() {
		for conn.Send(peer.AgentMessage{Heartbeat: &peer.Heartbeat{}}, patience) == nil {
			time.Sleep(200 * time.Millisecond)
		}
	}()
}

func (m *machine) send(message peer.AgentMessage) {
	m.t.Helper()
	if err := m.conn.Send(message, patience); err != nil {
		m.t.Fatal(err)
	}
}

// await returns the first message that is wanted.
func (m *machine) await(wanted func(peer.ServerMessage) bool) peer.ServerMessage {
	m.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		var message peer.ServerMessage
		if err := m.conn.Receive(&message, patience); err != nil {
			m.t.Fatal(err)
		}
		if wanted(message) {
			return message
		}
	}
	m.t.Fatal("the message did not come")
	return peer.ServerMessage{}
}

func (m *machine) awaitTasks(count int) *peer.Desired {
	m.t.Helper()
	return m.await(func(got peer.ServerMessage) bool { return got.Desired != nil && len(got.Desired.Assignments) == count }).Desired
}

func (m *machine) awaitRefusal() *structs.Error {
	m.t.Helper()
	return m.await(func(got peer.ServerMessage) bool { return got.Refusal != nil }).Refusal
}

// report says that a task runs, and waits for the acknowledgement.
func (m *machine) report(assignment peer.Assignment) {
	m.t.Helper()
	m.send(peer.AgentMessage{Reports: &peer.Reports{Machine: m.hello.Machine, Reports: []peer.Report{{
		Task: assignment.Task, Run: structs.RunID{Placement: assignment.Placement},
		Sequence: 1, State: structs.TaskRunning, Healthy: true,
	}}}})
	m.await(func(got peer.ServerMessage) bool { return got.Acks != nil })
}

// get asks the founder as curl would: by its address, trusting the cluster's CA.
func (c *cluster) get(path, token string) (status int) {
	c.t.Helper()
	status, _ = c.ask(0, path, token)
	return status
}

func (c *cluster) text(server int, path, token string) (body string) {
	c.t.Helper()
	_, body = c.ask(server, path, token)
	return body
}

func (c *cluster) ask(server int, path, token string) (status int, body string) {
	c.t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.admin().CA))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}

	request := must(http.NewRequestWithContext(c.t.Context(), http.MethodGet, api.Address(c.host(server))+path, nil))(c.t)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(c.t))
}

func jobsOf(jobs ...structs.Job) structs.SubmitJobsRequest {
	return structs.SubmitJobsRequest{Jobs: jobs}
}

package apitest

import (
	"context"
	"crypto/ed25519"
	cryptorand "crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/httpapi"
	"github.com/twine/twine/structs"
)

// Cluster is some servers that answer from one Backend.
type Cluster struct {
	*Backend

	Members []*Server
	// Config has the admin's token, and the address of only the first server.
	Config api.Config
}

// Server is one server of a Cluster.
type Server struct {
	*Backend

	Name    string
	Address string
	// Stale makes the server act as if it had no leader.
	Stale atomic.Bool
	HTTP  *http.Server
	Trail Trail

	listener *freezingListener
}

// Start serves a new Backend on so many random loopback addresses, until the test ends.
func Start(t testing.TB, servers int) *Cluster {
	t.Helper()

	certificate, authority := selfSigned(t)
	cluster := &Cluster{Backend: NewBackend(), Config: api.Config{CA: authority, Token: AdminSecret}}

	for i := range servers {
		host := fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(250), 1+rand.IntN(250))
		server := &Server{Backend: cluster.Backend, Name: fmt.Sprint("s", i), Address: api.Address(host)}
		server.serve(t, host, certificate)

		cluster.Members = append(cluster.Members, server)
		cluster.Update(func(s *State) {
			s.Servers = append(s.Servers, structs.Server{
				Name: server.Name, Address: host, Voter: true, Leader: i == 0, Up: true, Version: "1.0",
			})
		})
	}

	cluster.Config.Addresses = []string{cluster.Members[0].Address}
	return cluster
}

func (s *Server) serve(t testing.TB, host string, certificate tls.Certificate) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(structs.APIPort)))
	if err != nil {
		t.Fatal(err)
	}
	s.listener = &freezingListener{Listener: listener, closed: make(chan struct{})}

	tlsConfig := &tls.Config{Certificates: []tls.Certificate{certificate}}
	s.HTTP = httpapi.NewServer(httpapi.New(s.HandlerConfig()), tlsConfig, hclog.NewNullLogger())
	go func() { _ = s.HTTP.ServeTLS(s.listener, "", "") }()
	t.Cleanup(s.Kill)
}

// HandlerConfig returns what the server's handler is made from.
func (s *Server) HandlerConfig() httpapi.Config {
	return httpapi.Config{
		Auth: s, Cluster: s, Jobs: s, Plans: s, Moves: s, Control: s, Drains: s, Windows: s, Versions: s,
		Logs: s, Tasks: s, Services: s, Machines: s, Events: s, Entitlements: s, Profiles: s, Shards: s, Backups: s,
		Schedulers: s, Loads: s,
		Queues: s,
		Tokens: s, Audit: &s.Trail, Discovery: s, Secrets: s, Keys: s, Volumes: s, Schedules: s, Power: s, Checkups: s, Upgrades: s,
		Links: s, Trends: s,
	}
}

// Kill closes the server's port and connections at once.
func (s *Server) Kill() {
	_ = s.listener.Close()
	_ = s.HTTP.Close()
}

// Freeze makes the server act as a stopped process does: connections stay open, and nothing comes of them.
func (s *Server) Freeze() { s.listener.frozen.Store(true) }

// Sync implements httpapi.Cluster.
func (s *Server) Sync(context.Context, string, string) []string {
	if s.Stale.Load() {
		return []string{"root"}
	}
	return nil
}

// Gaps implements httpapi.Cluster.
func (s *Server) Gaps(string) (found, proven uint64) { return 0, 0 }

// Health implements httpapi.Cluster.
func (s *Server) Health() structs.Health { return structs.Health{OK: !s.Stale.Load()} }

// Cluster implements httpapi.Cluster.
func (s *Server) Cluster() structs.Cluster { return structs.Cluster{ID: "test", Server: s.Name} }

func selfSigned(t testing.TB) (certificate tls.Certificate, authority string) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}

	template := &x509.Certificate{
		DNSNames: []string{api.ServerName}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(cryptorand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}

	authority = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, authority
}

// Await returns once the condition holds, and fails the test if it never does.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()

	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// AwaitWatchers returns once exactly so many blocking reads and followed streams are open.
func (b *Backend) AwaitWatchers(t testing.TB, count int) {
	t.Helper()
	Await(t, fmt.Sprint(count, " watchers"), func() bool {
		return Look(b, func(s *State) bool { return s.Watchers == count })
	})
}

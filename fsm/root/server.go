package root

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// TopicServers changes with the list of servers, and so with the groups' members.
const TopicServers fsm.Topic = "servers"

const (
	maxServers        = 100
	maxRemovedServers = 1000
)

// Server is one server's record.
type Server struct {
	ID      string `codec:"id"`
	Name    string `codec:"name"`
	Address string `codec:"address"`
	Version string `codec:"version"`
	// Topology has only the levels that its operator gave.
	Topology structs.Topology `codec:"topology,omitempty"`
	// FeatureLevel is the highest that the server supports.
	FeatureLevel int `codec:"feature_level"`
	// Seniority is lower for a server that joined earlier. Root sets it.
	Seniority uint64 `codec:"seniority,omitempty"`
}

var serverCommands = []Command{&JoinServer{}, &DescribeServer{}, &RemoveServer{}}

var serverTable = fsm.MapTable("servers",
	func(s *State) *fsm.Map[string, *Server] { return &s.servers },
	func(server *Server) string { return server.ID })

// Server returns the server with the id, or nil.
func (s *State) Server(id string) *Server { return s.servers.Get(id) }

// ServerNamed returns the server with the name, or nil.
func (s *State) ServerNamed(name string) *Server {
	for server := range s.servers.Values() {
		if server.Name == name {
			return server
		}
	}
	return nil
}

// Servers returns the servers, the longest-serving first.
func (s *State) Servers() []*Server {
	return slices.SortedFunc(s.servers.Values(), func(a, b *Server) int { return cmp.Compare(a.Seniority, b.Seniority) })
}

// ServerHosts returns the servers' addresses.
func (s *State) ServerHosts() []string {
	var hosts []string
	for _, server := range s.Servers() {
		hosts = append(hosts, server.Address)
	}
	return hosts
}

// ErrRemoved is what a server that has been removed is told.
var ErrRemoved = structs.Errorf(structs.CodeForbidden,
	"this server was removed from the cluster: to join again, empty its data dir and start it with -join")

// CheckNotRemoved refuses a server that has been removed.
func (s *State) CheckNotRemoved(id string) error {
	if s.Cluster != nil && slices.Contains(s.Cluster.RemovedServers, id) {
		return ErrRemoved
	}
	return nil
}

// JoinServer adds a server. One with the name and address of another is that one
// with its disk wiped, and replaces it.
type JoinServer struct {
	Server Server `codec:"server"`
}

// Kind implements fsm.Command.
func (*JoinServer) Kind() string { return "server.join" }

// Apply implements fsm.Command.
func (c *JoinServer) Apply(step *fsm.Step, s *State) (any, error) {
	if s.Server(c.Server.ID) != nil {
		return nil, nil
	}

	if old := s.ServerNamed(c.Server.Name); old != nil && old.Address == c.Server.Address {
		s.removeServer(step, old, "was replaced by one with an empty data dir")
	}
	if err := s.checkServer(c.Server); err != nil {
		return nil, err
	}
	if s.servers.Len() >= maxServers {
		return nil, structs.Errorf(structs.CodeTooLarge, "a cluster has at most %d servers", maxServers)
	}

	s.addServer(step, c.Server)
	s.serverEvent(step, "server.joined", &c.Server, "joined from "+c.Server.Address)
	return nil, nil
}

// DescribeServer records a server's new name, address or release.
type DescribeServer struct {
	Server Server `codec:"server"`
}

// Kind implements fsm.Command.
func (*DescribeServer) Kind() string { return "server.describe" }

// Apply implements fsm.Command.
func (c *DescribeServer) Apply(step *fsm.Step, s *State) (any, error) {
	if err := s.checkServer(c.Server); err != nil {
		return nil, err
	}
	old := s.Server(c.Server.ID)
	if old == nil {
		return nil, structs.Errorf(structs.CodeNotFound, "no server has the id %s", c.Server.ID)
	}

	c.Server.Seniority = old.Seniority
	if c.Server != *old {
		s.servers.Set(old.ID, &c.Server)
		s.serversChanged(step)
		s.serverEvent(step, "server.updated", &c.Server,
			fmt.Sprintf("is at %s and runs %s", c.Server.Address, c.Server.Version))
	}
	return nil, nil
}

// RemoveServer takes a server out of every group, for good.
type RemoveServer struct {
	Name string `codec:"name"`
}

// Kind implements fsm.Command.
func (*RemoveServer) Kind() string { return "server.remove" }

// Apply implements fsm.Command.
func (c *RemoveServer) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		server := s.ServerNamed(c.Name)
		if server == nil {
			return nil, structs.Errorf(structs.CodeNotFound, "server %q does not exist: see `twine server list`", c.Name)
		}
		if s.servers.Len() == 1 {
			return nil, structs.Errorf(structs.CodeConflict, "%s is the only server: join another first", c.Name)
		}

		s.removeServer(step, server, "was removed")
		return nil, nil
	})
}

func (s *State) checkServer(server Server) error {
	if err := s.CheckNotRemoved(server.ID); err != nil {
		return err
	}
	if server.FeatureLevel < s.Cluster.FeatureLevel {
		return structs.Errorf(structs.CodeInvalid,
			"the cluster is at feature level %d, and this server supports %d: run a newer Twine",
			s.Cluster.FeatureLevel, server.FeatureLevel)
	}
	if holder := s.ServerNamed(server.Name); holder != nil && holder.ID != server.ID {
		return structs.Errorf(structs.CodeConflict,
			"the name %q belongs to the server at %s: choose another with -name, or run `twine server remove %s`",
			holder.Name, holder.Address, holder.Name)
	}
	return nil
}

func (s *State) addServer(step *fsm.Step, server Server) {
	server.Seniority = s.Cluster.ServersRevision + 1
	s.servers.Set(server.ID, &server)
	s.serversChanged(step)
}

func (s *State) removeServer(step *fsm.Step, server *Server, how string) {
	s.servers.Delete(server.ID)
	s.serversChanged(step)

	removed := append(slices.Clone(s.Cluster.RemovedServers), server.ID)
	s.Cluster.RemovedServers = removed[max(0, len(removed)-maxRemovedServers):]
	s.serverEvent(step, "server.removed", server, how)
}

// serversChanged leaves the state with a Cluster of its own, which the caller may change.
func (s *State) serversChanged(step *fsm.Step) {
	cluster := *s.Cluster
	cluster.ServersRevision++
	s.Cluster = &cluster

	s.seatShards(step)
	step.Changed(fsm.Change{Topic: TopicServers})
}

func (s *State) serverEvent(step *fsm.Step, kind string, server *Server, what string) {
	s.Events.Add(step, structs.Event{Type: kind, Server: server.Name, Message: "server " + server.Name + " " + what})
}

package structs

// The ports that a member listens on.
const (
	APIPort    = 7646
	PeerPort   = 7647
	GossipPort = 7648
)

// Server is a member of the control plane.
type Server struct {
	Name string `json:"name"`
	// ID tells it from an earlier server of the same name.
	ID string `json:"id"`
	// Address is the host that the server advertises, with no port.
	Address string `json:"address"`
	// Voter and Leader are of the root group.
	Voter  bool `json:"voter"`
	Leader bool `json:"leader"`
	// Up is the answering server's view, from gossip.
	Up bool `json:"up"`
	// Version is its release.
	Version string `json:"version"`
}

// Health is the answer of /v1/health, which needs no token.
type Health struct {
	// OK says that this server knows a leader of each of its groups.
	OK bool `json:"ok"`
}

// Cluster describes the cluster as a whole.
type Cluster struct {
	// ID is made when the cluster is founded.
	ID string `json:"id"`
	// FeatureLevel is the least that a server's build must support.
	FeatureLevel int `json:"feature_level"`
	// Server and Version are the name and release of the server that answered.
	Server  string `json:"server"`
	Version string `json:"version"`
}

// ResumeClusterRequest gives up on the machines that vanished together.
type ResumeClusterRequest struct {
	// DryRun asks for the answer, or the refusal, and changes nothing.
	DryRun bool `json:"dry_run,omitempty"`
}

// ResumeClusterResponse says what `operator resume` set free.
type ResumeClusterResponse struct {
	// Machines are those that are down and whose tasks will now be replaced.
	Machines []string `json:"machines"`
}

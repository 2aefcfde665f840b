package structs

// Shard is a Raft group that owns some entitlements, with their jobs and tasks.
type Shard struct {
	Name string `json:"name"`
	// Leader is a server's name, or empty while there is none.
	Leader       string   `json:"leader"`
	Servers      []string `json:"servers"`
	Entitlements []string `json:"entitlements"`
}

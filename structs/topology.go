package structs

import "strings"

// Topology is a machine's place, from the widest fault domain to the narrowest.
type Topology struct {
	Region     string `json:"region"`
	Datacenter string `json:"datacenter"`
	// MSB is the main switchboard: the largest unit that fails alone.
	MSB  string `json:"msb"`
	Row  string `json:"row"`
	Rack string `json:"rack"`
}

// String returns "REGION/DATACENTER/MSB/ROW/RACK".
func (t Topology) String() string {
	return strings.Join([]string{t.Region, t.Datacenter, t.MSB, t.Row, t.Rack}, "/")
}

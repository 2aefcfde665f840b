package structs

import (
	"cmp"
	"slices"
	"strings"
)

// Topology is a machine's place, from the widest fault domain to the narrowest.
type Topology struct {
	Region string `json:"region"`
	// Datacenter lies in the region.
	Datacenter string `json:"datacenter"`
	// MSB is the main switchboard: the largest unit that fails alone.
	MSB string `json:"msb"`
	// Row lies under the MSB, and Rack in the row.
	Row  string `json:"row"`
	Rack string `json:"rack"`
}

// String returns "REGION/DATACENTER/MSB/ROW/RACK".
func (t Topology) String() string {
	return strings.Join([]string{t.Region, t.Datacenter, t.MSB, t.Row, t.Rack}, "/")
}

// Paths returns the path of each domain that it lies in, from its region, "us-east", to its rack.
func (t Topology) Paths() (paths [5]string) {
	whole, end := t.String(), -1
	for i, level := range t.levels() {
		end += 1 + len(*level)
		paths[i] = whole[:end]
	}
	return paths
}

// In reports whether it lies in the domain with the path.
func (t Topology) In(path string) bool {
	for _, level := range [...]string{t.Region, t.Datacenter, t.MSB, t.Row, t.Rack} {
		name, rest, more := strings.Cut(path, "/")
		if name != level || !more {
			return name == level
		}
		path = rest
	}
	return false
}

// DefaultTopologyLevel is the name of each level that a machine's operator left out.
const DefaultTopologyLevel = "default"

// levelNames are in the order of Topology.levels.
var levelNames = []string{"region", "datacenter", "msb", "row", "rack"}

func (t *Topology) levels() []*string {
	return []*string{&t.Region, &t.Datacenter, &t.MSB, &t.Row, &t.Rack}
}

// ParseTopology reads a place by position, "us-east/dc1/msb1/row1/rack1", or by
// name, "dc=a,rack=r7". A level that is left out is DefaultTopologyLevel.
func ParseTopology(text string) (Topology, error) {
	topology, err := parseLevels(text)
	if err != nil {
		return Topology{}, err
	}

	for _, level := range topology.levels() {
		*level = cmp.Or(*level, DefaultTopologyLevel)
	}
	return topology, nil
}

// within reports whether t has each level that the place sets.
func (t Topology) within(place Topology) bool {
	own := t.levels()
	for i, level := range place.levels() {
		if *level != "" && *level != *own[i] {
			return false
		}
	}
	return true
}

// parseLevels is ParseTopology that leaves empty the levels which are left out.
func parseLevels(text string) (Topology, error) {
	values := strings.Split(text, "/")
	if strings.Contains(text, "=") {
		var err error
		if values, err = levelsByName(text); err != nil {
			return Topology{}, err
		}
	}
	if len(values) > len(levelNames) {
		return Topology{}, invalid("topology %s has %d levels; there are five: %s",
			quote(text), len(values), strings.Join(levelNames, "/"))
	}

	var topology Topology
	for i, level := range topology.levels() {
		if i < len(values) {
			*level = strings.TrimSpace(values[i])
		}
	}

	if err := topology.validate(); err != nil {
		return Topology{}, err
	}
	return topology, nil
}

// levelsByName puts the values of "dc=a,rack=r7" in the order of the levels.
func levelsByName(text string) ([]string, error) {
	values := make([]string, len(levelNames))
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(pair, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if name == "dc" {
			name = "datacenter"
		}

		switch i := slices.Index(levelNames, name); {
		case i < 0:
			return nil, invalid("%s is not a topology level; use region, dc, msb, row or rack", quote(name))
		case value == "":
			return nil, invalid("topology level %s has no value; write %s=NAME", name, name)
		case values[i] != "":
			return nil, invalid("topology level %s is given twice", name)
		default:
			values[i] = value
		}
	}
	return values, nil
}

// validate checks the levels that are set.
func (t Topology) validate() error {
	for i, level := range t.levels() {
		if *level == "" {
			continue
		}
		if err := validateHostName(levelNames[i], *level, MaxNameLength); err != nil {
			return err
		}
	}
	return nil
}

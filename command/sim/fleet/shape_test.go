package fleet

import (
	"testing"

	"github.com/twine/twine/structs"
)

func TestALevelThatIsGivenIsNotDealtOut(t *testing.T) {
	shape := Shape{Regions: 1, Datacenters: 2, MSBs: 5}
	if got := shape.Machine(4013).Facts.Topology.String(); got != "region1/dc2/msb2/row2/rack1" {
		t.Errorf("got %s", got)
	}

	shape.Facts.Topology, _ = structs.ParseTopology("msb=m7")
	if got := shape.Machine(83).Facts.Topology.String(); got != "region1/dc2/m7/row1/rack2" {
		t.Errorf("got %s", got)
	}
}

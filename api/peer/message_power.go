package peer

import (
	"time"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

// The timing of power readings.
const (
	// PowerInterval is how often an agent reports while its machine is in a domain that has a limit, and LoadInterval while it is not.
	PowerInterval = 500 * time.Millisecond
	LoadInterval  = 20 * time.Second
	// OrderInterval is the longest between two orders to a limited machine. After OrderTimeout with none, it keeps to its share.
	OrderInterval = 2 * time.Second
	OrderTimeout  = 6 * time.Second
)

// MaxPowerClasses is the number of priorities.
const MaxPowerClasses = structs.MaxPriority + 1

// PowerReport is what a machine draws now. It is never logged.
type PowerReport struct {
	capping.Reading

	Machine string `codec:"machine"`
	// Source is PowerMeasured for a meter of the whole machine, PowerPartlyMeasured for RAPL or GPUs, and else PowerEstimated.
	Source structs.PowerSource `codec:"source"`
	// CPU is the load of its tasks and Network that of its busiest link, up to structs.FullLoad.
	CPU     int `codec:"cpu,omitempty"`
	Network int `codec:"network,omitempty"`
	// Problem says why a sensor is not believed, or why a cap cannot be enforced.
	Problem string `codec:"problem,omitempty"`
}

// PowerOrder is all that an agent is told of power. It follows the first report on a stream, and each change. While
// the machine is limited, it is also repeated, but only for as long as the server hears from root's leader.
type PowerOrder struct {
	Model structs.PowerModel `codec:"model" json:"model"`
	// Share is the most that it may draw with no orders. It is 0 if the machine is in no domain that has a limit.
	Share structs.Watts `codec:"share,omitempty" json:"share,omitempty"`
	Caps  []capping.Cap `codec:"caps,omitempty" json:"caps,omitempty"`
	// Priorities has those of the machine's jobs, by ENTITLEMENT/NAME. A job that it lacks has structs.MaxPriority.
	Priorities map[string]int `codec:"priorities,omitempty" json:"priorities,omitempty"`
}

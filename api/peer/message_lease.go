package peer

import (
	"time"

	"github.com/twine/twine/structs"
)

// LeaseRequest asks for the leases of all of a machine's placements that have one.
type LeaseRequest struct {
	Machine string `codec:"machine"`
	// BootID tells this boot of the machine from any other, and from a copy of it.
	BootID string `codec:"boot_id"`
	// AskedAt is the machine's boot clock, read before the request was sent.
	AskedAt time.Duration `codec:"asked_at"`
}

// LeaseGrant lets each of the placements run until its lease has passed since AskedAt,
// however late this arrives. A request that is not granted has no answer.
type LeaseGrant struct {
	Machine    string        `codec:"machine"`
	AskedAt    time.Duration `codec:"asked_at"`
	Placements []Leased      `codec:"placements"`
}

// Leased names a placement.
type Leased struct {
	Task      structs.TaskID `codec:"task"`
	Placement uint64         `codec:"placement"`
}

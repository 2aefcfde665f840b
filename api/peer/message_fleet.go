package peer

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/twine/twine/structs"
)

// MaxSimulated bounds the machines in one Simulate.
const MaxSimulated = 500

// Simulate adds simulated machines to the stream of a fleet, and registers those that
// are new. The fleet sends the next one when a Simulating has answered it, and sends
// them all again on each new stream.
type Simulate struct {
	Machines []SimulatedMachine `codec:"machines"`
}

// SimulatedMachine is a machine that runs no process. Its address is that of the fleet's Hello.
type SimulatedMachine struct {
	Name  string        `codec:"name"`
	Facts structs.Facts `codec:"facts"`
}

// Simulating says how many machines the stream now speaks for.
type Simulating struct {
	Machines int `codec:"machines"`
}

// SimulatedID returns the id of the simulated machine with the name. No real machine has such an id.
func SimulatedID(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:10]) + "sim"
}

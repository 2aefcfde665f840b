package peer

import "github.com/twine/twine/structs"

// ProfileTarget is the host profile that a machine is to have. One with no name asks for the machine's own settings.
type ProfileTarget struct {
	// Serial rises each time that root gives the machine a target. Within a generation
	// of the cluster an agent ignores a lower one, and does not try again one that failed.
	Serial   uint64               `codec:"serial"`
	Name     string               `codec:"name,omitempty"`
	Version  int                  `codec:"version,omitempty"`
	Settings structs.HostSettings `codec:"settings"`
}

package peer

import "github.com/twine/twine/structs"

// MaxVolumeFindings bounds the findings in one message.
const MaxVolumeFindings = 500

// VolumeID names a volume. No two ever have the same.
type VolumeID struct {
	Task structs.TaskID `codec:"task"`
	Name string         `codec:"name"`
	ID   uint64         `codec:"id"`
}

// Volume is what the servers have stored of one of a machine's volumes. A directory that is not among them is left alone.
type Volume struct {
	VolumeID

	// Made says that it may hold data, so that it must never be made again.
	Made    bool          `codec:"made,omitempty"`
	Missing bool          `codec:"missing,omitempty"`
	Used    structs.Bytes `codec:"used,omitempty"`
	// Delete says that an operator has deleted it, and that no placement has it.
	Delete bool `codec:"delete,omitempty"`
}

// VolumeFindings has the volumes that are not as the desired set says. An agent repeats it until they are.
type VolumeFindings struct {
	Machine  string          `codec:"machine"`
	Findings []VolumeFinding `codec:"findings"`
}

// VolumeFinding is how a volume is on the disk.
type VolumeFinding struct {
	VolumeID

	Present bool          `codec:"present,omitempty"`
	Used    structs.Bytes `codec:"used,omitempty"`
	Deleted bool          `codec:"deleted,omitempty"`
}

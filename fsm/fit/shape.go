package fit

import "github.com/twine/twine/structs"

// Shape is one version of a host profile, as a machine is given it. The zero value is a machine's own settings.
type Shape struct {
	Profile string `codec:"profile,omitempty"`
	Version int    `codec:"version,omitempty"`
	// Hash is that of the Settings, which are shared and never written to.
	Hash     string                `codec:"hash,omitempty"`
	Settings *structs.HostSettings `codec:"settings,omitempty"`
}

// Like reports whether a machine that has the one shape needs no switch for the other.
func (s Shape) Like(other Shape) bool { return s.Profile == other.Profile && s.Hash == other.Hash }

// Reshape changes what the machine offers to what it does with the shape. It comes after Offer.
func (r *Room) Reshape(shape Shape) {
	if shape.Settings != nil {
		r.Capacity = shape.Settings.Reshape(r.Capacity)
	}
}

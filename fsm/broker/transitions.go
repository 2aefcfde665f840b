package broker

import (
	"bytes"
	"cmp"
	"net/netip"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Description is what an agent says of its own machine.
type Description struct {
	Name    string        `codec:"name"`
	Address string        `codec:"address"`
	Facts   structs.Facts `codec:"facts"`
}

// Validate refuses a description that must not be stored.
func (d Description) Validate() error {
	return cmp.Or(structs.ValidateMemberName("machine", d.Name), ValidateAddress(d.Address), d.Facts.Validate())
}

// ValidateAddress refuses a member's address that is not a plain IP address.
func ValidateAddress(text string) error {
	if address, err := netip.ParseAddr(text); err != nil || address.IsUnspecified() || address.Zone() != "" {
		return structs.Errorf(structs.CodeInvalid, "%.60q is not an address that other members can reach", text)
	}
	return nil
}

// Matches reports whether the record already says what the description does.
func (m *Machine) Matches(description Description) bool {
	stored := Description{Name: m.Name, Address: m.Address, Facts: *m.Facts}
	return bytes.Equal(fsm.Marshal(stored), fsm.Marshal(description))
}

// Add records a new, free machine.
func (m *Machines) Add(step *fsm.Step, id, keyID string, description Description) error {
	if removal := m.Removed(id); removal != nil {
		return removal.Refusal()
	}
	return m.describe(step, Machine{ID: id, KeyID: keyID, JoinedAt: step.Now, GossipPool: m.pools.open()}, description)
}

// AddSimulated records a new, free machine of a simulated fleet.
func (m *Machines) AddSimulated(step *fsm.Step, id, keyID string, description Description) error {
	machine := Machine{ID: id, KeyID: keyID, JoinedAt: step.Now, GossipPool: noPool}
	if removal := m.Removed(id); removal != nil {
		machine.Epoch, machine.Revision = removal.Epoch, removal.Revision
		m.removals.forget(removal)
	}
	return m.describe(step, machine, description)
}

// Describe replaces a machine's key and description.
func (m *Machines) Describe(step *fsm.Step, machine *Machine, keyID string, description Description) error {
	changed := *machine
	changed.KeyID = keyID
	return m.describe(step, changed, description)
}

func (m *Machines) describe(step *fsm.Step, machine Machine, description Description) error {
	if holder := m.Named(description.Name); holder != nil && holder.ID != machine.ID {
		return NameTaken(holder)
	}

	if machine.Address != description.Address {
		machine.FormerAddress = machine.Address
	}
	machine.Name, machine.Address, machine.Facts = description.Name, description.Address, fsm.Intern(&description.Facts)
	machine.Revision++
	m.Grid.wire(&machine)
	m.put(step, &machine)
	return nil
}

// NameTaken returns the refusal for a machine that asks for the holder's name.
func NameTaken(holder *Machine) error {
	return structs.Errorf(structs.CodeConflict,
		"the name %q belongs to the machine at %s: give this machine another with -name", holder.Name, holder.Address)
}

// Package handoff moves machines into entitlements. Root grants a machine, and the
// owner's shard copies the grant. Each step is stored and can be repeated, so a new
// leader goes on from the state alone. The package knows nothing of tasks.
package handoff

import (
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// maxGrants bounds the machines in one log entry of root.
const maxGrants = 2000

// Grants returns the grants that root should make, or nil. The default entitlement
// has no quota and no rival, so it gets every free machine that is up.
func Grants(state *root.State) *root.GrantMachines {
	var grants []root.Grant
	for machine := range state.Machines.Free() {
		if len(grants) == maxGrants {
			break
		}
		if machine.DownSince.IsZero() {
			grants = append(grants,
				root.Grant{Machine: machine.ID, Epoch: machine.Epoch, Entitlement: structs.DefaultEntitlement})
		}
	}

	if len(grants) == 0 {
		return nil
	}
	return &root.GrantMachines{Grants: grants}
}

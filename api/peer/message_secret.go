package peer

import "github.com/twine/twine/structs"

// SecretID names one value of a secret. Version 0 is the newest, which a registry login always is.
type SecretID struct {
	Entitlement string `codec:"entitlement" json:"entitlement"`
	Name        string `codec:"name" json:"name"`
	Version     int    `codec:"version" json:"version"`
}

// Secret is a value in the clear, on its way to the machine of a task that needs it.
type Secret struct {
	ID    SecretID `codec:"id" json:"id"`
	Value []byte   `codec:"value" json:"value"`
}

// SecretsOf returns all that a task of the entitlement needs.
func SecretsOf(entitlement string, spec *structs.TaskSpec) (ids []SecretID) {
	for _, name := range spec.TaskSecrets() {
		ids = append(ids, SecretID{Entitlement: entitlement, Name: name, Version: spec.SecretVersions[name]})
	}
	if spec.RegistryLogin != "" {
		ids = append(ids, SecretID{Entitlement: entitlement, Name: spec.RegistryLogin})
	}
	return ids
}

// NeededSecrets returns those of all the set's tasks. A nil set needs none.
func (d *Desired) NeededSecrets() map[SecretID]bool {
	needed := map[SecretID]bool{}
	for i := 0; d != nil && i < len(d.Assignments); i++ {
		if spec := d.Specs[d.Assignments[i].Spec]; spec != nil {
			for _, id := range SecretsOf(d.Assignments[i].Task.Entitlement, spec) {
				needed[id] = true
			}
		}
	}
	return needed
}

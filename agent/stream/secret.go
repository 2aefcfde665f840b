package stream

import "github.com/twine/twine/api/peer"

type secretValues = map[peer.SecretID][]byte

// heldSecrets are those that one connection has brought: ahead of the next set, and for the last of each kind.
type heldSecrets struct {
	ahead    secretValues
	previous map[bool]secretValues
}

func (h *heldSecrets) add(secrets []peer.Secret) {
	for _, secret := range secrets {
		h.ahead[secret.ID] = secret.Value
	}
}

// fill gives a set, which has its specs, the secrets that it needs. A server that lacks the key sends none.
func (h *heldSecrets) fill(desired *peer.Desired) {
	for id := range desired.NeededSecrets() {
		for _, known := range []secretValues{h.previous[desired.Fleet], h.ahead} {
			if value := known[id]; value != nil && desired.Secrets == nil {
				desired.Secrets = secretValues{id: value}
			} else if value != nil {
				desired.Secrets[id] = value
			}
		}
	}
	h.ahead, h.previous[desired.Fleet] = secretValues{}, desired.Secrets
}

package stream

import (
	"bytes"
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
)

const (
	maxSecretsInFrame = 64
	// keyRetry is the wait before a secret that could not be unsealed is tried again.
	keyRetry = time.Second
)

// sendSecrets sends those of a set that the stream's last set of its kind did not have. They come from the
// state that the set does, or a later one. A simulated machine has no process to give them to, and gets none.
func (p *pusher) sendSecrets(desired *peer.Desired) error {
	if p.fleet {
		return nil
	}

	var fresh []peer.Secret
	before, sent := p.secrets[desired.Fleet], map[peer.SecretID][]byte{}
	for id := range desired.NeededSecrets() {
		value := p.secretValue(id, desired.Fleet)
		if value == nil {
			continue
		}

		if !bytes.Equal(before[id], value.Sealed.Fingerprint) {
			plain, err := p.Keys.Unseal(id.Entitlement, id.Name, value.Sealed)
			if err != nil {
				p.keyWarning.Do(func() { p.Logger.Warn("a task waits for a secret", "machine", p.description.Name, "error", err) })
				p.secretsOwed = true
				continue
			}
			fresh = append(fresh, peer.Secret{ID: id, Value: plain})
		}
		sent[id] = value.Sealed.Fingerprint
	}
	p.secrets[desired.Fleet] = sent

	for some := range slices.Chunk(fresh, maxSecretsInFrame) {
		if err := p.send(peer.ServerMessage{Secrets: some}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) secretValue(id peer.SecretID, fleet bool) *shard.SecretValue {
	state := s.Replicas.Fleet.Store.State()
	if !fleet {
		state = s.Replicas.StateOf(id.Entitlement)
	}
	if entitlement := state.Entitlement(id.Entitlement); entitlement != nil {
		return entitlement.Secret(id.Name).Value(id.Version)
	}
	return nil
}

// retrySecrets has the machine's sets sent again soon, if they have lacked a secret. One such wait runs at a time.
func (p *pusher) retrySecrets() {
	if p.secretsOwed && time.Since(p.secretsRetriedAt) >= keyRetry {
		machine := p.conn.Identity().ID
		p.secretsRetriedAt = time.Now()
		time.AfterFunc(keyRetry, func() { p.outbox.touch(setID{machine, false}, setID{machine, true}) })
	}
	p.secretsOwed = false
}

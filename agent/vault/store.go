package vault

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/moby/sys/atomicwriter"

	"github.com/twine/twine/api/peer"
)

const storeFile = "secrets.json"

// Store has the secrets of an agent's tasks, so that those can be restarted while the servers are away.
type Store struct {
	link string

	mutex  sync.Mutex
	values map[peer.SecretID][]byte
}

// Open returns the store behind a link. What cannot be read is sent again by the servers.
func Open(link string) *Store {
	s := &Store{link: link, values: map[peer.SecretID][]byte{}}
	if dir := Find(link); dir != "" {
		var stored []peer.Secret
		text, _ := os.ReadFile(filepath.Join(dir, storeFile))
		_ = json.Unmarshal(text, &stored)
		for _, secret := range stored {
			s.values[secret.ID] = secret.Value
		}
	}
	return s
}

// Get returns a secret's value, or nil.
func (s *Store) Get(id peer.SecretID) []byte {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.values[id]
}

// Update adds values, and keeps only those that are needed. After an error they are still held by this process.
func (s *Store) Update(added map[peer.SecretID][]byte, needed map[peer.SecretID]bool) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	before := maps.Clone(s.values)
	maps.Copy(s.values, added)
	maps.DeleteFunc(s.values, func(id peer.SecretID, _ []byte) bool { return !needed[id] })
	if maps.EqualFunc(before, s.values, bytes.Equal) {
		return nil
	}
	if len(s.values) == 0 {
		return Remove(s.link)
	}

	var stored []peer.Secret
	for id, value := range s.values {
		stored = append(stored, peer.Secret{ID: id, Value: value})
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	dir, err := Ensure(s.link)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(filepath.Join(dir, storeFile), text, 0o600)
}

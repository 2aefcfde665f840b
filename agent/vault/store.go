package vault

import (
	"bytes"
	"errors"
	"maps"
	"path/filepath"
	"sync"

	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/api/peer"
)

const (
	storeFileName   = "secrets.json"
	storeFileFormat = 1
)

type storeFile struct {
	Format  int           `json:"format"`
	Secrets []peer.Secret `json:"secrets"`
}

// Store has the secrets of an agent's tasks, so that those can be restarted while the servers are away.
type Store struct {
	link string

	mutex  sync.Mutex
	values map[peer.SecretID][]byte
}

// Open returns the store behind a link. What is damaged is sent again by the servers.
func Open(link string) (*Store, error) {
	s := &Store{link: link, values: map[peer.SecretID][]byte{}}
	dir := Find(link)
	if dir == "" {
		return s, nil
	}

	stored, err := durable.ReadJSON[storeFile](filepath.Join(dir, storeFileName), storeFileFormat)
	if errors.Is(err, durable.ErrNewer) {
		return nil, err
	}
	for _, secret := range stored.Secrets {
		s.values[secret.ID] = secret.Value
	}
	return s, nil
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

	stored := storeFile{Format: storeFileFormat}
	for id, value := range s.values {
		stored.Secrets = append(stored.Secrets, peer.Secret{ID: id, Value: value})
	}

	dir, err := Ensure(s.link)
	if err != nil {
		return err
	}
	return durable.WriteJSON(filepath.Join(dir, storeFileName), stored)
}

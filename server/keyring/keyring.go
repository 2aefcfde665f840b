// Package keyring holds the keys that secrets are sealed with. They lie in a file on each server and pass
// only between servers, so no log or snapshot has both a secret and its key. It knows nothing of jobs.
package keyring

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// File is in the server's directory. It has one key on each line, in hexadecimal.
const File = "secrets.key"

const keyBytes = 32

// Ring is one server's keys.
type Ring struct {
	path string

	mutex sync.Mutex
	keys  map[string][]byte
}

// Open reads the keys in a server's directory, which may have none yet.
func Open(dir string) (*Ring, error) {
	r := &Ring{path: filepath.Join(dir, File), keys: map[string][]byte{}}
	text, err := os.ReadFile(r.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	for _, line := range strings.Fields(string(text)) {
		key, err := hex.DecodeString(line)
		if err != nil || len(key) != keyBytes {
			return nil, fmt.Errorf("%s is damaged: restore it, or move it away if another server has the key", r.path)
		}
		r.keys[idOf(key)] = key
	}
	return r, nil
}

func idOf(key []byte) string { return hex.EncodeToString(derive(key, "id")[:8]) }

func derive(key []byte, purpose string) []byte {
	derived, _ := hkdf.Expand(sha256.New, key, "twine secrets "+purpose, keyBytes) // Only a greater length fails.
	return derived
}

// Generate stores a new key, and returns its id.
func (r *Ring) Generate() (string, error) {
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key) // It never fails.
	return idOf(key), r.add(key)
}

func (r *Ring) add(key []byte) error {
	return r.change(func(keys map[string][]byte) { keys[idOf(key)] = key })
}

// change saves the keys before it uses them.
func (r *Ring) change(edit func(keys map[string][]byte)) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()

	keys := maps.Clone(r.keys)
	edit(keys)

	var text bytes.Buffer
	for _, key := range keys {
		fmt.Fprintf(&text, "%x\n", key)
	}
	if err := durable.WriteFile(r.path, text.Bytes(), 0o600); err != nil {
		return fmt.Errorf("saving the key of the secrets: %w", err)
	}
	r.keys = keys
	return nil
}

func (r *Ring) key(id string) ([]byte, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()

	if key := r.keys[id]; key != nil {
		return key, nil
	}
	return nil, structs.Errorf(structs.CodeUnavailable,
		"this server lacks the key of the secrets: no other has given it one, and %s has none", File)
}

func (r *Ring) cipher(id string) (key []byte, _ cipher.AEAD, err error) {
	if key, err = r.key(id); err != nil {
		return nil, nil, err
	}
	block, err := aes.NewCipher(derive(key, "seal"))
	if err != nil {
		return nil, nil, err
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	return key, sealer, err
}

// label binds a value to its secret, so that it cannot be passed off as another's.
func label(entitlement, name string) []byte { return []byte(entitlement + "/" + name + "\x00") }

// Seal encrypts a secret's value under the key with the id.
func (r *Ring) Seal(keyID, entitlement, name string, value []byte) (shard.Sealed, error) {
	key, sealer, err := r.cipher(keyID)
	if err != nil {
		return shard.Sealed{}, err
	}

	fingerprint := hmac.New(sha256.New, derive(key, "fingerprint"))
	fingerprint.Write(append(label(entitlement, name), value...))
	return shard.Sealed{KeyID: keyID, Box: sealer.Seal(nil, nil, value, label(entitlement, name)), Fingerprint: fingerprint.Sum(nil)}, nil
}

// Unseal returns what Seal was given.
func (r *Ring) Unseal(entitlement, name string, sealed shard.Sealed) ([]byte, error) {
	_, sealer, err := r.cipher(sealed.KeyID)
	if err != nil {
		return nil, err
	}

	value, err := sealer.Open(nil, nil, sealed.Box, label(entitlement, name))
	if err != nil {
		return nil, fmt.Errorf("secret %s/%s cannot be decrypted: %w", entitlement, name, err)
	}
	return value, nil
}

package structs

import (
	"slices"
	"strings"
	"time"
)

// KeyKind is what a key of the cluster is for.
type KeyKind string

// The kinds of key.
const (
	KeyCA          KeyKind = "ca"
	KeyGossip      KeyKind = "gossip"
	KeySecret      KeyKind = "secret"
	KeyServerToken KeyKind = "server-token"
	KeyAgentToken  KeyKind = "agent-token"
)

// KeyKinds are all of them, in the order in which they are listed.
var KeyKinds = []KeyKind{KeyCA, KeyGossip, KeySecret, KeyServerToken, KeyAgentToken}

// Validate refuses a kind that does not exist.
func (k KeyKind) Validate() error {
	if slices.Contains(KeyKinds, k) {
		return nil
	}

	var names []string
	for _, kind := range KeyKinds {
		names = append(names, string(kind))
	}
	return invalid("there is no kind of key %s; there are %s", quote(string(k)), strings.Join(names, ", "))
}

// KeyState is where a key is in its life. A retired key is not listed.
type KeyState string

// The states of a key.
const (
	// KeyStaged is on its way to the members, and becomes active by itself once they have it.
	KeyStaged KeyState = "staged"
	// KeyActive is the one of its kind that is used.
	KeyActive KeyState = "active"
	// KeyOld is still accepted.
	KeyOld KeyState = "old"
)

// The bounds of keys and certificates.
const (
	MaxKeysOfKind = 4

	DefaultCertificateLifetime = 7 * 24 * time.Hour
	minCertificateLifetime     = 10 * time.Second
	maxCertificateLifetime     = 365 * 24 * time.Hour
)

// Key describes one of the cluster's keys or join tokens. It holds nothing secret.
type Key struct {
	Kind KeyKind `json:"kind"`
	// ID tells it from other keys of its kind.
	ID        string    `json:"id"`
	State     KeyState  `json:"state"`
	CreatedAt time.Time `json:"created_at"`

	// ExpiresAt is a CA's, and CertificateLifetime is that of the certificates that it signs.
	ExpiresAt           *time.Time `json:"expires_at,omitempty"`
	CertificateLifetime Duration   `json:"certificate_lifetime,omitempty"`

	// Dependents name the first of what still needs an old key, or has yet to get a staged one. DependentCount counts all.
	Dependents     []string `json:"dependents"`
	DependentCount int      `json:"dependent_count"`
	// Settling says that some of them are moving on by themselves. The others are away, or need an operator.
	Settling bool `json:"settling"`
}

// RotateKeyRequest asks for a new key.
type RotateKeyRequest struct {
	// CertificateLifetime is for a CA. By default it is that of the CA before.
	CertificateLifetime Duration `json:"certificate_lifetime,omitempty"`
}

// Validate checks the request for a key of the kind.
func (r RotateKeyRequest) Validate(kind KeyKind) error {
	switch lifetime := r.CertificateLifetime.Std(); {
	case lifetime == 0 || kind.Validate() != nil:
	case kind != KeyCA:
		return invalid("only a ca has a certificate lifetime")
	case lifetime < minCertificateLifetime || lifetime > maxCertificateLifetime:
		return invalid("a certificate lifetime is from %s to %s", Duration(minCertificateLifetime), Duration(maxCertificateLifetime))
	}
	return kind.Validate()
}

// RotateKeyResponse answers a RotateKeyRequest.
type RotateKeyResponse struct {
	Kind KeyKind `json:"kind"`
	// ID is that of the new key.
	ID string `json:"id"`
	// Secret is the text of a new join token. It is never shown again.
	Secret string `json:"secret,omitempty"`
}

// RetireKeysRequest asks that keys of one kind be accepted no more.
type RetireKeysRequest struct {
	// ID names one key, which may be staged. With none, all the old ones are meant.
	ID string `json:"id,omitempty"`
	// Force retires a key that has dependents.
	Force bool `json:"force,omitempty"`
}

// RetireKeysResponse answers a RetireKeysRequest.
type RetireKeysResponse struct {
	Kind KeyKind `json:"kind"`
	// IDs are those of the keys that were retired.
	IDs []string `json:"ids"`
}

// Authorities are the certificates of the CAs that the cluster trusts.
type Authorities struct {
	// CA is in PEM, as a client's configuration has it.
	CA string `json:"ca"`
}

package peer

import (
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

const (
	identityScheme = "twine"
	memberIDLength = 24
)

var (
	// A cluster's id travels as one label of a TLS server name.
	clusterPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)
	memberPattern  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)
)

// Identity is who a member is. Its certificate carries it as the URI twine://CLUSTER/ROLE/ID.
type Identity struct {
	Cluster string
	Role    Role
	ID      string
}

// Validate says whether a certificate can carry the identity.
func (i Identity) Validate() error {
	switch {
	case !clusterPattern.MatchString(i.Cluster):
		return fmt.Errorf("the cluster id %q is not 1 to 63 lower-case letters, digits and hyphens", i.Cluster)
	case i.Role != RoleServer && i.Role != RoleMachine:
		return fmt.Errorf("the role %q is neither %q nor %q", i.Role, RoleServer, RoleMachine)
	case !memberPattern.MatchString(i.ID):
		return fmt.Errorf("the member id %q is not 1 to 128 letters, digits, dots, hyphens and underscores", i.ID)
	}
	return nil
}

// URI returns the identity as a certificate carries it.
func (i Identity) URI() *url.URL {
	return &url.URL{Scheme: identityScheme, Host: i.Cluster, Path: "/" + string(i.Role) + "/" + i.ID}
}

// IdentityOf reads the identity in a certificate. It does not verify the certificate.
func IdentityOf(certificate *x509.Certificate) (Identity, error) {
	for _, uri := range certificate.URIs {
		if uri.Scheme != identityScheme {
			continue
		}

		role, id, _ := strings.Cut(strings.TrimPrefix(uri.Path, "/"), "/")
		identity := Identity{Cluster: uri.Host, Role: Role(role), ID: id}
		if err := identity.Validate(); err != nil {
			return Identity{}, err
		}
		return identity, nil
	}
	return Identity{}, errors.New("the certificate names no member of a Twine cluster")
}

// KeyID returns a public key's fingerprint: the SHA-256 of its PKIX form, in hex.
// It is empty for a kind of key that no certificate can hold.
func KeyID(publicKey crypto.PublicKey) string {
	der, err := x509.MarshalPKIXPublicKey(publicKey)
	if err != nil {
		return ""
	}

	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:])
}

// MemberID derives an id from a public key, so that a repeated join gets the
// same one. Like KeyID, it is empty for a kind of key that no certificate can hold.
func MemberID(publicKey crypto.PublicKey) string {
	id := KeyID(publicKey)
	return id[:min(len(id), memberIDLength)]
}

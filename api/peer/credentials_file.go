package peer

import (
	"crypto/ecdsa"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/twine/twine/api/durable"
)

// CredentialsFile is the name of the file that holds a member's credentials.
const CredentialsFile = "credentials.json"

const credentialsFormat = 1

// credentialFile is the stored form. Keys and certificates are in DER.
type credentialFile struct {
	Format      int      `json:"format"`
	Key         []byte   `json:"key"`
	Certificate []byte   `json:"certificate,omitempty"`
	Authorities [][]byte `json:"authorities,omitempty"`
	GossipKeys  [][]byte `json:"gossip_keys,omitempty"`
	Servers     []string `json:"servers,omitempty"`
	Keyset      Keyset   `json:"keyset,omitzero"`
}

func loadCredentials(path string) (*Credentials, error) {
	const advice = "restore it, or empty the data dir and join again"

	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the credentials: %w", err)
	}
	stored, err := durable.ParseJSON[credentialFile](path, content, credentialsFormat)
	if errors.Is(err, durable.ErrNewer) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w; %s", err, advice)
	}

	credentials := &Credentials{path: path}
	if err := credentials.adopt(stored); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; %s", path, err, advice)
	}
	return credentials, nil
}

func (c *Credentials) adopt(stored credentialFile) error {
	parsed, err := x509.ParsePKCS8PrivateKey(stored.Key)
	key, ok := parsed.(*ecdsa.PrivateKey)
	if err != nil || !ok {
		return errors.New("it holds no ECDSA key")
	}

	state := &credentialState{stored: stored}
	if len(stored.Certificate) > 0 {
		if state, err = stored.parse(key); err != nil {
			return err
		}
	}

	c.key = key
	c.current.Store(state)
	return nil
}

// parse checks that the certificate is for the key and from one of the
// authorities. It leaves dates to the handshakes, so that a wrong clock at boot
// does not look like a damaged file.
func (f credentialFile) parse(key *ecdsa.PrivateKey) (*credentialState, error) {
	leaf, err := x509.ParseCertificate(f.Certificate)
	if err != nil {
		return nil, fmt.Errorf("read the certificate: %w", err)
	}
	if !key.PublicKey.Equal(leaf.PublicKey) {
		return nil, errors.New("the certificate is for another key")
	}

	state := &credentialState{stored: f, leaf: leaf, roots: x509.NewCertPool()}
	if state.identity, err = IdentityOf(leaf); err != nil {
		return nil, err
	}

	signed := false
	for _, der := range f.Authorities {
		authority, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, fmt.Errorf("read an authority's certificate: %w", err)
		}

		state.roots.AddCert(authority)
		signed = signed || leaf.CheckSignatureFrom(authority) == nil
	}
	if !signed {
		return nil, errors.New("none of the authorities signed the certificate")
	}

	state.everRoots = state.roots.Clone()
	for _, der := range f.Keyset.Ancestors {
		ancestor, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, fmt.Errorf("read an earlier authority's certificate: %w", err)
		}
		state.everRoots.AddCert(ancestor)
	}
	return state, nil
}

func (f credentialFile) save(path string) error {
	if path == "" {
		return nil
	}

	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = durable.WriteJSON(path, f)
	}
	if err != nil {
		return fmt.Errorf("save the credentials in %s: %w", path, err)
	}
	return nil
}

package peer

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
)

// Credentials are what a member needs to take part in its cluster. They are safe
// for concurrent use. A change is saved before it shows, and new connections use it.
type Credentials struct {
	path string
	key  *ecdsa.PrivateKey

	changing sync.Mutex
	current  atomic.Pointer[credentialState]
}

// credentialState is one version of the credentials. It is never changed.
type credentialState struct {
	stored   credentialFile
	identity Identity
	leaf     *x509.Certificate
	// roots are the trusted authorities. everRoots has the retired ones too.
	roots, everRoots *x509.CertPool
}

// OpenCredentials loads the credentials in dir. If there are none it makes a key,
// which is on disk before it returns. With an empty dir, nothing is ever stored.
func OpenCredentials(dir string) (*Credentials, error) {
	if dir == "" {
		return newCredentials("")
	}

	path := filepath.Join(dir, CredentialsFile)
	credentials, err := loadCredentials(path)
	if errors.Is(err, fs.ErrNotExist) {
		return newCredentials(path)
	}
	return credentials, err
}

// BorrowCredentials loads those in dir for a program other than the member's own. A renewal is then kept only in memory.
func BorrowCredentials(dir string) (*Credentials, error) {
	credentials, err := loadCredentials(filepath.Join(dir, CredentialsFile))
	if err == nil {
		credentials.path = ""
	}
	return credentials, err
}

func newCredentials(path string) (*Credentials, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("make a key: %w", err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, fmt.Errorf("encode the key: %w", err)
	}

	stored := credentialFile{Format: credentialsFormat, Key: der}
	if err := stored.save(path); err != nil {
		return nil, err
	}

	credentials := &Credentials{path: path, key: key}
	credentials.current.Store(&credentialState{stored: stored})
	return credentials, nil
}

// Enrolled says whether there is a certificate yet. Until then there is only the key.
func (c *Credentials) Enrolled() bool { return c.current.Load().leaf != nil }

// Identity returns who the certificate says that this member is.
func (c *Credentials) Identity() Identity { return c.current.Load().identity }

// PublicKey returns the member's key, which never changes.
func (c *Credentials) PublicKey() crypto.PublicKey { return c.key.Public() }

// Leaf returns the member's certificate, which the caller must not change.
func (c *Credentials) Leaf() *x509.Certificate { return c.current.Load().leaf }

// Authorities returns the trusted CA certificates, in DER.
func (c *Credentials) Authorities() [][]byte {
	return slices.Clone(c.current.Load().stored.Authorities)
}

// GossipKeys returns the keys of the member's pool. The first one is used to send.
func (c *Credentials) GossipKeys() [][]byte { return slices.Clone(c.current.Load().stored.GossipKeys) }

// Servers returns the hosts of the servers, as last saved.
func (c *Credentials) Servers() []string { return slices.Clone(c.current.Load().stored.Servers) }

// TLSCertificate returns the certificate with its links and its key, for a TLS configuration.
func (c *Credentials) TLSCertificate() *tls.Certificate {
	state := c.current.Load()
	chain := append([][]byte{state.stored.Certificate}, state.stored.Keyset.Links...)
	return &tls.Certificate{Certificate: chain, PrivateKey: c.key, Leaf: state.leaf}
}

// CSR returns a certificate request for the member's key, in DER.
func (c *Credentials) CSR() ([]byte, error) {
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, c.key)
	if err != nil {
		return nil, fmt.Errorf("make a certificate request: %w", err)
	}
	return der, nil
}

// Install saves the answer to a join.
func (c *Credentials) Install(response JoinResponse) error {
	return c.change(func(stored *credentialFile) {
		stored.take(response)
		stored.Servers = slices.Clone(response.Servers)
	})
}

// SetServers saves the hosts of the servers. It writes nothing if they are the same.
func (c *Credentials) SetServers(hosts []string) error {
	if slices.Equal(hosts, c.current.Load().stored.Servers) {
		return nil
	}
	return c.change(func(stored *credentialFile) { stored.Servers = slices.Clone(hosts) })
}

func (c *Credentials) change(edit func(*credentialFile)) error {
	c.changing.Lock()
	defer c.changing.Unlock()

	after, err := c.edited(edit)
	if err != nil {
		return err
	}
	if err := after.stored.save(c.path); err != nil {
		return err
	}
	c.current.Store(after)
	return nil
}

func (c *Credentials) edited(edit func(*credentialFile)) (*credentialState, error) {
	before := c.current.Load()
	stored := before.stored
	edit(&stored)

	after, err := stored.parse(c.key)
	if err != nil {
		return nil, fmt.Errorf("the new credentials cannot be used: %w", err)
	}
	if before.leaf != nil && after.identity != before.identity {
		return nil, fmt.Errorf("the new certificate is for %s, but this member is %s",
			after.identity.URI(), before.identity.URI())
	}
	return after, nil
}

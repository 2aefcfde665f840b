package wire

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"time"
)

// serverName is in the certificate that each end makes for itself, under an authority that has the same key.
const serverName = "queue.twine"

// minKeyBytes is the length of a rand.Text, which has 128 random bits.
const minKeyBytes = 26

// TLS returns the configuration of either end. It admits only those who have the same key.
func TLS(key string) (*tls.Config, error) {
	if len(key) < minKeyBytes {
		return nil, errors.New(KeyVariable + " is missing or too short: the queue's secret must be at least 26 random characters")
	}
	seed := sha256.Sum256([]byte("twine queue\x00" + key))
	private := ed25519.NewKeyFromSeed(seed[:])

	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "authority"}, IsCA: true, BasicConstraintsValid: true}
	member := &x509.Certificate{Subject: pkix.Name{CommonName: serverName}, DNSNames: []string{serverName}}
	root, rootErr := issue(authority, authority, private)
	own, ownErr := issue(member, authority, private)
	if err := errors.Join(rootErr, ownErr); err != nil {
		return nil, fmt.Errorf("make the queue's certificate: %w", err)
	}

	trusted := x509.NewCertPool()
	trusted.AddCert(root)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{{Certificate: [][]byte{own.Raw}, PrivateKey: private}},
		ServerName: serverName, RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}

// issue makes a certificate that lasts as long as the key does.
func issue(template, parent *x509.Certificate, key ed25519.PrivateKey) (*x509.Certificate, error) {
	template.NotBefore, template.NotAfter = time.Unix(0, 0), time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

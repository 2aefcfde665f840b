package ca

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/url"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// keyIdentifierBytes is the usual length of a subject key identifier.
const keyIdentifierBytes = 20

// RequestKey returns the key of a certificate request, once the request has
// proved that its sender holds it. Its errors have CodeInvalid.
func RequestKey(csr []byte) (crypto.PublicKey, error) {
	request, err := x509.ParseCertificateRequest(csr)
	if err != nil {
		return nil, structs.Errorf(structs.CodeInvalid, "the certificate request cannot be read")
	}

	// The kind is checked first, because a huge key is costly to verify with.
	key, ok := request.PublicKey.(*ecdsa.PublicKey)
	if !ok || key.Curve != elliptic.P256() {
		return nil, structs.Errorf(structs.CodeInvalid, "the certificate request must be for an ECDSA P-256 key")
	}
	if request.CheckSignature() != nil {
		return nil, structs.Errorf(structs.CodeInvalid, "the certificate request is not signed by its key")
	}
	return key, nil
}

// SignKey returns a certificate that gives a key an identity, for the authority's Lifetime.
//
// A server's certificate also serves HTTPS, as api.ServerName and as each of hosts
// that is an IP address or a DNS name. A machine's can only dial, and takes no hosts.
func (a Authority) SignKey(key crypto.PublicKey, identity peer.Identity, hosts []string, now time.Time) ([]byte, error) {
	if err := identity.Validate(); err != nil {
		return nil, fmt.Errorf("cannot sign a certificate: %w", err)
	}
	if identity.Role != peer.RoleServer && len(hosts) > 0 {
		return nil, fmt.Errorf("cannot sign a certificate: that of a %s names no hosts", identity.Role)
	}

	parent, signer, err := a.parse()
	if err != nil {
		return nil, err
	}
	if now.After(parent.NotAfter) {
		return nil, fmt.Errorf("the cluster's authority expired on %s: check this server's clock",
			parent.NotAfter.Format(time.DateOnly))
	}

	template := memberTemplate(key, identity, hosts)
	template.NotBefore = now.Add(-backdating)
	template.NotAfter = now.Add(min(cmp.Or(a.Lifetime, structs.DefaultCertificateLifetime), parent.NotAfter.Sub(now)))

	der, err := x509.CreateCertificate(rand.Reader, template, parent, key, signer)
	if err != nil {
		return nil, fmt.Errorf("sign a certificate: %w", err)
	}
	return der, nil
}

// Due reports whether a member's certificate is to be renewed: after a third to a half of its life, or if the clock has been
// set back to before its start. Its signature picks the moment, so that members that began together drift apart.
func Due(certificate *x509.Certificate, now time.Time) bool {
	signed := certificate.NotBefore.Add(backdating)
	life := certificate.NotAfter.Sub(signed)

	jitter := life / 6 / 256 * time.Duration(certificate.Signature[len(certificate.Signature)-1])
	return now.Before(certificate.NotBefore) || now.Sub(signed) >= life/3+jitter
}

func memberTemplate(key crypto.PublicKey, identity peer.Identity, hosts []string) *x509.Certificate {
	keyIdentifier := sha256.Sum256([]byte(peer.KeyID(key)))
	subject := pkix.Name{Organization: []string{"Twine"}, CommonName: "Twine " + string(identity.Role)}

	template := &x509.Certificate{
		Subject:               subject,
		SubjectKeyId:          keyIdentifier[:keyIdentifierBytes],
		URIs:                  []*url.URL{identity.URI()},
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}

	if identity.Role == peer.RoleServer {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
		template.DNSNames, template.IPAddresses = alternativeNames(hosts)
	}
	return template
}

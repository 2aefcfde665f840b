package ca

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

var (
	founded = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	server  = peer.Identity{Cluster: "c1", Role: peer.RoleServer, ID: "s1"}
	machine = peer.Identity{Cluster: "c1", Role: peer.RoleMachine, ID: "m1"}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// greedyRequest asks to be a server, under names of its own choosing.
func greedyRequest(curve elliptic.Curve) []byte {
	return must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{
		Subject:  pkix.Name{CommonName: "chosen.example"},
		DNSNames: []string{"chosen.example"},
		URIs:     []*url.URL{server.URI()},
	}, must(ecdsa.GenerateKey(curve, rand.Reader))))
}

func verify(authority Authority, leaf *x509.Certificate, usage x509.ExtKeyUsage, now time.Time) error {
	roots := x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(authority.Certificate)))

	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{usage}})
	return err
}

func TestAMachineGetsNothingThatItAsksForButItsKey(t *testing.T) {
	authority, request := must(New("c1", founded)), greedyRequest(elliptic.P256())
	leaf := must(x509.ParseCertificate(must(authority.signRequest(request, machine, nil, founded))))

	if must(peer.IdentityOf(leaf)) != machine || len(leaf.URIs) != 1 || len(leaf.DNSNames) > 0 || leaf.IsCA ||
		strings.Contains(leaf.Subject.String(), "chosen") {
		t.Errorf("the certificate is for %v %v %v", leaf.Subject, leaf.URIs, leaf.DNSNames)
	}
	if peer.KeyID(leaf.PublicKey) != peer.KeyID(must(RequestKey(request))) {
		t.Error("the certificate is for another key")
	}

	if err := verify(authority, leaf, x509.ExtKeyUsageClientAuth, founded); err != nil {
		t.Error(err)
	}
	if verify(authority, leaf, x509.ExtKeyUsageServerAuth, founded) == nil {
		t.Error("a machine's certificate can serve")
	}
}

func TestACertificateLastsForItsLifetimeWithinTheAuthoritys(t *testing.T) {
	authority, day := must(New("c1", founded)), 24*time.Hour
	signed, end := founded.AddDate(5, 0, 0), founded.AddDate(10, 0, 0)
	sign := func(now time.Time) *x509.Certificate {
		return must(x509.ParseCertificate(must(authority.signRequest(greedyRequest(elliptic.P256()), server, nil, now))))
	}

	for after, valid := range map[time.Duration]bool{
		-2 * day: false, -14 * time.Hour: true, 7*day - time.Minute: true, 7*day + time.Minute: false,
	} {
		if err := verify(authority, sign(signed), x509.ExtKeyUsageServerAuth, signed.Add(after)); (err == nil) != valid {
			t.Errorf("after %s: %v", after, err)
		}
	}
	if last := sign(end.Add(-day)); !last.NotAfter.Equal(end) {
		t.Errorf("a certificate outlasts its authority, until %s", last.NotAfter)
	}

	authority.Lifetime = 6 * time.Hour
	for after, due := range map[time.Duration]bool{-2 * day: true, 0: false, 119 * time.Minute: false, 3 * time.Hour: true, 400 * day: true} {
		if Due(sign(signed), signed.Add(after)) != due {
			t.Errorf("after %s, due is %v", after, !due)
		}
	}
}

func TestAServerIsNamedByItsUsableHosts(t *testing.T) {
	hosts := []string{
		"10.0.0.1", "::ffff:10.0.0.1", "fd00::1", "0.0.0.0", "Db-1.Example.", "server.twine",
		"under_score", "*.example", "two words", "münchen", "", "10.0.1", strings.Repeat("a", 64),
	}
	der := must(must(New("c1", founded)).signRequest(greedyRequest(elliptic.P256()), server, hosts, founded))
	leaf := must(x509.ParseCertificate(der))

	if got := fmt.Sprint(leaf.DNSNames, leaf.IPAddresses); got != "[server.twine db-1.example] [10.0.0.1 fd00::1]" {
		t.Errorf("the certificate names %s", got)
	}
	if !Covers(leaf, hosts) || Covers(leaf, []string{"10.0.0.2"}) || Covers(leaf, []string{"db-2"}) {
		t.Error("Covers disagrees with Sign")
	}
}

func TestSignRefuses(t *testing.T) {
	authority, good := must(New("c1", founded)), greedyRequest(elliptic.P256())

	forged := slices.Clone(good)
	forged[len(forged)-1] ^= 1
	for _, request := range [][]byte{nil, []byte("junk"), forged, greedyRequest(elliptic.P384())} {
		if _, err := authority.signRequest(request, machine, nil, founded); structs.CodeOf(err) != structs.CodeInvalid {
			t.Errorf("a bad request gave %v", err)
		}
	}

	for _, test := range []struct {
		identity peer.Identity
		hosts    []string
		now      time.Time
		words    string
	}{
		{peer.Identity{Cluster: "c1", Role: peer.RoleMachine, ID: "../server/s1"}, nil, founded, "member id"},
		{peer.Identity{Cluster: "c1", Role: "admin", ID: "a"}, nil, founded, "role"},
		{peer.Identity{Cluster: "C.1", Role: peer.RoleMachine, ID: "a"}, nil, founded, "cluster id"},
		{machine, []string{"10.0.0.1"}, founded, "names no hosts"},
		{machine, nil, founded.AddDate(11, 0, 0), "expired"},
	} {
		_, err := authority.signRequest(good, test.identity, test.hosts, test.now)
		if err == nil || !strings.Contains(err.Error(), test.words) {
			t.Errorf("got %v, want an error that says %q", err, test.words)
		}
	}
}

// signRequest does with a certificate request what a server does for a member that joins.
func (a Authority) signRequest(csr []byte, identity peer.Identity, hosts []string, now time.Time) ([]byte, error) {
	key, err := RequestKey(csr)
	if err != nil {
		return nil, err
	}
	return a.SignKey(key, identity, hosts, now)
}

package peer

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/twine/twine/structs"
)

// Dialer connects an enrolled member to the servers of its cluster.
type Dialer struct {
	Credentials *Credentials
	// Source is the address to connect from. If it is unset, the kernel chooses.
	Source netip.Addr
}

// Dial connects to the server at host, a name or an address. If wantID is not
// empty, it must be that server. The context bounds only the dial.
//
// A certificate that has lapsed is renewed on the way. A refusal has the code that the server gave it.
// Any other error has CodeUnavailable.
func (d *Dialer) Dial(ctx context.Context, host string, protocol Protocol, wantID string) (*Conn, error) {
	conn, err := d.dial(ctx, host, protocol, wantID)
	answer, lapsed := errors.AsType[*renewed](err)
	if !lapsed {
		return conn, err
	}

	// Newer keys are of no use with a certificate that opens nothing.
	unusable := d.Credentials.renew(answer.granted, true)
	if conn, err = d.dial(ctx, host, protocol, wantID); err != nil && unusable != nil {
		return nil, unavailable("cannot renew this member's certificate: %w", unusable)
	}
	return conn, err
}

func (d *Dialer) dial(ctx context.Context, host string, protocol Protocol, wantID string) (*Conn, error) {
	own := d.Credentials.current.Load()

	config := clientConfig(protocol, func(chain []*x509.Certificate) error {
		return verifyWantedServer(chain, own, wantID)
	})
	config.ServerName = own.identity.Cluster + clusterNameSuffix
	config.Certificates = []tls.Certificate{*d.Credentials.TLSCertificate()}

	return connect(ctx, d.Source, host, own.identity.Role, config)
}

func clientConfig(protocol Protocol, verify func(chain []*x509.Certificate) error) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		NextProtos: []string{string(protocol)},

		// A server is known by its identity and not by a host name, so the
		// standard check gives way to the one below.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if state.NegotiatedProtocol != string(protocol) {
				return fmt.Errorf("it does not speak %s", protocol)
			}
			return verify(state.PeerCertificates)
		},
	}
}

func verifyWantedServer(chain []*x509.Certificate, own *credentialState, wantID string) error {
	identity, err := IdentityOf(chain[0])
	if err != nil {
		return err
	}
	if identity.Cluster != own.identity.Cluster {
		return fmt.Errorf("it %w (%s, and this is %s)", ErrOtherCluster, identity.Cluster, own.identity.Cluster)
	}

	if err := verifyServer(chain, own.roots); err != nil {
		return err
	}
	if wantID != "" && identity.ID != wantID {
		return fmt.Errorf("it is server %s and not %s", identity.ID, wantID)
	}
	return nil
}

// verifyServer checks both the role and the key usage. A machine's certificate has neither.
func verifyServer(chain []*x509.Certificate, roots *x509.CertPool) error {
	identity, err := IdentityOf(chain[0])
	if err != nil {
		return err
	}
	if identity.Role != RoleServer {
		return errors.New("its certificate is not a server's")
	}

	err = verifyChain(chain, roots, x509.ExtKeyUsageServerAuth, time.Time{})
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Errorf("its certificate is not valid now, so check this machine's clock: %w", err)
	}
	return err
}

// connect makes the connection, and returns it once the server has accepted it.
func connect(ctx context.Context, source netip.Addr, host string, local Role, config *tls.Config) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()

	var dialer net.Dialer
	if source.IsValid() && !source.IsUnspecified() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(source, 0))
	}
	raw, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(structs.PeerPort)))
	if err != nil {
		return nil, unavailable("cannot reach the server at %s: %w", host, NetworkCause(err))
	}

	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn, verdict, err := greet(tls.Client(raw, config), local)
	if !stop() {
		return nil, unavailable("the server at %s does not answer: %w", host, ctx.Err())
	}

	switch {
	case err != nil:
		_ = raw.Close()
		return nil, unavailable("cannot use the server at %s: %w", host, NetworkCause(err))
	case verdict.Refusal != nil:
		_ = raw.Close()
		return nil, fmt.Errorf("the server at %s refused the connection: %w", host, verdict.refusal())
	case verdict.Renewal != nil:
		_ = raw.Close()
		return nil, unavailable("cannot use the server at %s: %w", host, &renewed{*verdict.Renewal})
	}
	return conn, nil
}

func greet(secured *tls.Conn, local Role) (*Conn, greeting, error) {
	var verdict greeting
	if err := secured.Handshake(); err != nil {
		return nil, verdict, err
	}

	leaf := secured.ConnectionState().PeerCertificates[0]
	identity, err := IdentityOf(leaf)
	if err != nil {
		return nil, verdict, err
	}

	conn := newConn(secured, local, identity, leaf)
	err = conn.Receive(&verdict, 0)
	return conn, verdict, err
}

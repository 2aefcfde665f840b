package peer

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"

	"github.com/twine/twine/structs"
)

// maxJoinReasons bounds the hosts that one sentence speaks of.
const maxJoinReasons = 5

// joinDial is a connection to a server that matches the pin, or why there is none.
type joinDial struct {
	conn *Conn
	err  error
}

// askHosts makes one try at every address. All are dialled at once, so that a
// silent one delays nothing, but only one at a time is sent the request.
func (c *EnrollConfig) askHosts(ctx context.Context, request JoinRequest, pin Pin) (JoinResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	dials := make(chan joinDial)
	var dialling sync.WaitGroup
	for _, host := range c.Hosts {
		dialling.Go(func() { c.dialHost(ctx, host, pin, dials) })
	}
	go func() {
		dialling.Wait()
		close(dials)
	}()

	var failures []error
	var asked bool
	for dial := range dials {
		// A server does not keep a silent caller for as long as another may take to answer.
		if dial.err == nil && asked {
			_ = dial.conn.Close()
			dial = c.dialAddress(ctx, dial.conn.RemoteAddress(), pin)
		}
		if dial.err != nil {
			failures = append(failures, dial.err)
			continue
		}

		asked = true
		response, err := exchangeJoin(dial.conn, request)
		if structs.CodeOf(err) != structs.CodeUnavailable {
			return response, err
		}
		failures = append(failures, err)
	}
	return JoinResponse{}, explainFailedJoin(failures)
}

// dialHost looks a host up afresh, and dials each of its addresses.
func (c *EnrollConfig) dialHost(ctx context.Context, host string, pin Pin, dials chan<- joinDial) {
	report := func(dial joinDial) {
		select {
		case dials <- dial:
		case <-ctx.Done():
		}
	}

	lookup, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()

	addresses, err := net.DefaultResolver.LookupNetIP(lookup, "ip", host)
	if err != nil {
		report(joinDial{err: unavailable("cannot find the server %q: %w", host, err)})
		return
	}

	var dialling sync.WaitGroup
	for _, address := range addresses {
		if !c.isCaller(address.Unmap()) {
			dialling.Go(func() { report(c.dialAddress(ctx, address.Unmap(), pin)) })
		}
	}
	dialling.Wait()
}

// dialAddress returns a connection that lasts until ctx ends.
func (c *EnrollConfig) dialAddress(ctx context.Context, address netip.Addr, pin Pin) joinDial {
	config := clientConfig(ProtocolJoin, func(chain []*x509.Certificate) error { return verifyPinned(chain, pin) })

	conn, err := connect(ctx, c.Source, address.String(), "", config)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return joinDial{conn, err}
}

// isCaller says whether a joining server would be dialling itself. An agent may
// well share its address with a server.
func (c *EnrollConfig) isCaller(address netip.Addr) bool {
	return c.Role == RoleServer && (address == c.Source || address.String() == c.Request.Address)
}

// verifyPinned runs inside the handshake, so an impostor is never sent the token.
func verifyPinned(chain []*x509.Certificate, pin Pin) error {
	if _, err := IdentityOf(chain[0]); err != nil {
		return err
	}

	authority := pin.find(chain[1:])
	if authority == nil {
		return fmt.Errorf("it %w than the join token", ErrOtherCluster)
	}

	roots := x509.NewCertPool()
	roots.AddCert(authority)
	return verifyServer(chain, roots)
}

func exchangeJoin(conn *Conn, request JoinRequest) (JoinResponse, error) {
	var response JoinResponse

	err := conn.Send(request, handshakeTimeout)
	if structs.CodeOf(err) == structs.CodeTooLarge {
		return response, fmt.Errorf("this member's description is too large to join with: %w", err)
	}
	if err == nil {
		err = conn.Receive(&response, joinTimeout+handshakeTimeout)
	}

	switch {
	case err != nil:
		return response, unavailable("the server at %s did not answer: %w", conn.RemoteAddress(), NetworkCause(err))
	case response.Error != nil:
		return response, fmt.Errorf("the server at %s refused the join: %w", conn.RemoteAddress(), response.Error)
	}
	return response, nil
}

// explainFailedJoin is final only if every address is in another cluster: one
// that is silent now may be the right one.
func explainFailedJoin(failures []error) error {
	if len(failures) == 0 {
		return unavailable("-join names no server but this one")
	}

	var foreign, others []string
	for _, failure := range failures {
		if errors.Is(failure, ErrOtherCluster) {
			foreign = append(foreign, failure.Error())
		} else {
			others = append(others, failure.Error())
		}
	}

	if len(others) == 0 {
		return structs.Errorf(structs.CodeUnauthenticated,
			"%s, so check -join, or %s", foreign[0], tokenAdvice)
	}

	reasons := strings.Join(append(foreign, others...)[:min(len(failures), maxJoinReasons)], "; ")
	if len(foreign) > 0 {
		return unavailable("a server in -join %w, and no other answers: %s", ErrOtherCluster, reasons)
	}
	return unavailable("%s", reasons)
}

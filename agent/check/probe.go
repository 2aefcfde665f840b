package check

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// maxReasonRunes bounds what a task can put into the reason for a failure.
const maxReasonRunes = 120

func probe(ctx context.Context, check structs.Check, target Target) error {
	if len(check.Command) > 0 {
		return probeCommand(ctx, check, target)
	}

	ctx, cancel := context.WithTimeout(ctx, check.Timeout.Std())
	defer cancel()

	address := net.JoinHostPort(target.Host, strconv.Itoa(target.Ports[check.Port]))
	switch {
	case check.GRPC:
		return explain(probeGRPC(ctx, check, address), check)
	case check.Path != "":
		return explain(probeHTTP(ctx, check, address), check)
	}
	return explain(probeTCP(ctx, check, address), check)
}

// tlsConfig accepts any certificate: the peer is the machine's own task, and is sent nothing secret.
func tlsConfig(check structs.Check) *tls.Config {
	return &tls.Config{InsecureSkipVerify: true, ServerName: check.ServerName}
}

func probeTCP(ctx context.Context, check structs.Check, address string) error {
	dial := new(net.Dialer).DialContext
	if check.TLS {
		dial = (&tls.Dialer{Config: tlsConfig(check)}).DialContext
	}

	connection, err := dial(ctx, "tcp", address)
	if err != nil {
		return err
	}
	_ = connection.Close()
	return nil
}

// newTransport returns one to use without a client, so that it follows no redirect.
// It has no proxy, and each probe proves that the task accepts a new connection.
func newTransport(check structs.Check) *http.Transport {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(!check.GRPC)
	protocols.SetHTTP2(check.TLS)
	protocols.SetUnencryptedHTTP2(check.GRPC)

	return &http.Transport{
		Protocols: protocols, TLSClientConfig: tlsConfig(check), TLSHandshakeTimeout: check.Timeout.Std(),
		DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10,
	}
}

// newRequest takes a URL without its scheme.
func newRequest(ctx context.Context, check structs.Check, method, url string, body io.Reader) (*http.Request, error) {
	scheme := "http://"
	if check.TLS {
		scheme = "https://"
	}

	request, err := http.NewRequestWithContext(ctx, method, scheme+url, body)
	if err != nil {
		return nil, err
	}
	request.Host = cmp.Or(check.ServerName, request.Host)
	request.Header.Set("User-Agent", "twine-check")
	return request, nil
}

func probeHTTP(ctx context.Context, check structs.Check, address string) error {
	request, err := newRequest(ctx, check, http.MethodGet, address+check.Path, nil)
	if err != nil {
		return err
	}

	response, err := newTransport(check).RoundTrip(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()

	if response.StatusCode < 200 || response.StatusCode >= 400 {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return nil
}

func probeCommand(ctx context.Context, check structs.Check, target Target) error {
	code, output, err := target.Exec(ctx, check.Command, check.Timeout.Std())
	if errors.Is(err, ErrNoVerdict) {
		return err
	}
	if err != nil || code == 0 {
		return explain(err, check)
	}

	output = strings.TrimSpace(output)
	if lastLine := output[strings.LastIndexByte(output, '\n')+1:]; lastLine != "" {
		return fmt.Errorf("exit code %d: %s", code, plain(lastLine))
	}
	return fmt.Errorf("exit code %d", code)
}

// explain leaves out the addresses, whose local port differs with each probe.
func explain(err error, check structs.Check) error {
	if err == nil {
		return nil
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return fmt.Errorf("no answer within %s", check.Timeout.Std())
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return errors.New(plain(err.Error()))
}

// plain bounds a task's text, and keeps it from steering a terminal.
func plain(text string) string {
	return peer.OneLine(fmt.Sprintf("%.*s", maxReasonRunes, text))
}

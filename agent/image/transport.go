package image

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"time"
)

// stallTimeout is how long a server may send nothing.
const stallTimeout = time.Minute

var (
	errStalled = fmt.Errorf("the server sent nothing for %s", stallTimeout)
	// errCutOff tells a connection that ends early from an archive that does.
	errCutOff = errors.New("the download broke off")
)

func newTransport(caFile string) (*http.Transport, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout, transport.DisableCompression = stallTimeout, true
	if caFile == "" {
		return transport, nil
	}

	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	text, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("read the registries' CA: %w", err)
	}
	if !roots.AppendCertsFromPEM(bytes.TrimPrefix(text, []byte("\uFEFF"))) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", caFile)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return transport, nil
}

// allowsPlain reports whether a registry, HOST or HOST:PORT, may be reached without TLS.
func (o *Options) allowsPlain(registry string) bool {
	host := (&url.URL{Host: registry}).Hostname()
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback() || slices.Contains(o.PlainHTTP, registry) || slices.Contains(o.PlainHTTP, host)
}

// guard ends downloads that stall and, for a registry, refuses plain HTTP. The library
// alone would fall back on that for any private address. It sees redirects and logins too.
type guard struct {
	store *Store
	// anyScheme is for artifacts, which have a checksum and no login of the machine's.
	anyScheme bool
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if host := request.URL.Host; request.URL.Scheme != "https" && !g.anyScheme && !g.store.options.allowsPlain(host) {
		return nil, fmt.Errorf("plain HTTP needs the agent's -registry-http %s", host)
	}

	ctx, cancel := context.WithCancelCause(request.Context())
	response, err := g.store.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = &watchedBody{ReadCloser: response.Body, cancel: cancel}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser

	cancel context.CancelCauseFunc
}

func (b *watchedBody) Read(buffer []byte) (int, error) {
	defer time.AfterFunc(stallTimeout, func() { b.cancel(errStalled) }).Stop()

	count, err := b.ReadCloser.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %w", errCutOff, err)
	}
	return count, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

package harness

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/twine/twine/api"
)

// Metrics returns a server's samples by their names with labels, such as `twine_raft_term{group="root"}`.
func (m *Member) Metrics() map[string]float64 {
	c := m.cluster
	c.t.Helper()

	samples := map[string]float64{}
	for line := range strings.Lines(c.get(m, "/v1/metrics")) {
		if at := strings.LastIndexByte(line, ' '); at > 0 && line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			c.check(err)
			samples[line[:at]] = value
		}
	}
	return samples
}

// get asks one server, where a client would turn to others.
func (c *Cluster) get(server *Member, path string) string {
	c.t.Helper()

	config, err := api.LoadConfig(c.Config)
	c.check(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(config.CA))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, DisableKeepAlives: true}
	if c.network != nil {
		transport.Proxy = http.ProxyURL(c.network.proxy)
	}

	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, api.Address(server.Address)+path, nil)
	c.check(err)
	request.Header.Set("Authorization", "Bearer "+config.Token)
	response, err := (&http.Client{Transport: transport, Timeout: Patience}).Do(request)
	c.check(err)
	defer func() { _ = response.Body.Close() }()

	body, err := io.ReadAll(response.Body)
	c.check(err)
	c.check(Expect(response.StatusCode == http.StatusOK, "%s answers %s with %s: %s", server.Name, path, response.Status, body))
	return string(body)
}

package ca

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
)

const strictPython = `
import http.client, ssl, sys
context = ssl.create_default_context(cafile=sys.argv[1])
context.verify_flags |= ssl.VERIFY_X509_STRICT
connection = http.client.HTTPSConnection(sys.argv[2], context=context, timeout=60)
connection.request("GET", "/")
sys.stdout.write(connection.getresponse().read().decode())
`

func TestCommonClientsTrustAServer(t *testing.T) {
	first, second, authority := must(New("c1", time.Now())), must(New("c1", time.Now())), must(New("c1", time.Now()))
	host := peertest.Address().String()

	credentials := must(peer.OpenCredentials(""))
	certificate := must(authority.signRequest(must(credentials.CSR()), server, []string{host}, time.Now()))
	granted := peer.JoinResponse{Certificate: certificate, Authorities: [][]byte{authority.Certificate}}
	granted.Keyset.Links = [][]byte{must(second.Link(authority)), must(first.Link(second))}
	if err := credentials.Install(granted); err != nil {
		t.Fatal(err)
	}

	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") })
	web := &httptest.Server{
		Listener: must(net.Listen("tcp", host+":0")),
		Config:   &http.Server{Handler: hello},
		TLS:      &tls.Config{Certificates: []tls.Certificate{*credentials.TLSCertificate()}},
	}
	web.StartTLS()
	defer web.Close()

	for name, known := range map[string]Authority{"its CA": authority, "the CA before": second, "the first CA": first} {
		t.Run(name, func(t *testing.T) { checkClients(t, web, known) })
	}
}

func checkClients(t *testing.T, web *httptest.Server, authority Authority) {
	trusted := filepath.Join(t.TempDir(), "ca.pem")
	encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Certificate})
	if err := os.WriteFile(trusted, encoded, 0o600); err != nil {
		t.Fatal(err)
	}

	for program, arguments := range map[string][]string{
		"curl":    {"-sS", "--noproxy", "*", "--max-time", "60", "--cacert", trusted, web.URL},
		"python3": {"-c", strictPython, trusted, web.Listener.Addr().String()},
	} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skipf("needs %s", program)
			}

			if output, err := exec.Command(program, arguments...).CombinedOutput(); string(output) != "hello" {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
}

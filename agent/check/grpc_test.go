package check

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

// serveHealth has the bytes of the protocol written out, so that it shares no encoder with the probe.
func serveHealth(w http.ResponseWriter, r *http.Request) {
	request, _ := io.ReadAll(r.Body)
	switch {
	case r.URL.Path == "/named" && r.Host == "shop.example" && r.TLS.ServerName == r.Host:
		return
	case r.ProtoMajor != 2 || r.URL.Path != healthMethod || r.Header.Get("Content-Type") != "application/grpc":
		w.WriteHeader(http.StatusNotFound)
		return
	}

	answer, known := map[string]string{
		"\x00\x00\x00\x00\x00":             "\x00\x00\x00\x00\x02\x08\x01",
		"\x00\x00\x00\x00\x04\x0a\x02db":   "\x00\x00\x00\x00\x02\x08\x02",
		"\x00\x00\x00\x00\x05\x0a\x03new":  "\x00\x00\x00\x00\x00",
		"\x00\x00\x00\x00\x06\x0a\x04mute": "",
	}[string(request)]
	if !known {
		w.Header().Set("Grpc-Status", "5")
		return
	}
	w.Header().Set("Trailer", "Grpc-Status")
	_, _ = io.WriteString(w, answer)
	w.Header().Set("Grpc-Status", "0")
}

func TestProbesOverTLSAndGRPC(t *testing.T) {
	secure, open := httptest.NewUnstartedServer(http.HandlerFunc(serveHealth)), httptest.NewUnstartedServer(http.HandlerFunc(serveHealth))
	secure.EnableHTTP2, open.Config.Protocols = true, new(http.Protocols)
	open.Config.Protocols.SetUnencryptedHTTP2(true)
	open.Config.Protocols.SetHTTP1(true)
	secure.StartTLS()
	defer secure.Close()
	open.Start()
	defer open.Close()

	target := Target{Host: "127.0.0.1", Ports: map[string]int{
		"secure": secure.Listener.Addr().(*net.TCPAddr).Port, "open": open.Listener.Addr().(*net.TCPAddr).Port,
	}}
	for _, test := range []struct {
		check structs.Check
		want  string
	}{
		{structs.Check{Port: "secure", TLS: true}, "passed"},
		{structs.Check{Port: "open", TLS: true}, "does not look like a TLS handshake"},
		{structs.Check{Port: "secure", TLS: true, Path: "/named", ServerName: "shop.example"}, "passed"},
		{structs.Check{Port: "secure", TLS: true, Path: "/named"}, "status 404"},
		{structs.Check{Port: "secure", TLS: true, GRPC: true}, "passed"},
		{structs.Check{Port: "open", GRPC: true}, "passed"},
		{structs.Check{Port: "open", GRPC: true, GRPCService: "db"}, "is NOT_SERVING"},
		{structs.Check{Port: "open", GRPC: true, GRPCService: "new"}, "is UNKNOWN"},
		{structs.Check{Port: "open", GRPC: true, GRPCService: "mute"}, "not that of a gRPC health service"},
		{structs.Check{Port: "open", GRPC: true, GRPCService: "other"}, "does not know the grpc_service"},
	} {
		test.check.Timeout = structs.Duration(time.Minute)
		if got := reason(probe(t.Context(), test.check, target)); !strings.Contains(got, test.want) {
			t.Errorf("%+v: %q, want %q", test.check, got, test.want)
		}
	}
}

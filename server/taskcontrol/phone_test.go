package taskcontrol_test

import (
	"context"
	"crypto/ed25519"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/structs"
)

func dial(t *testing.T, key ed25519.PrivateKey, handler http.Handler, timeout time.Duration) taskcontrol.Outcome {
	server := httptest.NewServer(handler)
	defer server.Close()

	request := &structs.ControlRequest{Job: "default/db", Sequence: 41, Request: []structs.ControlOperation{{ID: "op-7"}}}
	phone := &taskcontrol.Phone{Key: func() ed25519.PrivateKey { return key }}
	return phone.Dial(t.Context(), &taskcontrol.Call{URL: server.URL, Request: request, Timeout: timeout})
}

func TestCallsAreSignedForTheSDK(t *testing.T) {
	public, key, _ := ed25519.GenerateKey(nil)
	_, other, _ := ed25519.GenerateKey(nil)
	handler, err := sdk.Handler(sdk.Config{Keys: sdk.FormatKey(public)}, func(_ context.Context, request sdk.Request) (sdk.Answer, error) {
		return sdk.Answer{Ack: []string{request.Request[0].ID}}, nil
	})
	if err != nil {
		t.Fatal(err)
	}

	if outcome := dial(t, other, handler, time.Minute); outcome.Err == nil || !strings.Contains(outcome.Err.Error(), "status 401") {
		t.Errorf("with another key: %+v", outcome)
	}
	if outcome := dial(t, key, handler, time.Minute); outcome.Err != nil || !slices.Equal(outcome.Answer.Ack, []string{"op-7"}) {
		t.Errorf("got %+v", outcome)
	}
	if outcome := dial(t, key, handler, time.Minute); outcome.Err == nil || !strings.Contains(outcome.Err.Error(), "status 409") {
		t.Errorf("a repeated sequence: %+v", outcome)
	}
}

func TestSilenceAndNonsenseAreErrors(t *testing.T) {
	_, key, _ := ed25519.GenerateKey(nil)
	says := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}

	for want, handler := range map[string]http.HandlerFunc{
		"status 500":     says(500, `{"ack": ["op-7"]}`),
		"status 307":     says(307, ""),
		"cannot be read": says(200, `{"ack": ["op-7"], "retry_after": "soon"}`),
		"invalid char":   says(200, "<html>"),
		"over 1MiB":      says(200, `{"reason": "`+strings.Repeat("x", structs.MaxControlAnswerBytes)+`"}`),
	} {
		if outcome := dial(t, key, handler, time.Minute); outcome.Err == nil || !strings.Contains(outcome.Err.Error(), want) {
			t.Errorf("got %v, want %q", outcome.Err, want)
		}
	}

	hangs := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	if outcome := dial(t, key, hangs, 50*time.Millisecond); outcome.Err == nil || outcome.Err.Error() != "it took longer than 50ms" {
		t.Errorf("a controller that hangs: %v", outcome.Err)
	}

	for _, body := range []string{"", "{}", `{"notices": [{"id": "mw-3", "task": 0, "action": "stay"}]}`} {
		if outcome := dial(t, key, says(200, body), time.Minute); outcome.Err != nil || len(outcome.Answer.Ack) > 0 {
			t.Errorf("%q: got %+v", body, outcome)
		}
	}
}

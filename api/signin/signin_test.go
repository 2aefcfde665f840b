package signin

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/twine/twine/api/signin/signintest"
	"github.com/twine/twine/structs"
)

// describing serves a provider that only describes itself, with some fields replaced.
func describing(t *testing.T, replaced map[string]string) structs.OIDCProvider {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		own := "http://" + r.Host
		fields := map[string]string{"issuer": own, "authorization_endpoint": own + "/auth", "token_endpoint": own + "/token"}
		maps.Copy(fields, replaced)

		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(fields)
	}))
	t.Cleanup(server.Close)
	return structs.OIDCProvider{Issuer: server.URL, ClientID: "twine"}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestEveryEndpointMustBeSecure(t *testing.T) {
	for _, field := range []string{"jwks_uri", "authorization_endpoint", "token_endpoint", "device_authorization_endpoint"} {
		_, err := Discover(t.Context(), describing(t, map[string]string{field: "http://provider.invalid/"}))
		wantError(t, err, `"http://provider.invalid/", which is not https`)
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/elsewhere" {
			t.Error("the redirect was followed")
		}
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}))
	defer server.Close()

	_, err := Discover(t.Context(), structs.OIDCProvider{Issuer: server.URL})
	wantError(t, err, "cannot discover the OIDC provider")
}

func TestAProviderIsTrustedOnlyByItsAuthority(t *testing.T) {
	config := signintest.Start(t).Config()
	if _, err := Discover(t.Context(), config); err != nil {
		t.Error(err)
	}

	config.CA = ""
	_, err := Discover(t.Context(), config)
	wantError(t, err, "certificate")
}

// browse signs in with a browser that follows the URL at once.
func browse(t *testing.T, user signintest.Claims) (asked url.Values, token string, err error) {
	provider := signintest.Start(t)
	provider.SetUser(user)
	config := provider.Config()
	config.Scopes = []string{"groups", "openid"}

	token, err = ByBrowser(t.Context(), config, func(address string) {
		request := httptest.NewRequest(http.MethodGet, address, nil)
		asked = request.URL.Query()

		response, err := provider.Client().Get(address)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
	})
	return asked, token, err
}

func TestTheBrowserBringsACodeForAnIDToken(t *testing.T) {
	asked, token, err := browse(t, signintest.Claims{"sub": "ada"})
	if err != nil || strings.Count(token, ".") != 2 {
		t.Errorf("got the token %q: %v", token, err)
	}

	loopback := strings.HasPrefix(asked.Get("redirect_uri"), "http://127.0.0.1:")
	if !loopback || asked.Get("scope") != "openid groups" || asked.Get("code_challenge_method") != "S256" {
		t.Errorf("the provider was asked %v", asked)
	}
}

func TestAUserWhoDeclinesIsToldSo(t *testing.T) {
	_, _, err := browse(t, nil)
	wantError(t, err, "the provider did not sign you in: access_denied")
}

func TestASignInEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	if _, err := ByBrowser(ctx, describing(t, nil), func(string) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("it ended with %v", err)
	}
}

func TestOnlyTheFirstCallbackWithTheStateCounts(t *testing.T) {
	answers := make(chan url.Values, 1)
	for _, call := range []struct {
		target string
		status int
	}{
		{"/callback?code=stateless", http.StatusBadRequest},
		{"/callback?code=foreign&state=theirs", http.StatusBadRequest},
		{"/other?code=astray&state=ours", http.StatusBadRequest},
		{"/callback?code=first&state=ours", http.StatusOK},
		{"/callback?code=second&state=ours", http.StatusOK},
	} {
		recorder := httptest.NewRecorder()
		callback("ours", answers)(recorder, httptest.NewRequest(http.MethodGet, call.target, nil))
		if recorder.Code != call.status {
			t.Fatalf("%s has the status %d, want %d", call.target, recorder.Code, call.status)
		}
	}

	if code := (<-answers).Get("code"); code != "first" {
		t.Errorf("the code is %q", code)
	}
}

func TestTheDeviceFlowShowsWhereToEnterWhichCode(t *testing.T) {
	provider := signintest.Start(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	var shown string
	_, err := ByDevice(ctx, provider.Config(), func(address, code string) {
		shown = address + " " + code
		cancel()
	})
	if shown != provider.URL+"/approve "+signintest.UserCode || !errors.Is(err, context.Canceled) {
		t.Errorf("it showed %q, and ended with %v", shown, err)
	}
}

func TestAProviderMayLackTheDeviceFlow(t *testing.T) {
	_, err := ByDevice(t.Context(), describing(t, nil), nil)
	wantError(t, err, "has no device flow")
}

func TestAnAccessTokenAloneIsNoSignIn(t *testing.T) {
	_, err := idTokenOf(&oauth2.Token{AccessToken: "access"}, nil)
	wantError(t, err, "gave no ID token")
}

package imagetest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// The one login that a Registry takes.
const (
	User     = "builder"
	Password = "open-sesame"
)

// Registry is a real registry that needs a login.
type Registry struct {
	*httptest.Server

	// Host is its address and port.
	Host      string
	t         T
	intercept atomic.Pointer[Interceptor]
	tokens    atomic.Bool
}

// Interceptor sees each request that has the login, and reports whether it has answered it.
type Interceptor func(http.ResponseWriter, *http.Request) (answered bool)

// NewRegistry starts one that speaks plain HTTP.
func NewRegistry(t T) *Registry { return Serve(t, (*httptest.Server).Start) }

// Serve returns a registry that start has started. It lasts as long as the test.
func Serve(t T, start func(*httptest.Server)) *Registry {
	quiet := log.New(io.Discard, "", 0)
	r, handler := &Registry{t: t}, registry.New(registry.Logger(quiet))

	r.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !r.admit(w, request) {
			return
		}
		if intercept := r.intercept.Load(); intercept == nil || *intercept == nil || !(*intercept)(w, request) {
			handler.ServeHTTP(w, request)
		}
	}))
	r.Config.ErrorLog = quiet
	start(r.Server)
	r.Host = r.Listener.Addr().String()
	t.Cleanup(r.Close)
	return r
}

// RequireTokens has it work as the public registries do: the login buys a bearer token for pulling one repository.
func (r *Registry) RequireTokens() { r.tokens.Store(true) }

// admit answers a request that is not to reach the images.
func (r *Registry) admit(w http.ResponseWriter, request *http.Request) bool {
	user, password, _ := request.BasicAuth()
	loggedIn, challenge := user == User && password == Password, `Basic realm="images"`

	switch {
	case !r.tokens.Load():
		if loggedIn {
			return true
		}
	case request.URL.Path == "/token" && loggedIn:
		_ = json.NewEncoder(w).Encode(map[string]string{"token": request.URL.Query().Get("scope")})
		return false
	default:
		scope, bearer := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer repository:")
		if bearer && strings.HasPrefix(request.URL.Path, "/v2/"+strings.TrimSuffix(scope, ":pull")+"/") {
			return true
		}
		challenge = fmt.Sprintf(`Bearer realm="%s/token",service="images"`, r.URL)
	}

	w.Header().Set("WWW-Authenticate", challenge)
	w.WriteHeader(http.StatusUnauthorized)
	return false
}

// Intercept replaces the interceptor, which may be nil.
func (r *Registry) Intercept(intercept Interceptor) { r.intercept.Store(&intercept) }

// Push stores an image or an index as REPOSITORY:TAG, and returns its whole name and its digest.
func (r *Registry) Push(tagged string, content interface {
	remote.Taggable
	partial.Describable
},
) (image, digest string) {
	r.t.Helper()
	image = r.Host + "/" + tagged
	reference, err := name.ParseReference(image, name.Insecure)
	check(r.t, err)
	check(r.t, remote.Push(reference, content,
		remote.WithAuth(&authn.Basic{Username: User, Password: Password}), remote.WithTransport(r.Client().Transport)))

	hash, err := content.Digest()
	check(r.t, err)
	return image, hash.String()
}

// LogIn writes the Docker configuration of a user with this home directory, as docker login would.
func (r *Registry) LogIn(home string) {
	login := base64.StdEncoding.EncodeToString([]byte(User + ":" + Password))
	check(r.t, os.MkdirAll(filepath.Join(home, ".docker"), 0o700))
	config := fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, r.Host, login)
	check(r.t, os.WriteFile(filepath.Join(home, ".docker", "config.json"), config, 0o600))
}

package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/signin/signintest"
	"github.com/twine/twine/server"
	"github.com/twine/twine/structs"
)

// clientWith returns a client that has the token, and asks the one server first.
func (c *cluster) clientWith(i int, token string) *api.Client {
	config := c.admin()
	config.Addresses, config.Token, config.SignIn = []string{api.Address(c.host(i))}, token, token == ""

	client := must(api.NewClient(config, api.Options{}))(c.t)
	c.t.Cleanup(client.Close)
	return client
}

// holdOpen starts a stream and a blocking read on every server, and returns a check of how they all end.
func (c *tenant) holdOpen(token string) (wantEnd func(text string)) {
	ended, ctx := make(chan error, 2*len(c.servers)), c.t.Context()
	for i := range c.servers {
		client := c.clientWith(i, token)
		_, meta, err := client.MachineTypes(ctx, api.ReadOptions{})
		must(meta, err)(c.t)

		go func() {
			for _, err := range client.Events(ctx, structs.EventQuery{Follow: true}) {
				if err != nil {
					ended <- err
				}
			}
		}()
		go func() {
			_, _, err := client.MachineTypes(ctx, api.ReadOptions{Cursor: meta.Cursor, Wait: api.MaxWait})
			ended <- err
		}()
		eventually(c.t, "both are held open", func() bool { return c.metric(i, "twine_api_open_requests") == "2" || len(ended) > 0 })
	}

	return func(text string) {
		c.t.Helper()
		for range cap(ended) {
			select {
			case err := <-ended:
				wantRefusal(c.t, "what was open", err, structs.CodeUnauthenticated, text)
			case <-time.After(patience):
				c.t.Fatal("a request has outlived its token")
			}
		}
	}
}

func TestRevokingEndsWhatIsOpenOnEveryServer(t *testing.T) {
	c := &tenant{cluster: newCluster(t, 3)}
	token := c.newToken(structs.CreateTokenRequest{Name: "guest", Role: structs.RoleViewer})
	wantEnd := c.holdOpen(token)

	revocation := must(c.client(1).RevokeTokens(t.Context(), structs.RevokeTokensRequest{Name: "guest"}, api.WriteOptions{}))(t)
	for i := range c.servers {
		if status, _ := c.ask(i, "/v1/identity", token); status != 401 || len(revocation.Unreached) > 0 {
			t.Errorf("server %d answers %d after %+v", i, status, revocation)
		}
	}
	wantEnd(`token "guest" was revoked`)

	c.newToken(structs.CreateTokenRequest{Name: "second", Role: structs.RoleViewer})
	_ = c.servers[2].Close()
	revocation = must(c.client(1).RevokeTokens(t.Context(), structs.RevokeTokensRequest{Name: "second"}, api.WriteOptions{}))(t)
	if !slices.Equal(revocation.Unreached, []string{"s2"}) {
		t.Errorf("with a server down, the answer is %+v", revocation)
	}
}

func TestExpiryAndADeletedEntitlementEndWhatIsOpen(t *testing.T) {
	c := &tenant{cluster: newCluster(t, 1)}
	brief := structs.CreateTokenRequest{Name: "brief", Role: structs.RoleViewer, TTL: new(structs.Duration(8 * time.Second))}
	c.holdOpen(c.newToken(brief))("expired")

	c.apply(structs.Entitlement{Name: "team"})
	token := c.newToken(structs.CreateTokenRequest{Name: "both", Role: structs.RoleViewer, Scope: structs.Scope{"team", "default"}})
	wantEnd := c.holdOpen(token)
	if err := c.client(0).DeleteEntitlement(t.Context(), "team", api.WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	wantEnd("was deleted")

	c.apply(structs.Entitlement{Name: "team"})
	if theirs, own := c.get("/v1/entitlements/team", token), c.get("/v1/entitlements/default", token); theirs != 403 || own != 200 {
		t.Errorf("the new namesake answers %d, and the other entitlement %d", theirs, own)
	}
}

func TestARepeatedCreationGivesTheSameSecretToItsCallerAloneAndNoDiskHasIt(t *testing.T) {
	c := newCluster(t, 2)
	request, once := structs.CreateTokenRequest{Name: "ci", Role: structs.RoleDeployer}, api.WriteOptions{IdempotencyKey: "make-ci"}
	first := must(c.client(0).CreateToken(t.Context(), request, once))(t)
	if again := must(c.client(1).CreateToken(t.Context(), request, once))(t); again.Secret != first.Secret {
		t.Error("the secrets differ")
	}
	must(c.clientWith(1, first.Secret).Identity(t.Context()))(t)

	other := c.clientWith(0, c.newToken(structs.CreateTokenRequest{Name: "other", Role: structs.RoleAdmin}))
	wantRefusal(t, "another admin", failure(other.CreateToken(t.Context(), request, once)), structs.CodeConflict, "idempotency key")

	for _, config := range c.configs {
		_ = filepath.WalkDir(config.DataDir, func(path string, _ os.DirEntry, _ error) error {
			if text, _ := os.ReadFile(path); strings.Contains(string(text), strings.TrimPrefix(first.Secret, "twine_api_")) {
				t.Errorf("%s holds the secret", path)
			}
			return nil
		})
	}
}

func TestAScopedTokenGetsNoMoreThanItWasGiven(t *testing.T) {
	c, ctx, once := &tenant{cluster: newCluster(t, 1)}, t.Context(), api.WriteOptions{}
	c.apply(structs.Entitlement{Name: "lax", Allow: hostCommands}, structs.Entitlement{Name: "strict"},
		structs.Entitlement{Name: "kid", Parent: "lax", Allow: hostCommands})

	request := structs.CreateTokenRequest{Name: "team", Role: structs.RoleOperator, Scope: structs.Scope{"lax", "strict"}}
	token := must(c.client(0).CreateToken(ctx, request, once))(t)
	if len(token.Warnings) != 1 || !strings.Contains(token.Warnings[0], "give lax a max_priority") {
		t.Errorf("the warnings are %q", token.Warnings)
	}

	client, web := c.clientWith(0, token.Secret), jobIn("lax", "web", 0)
	must(client.SubmitJobs(ctx, jobsOf(web), once))(t)
	submit := func(job structs.Job) error {
		return failure(client.SubmitJobs(ctx, jobsOf(web, job), once))
	}
	move := func(to string) error {
		return failure(client.MoveJob(ctx, web.ID(), structs.MoveJobRequest{To: to, Force: true}, once))
	}
	asRoot := jobIn("lax", "root", 0)
	asRoot.User = "root"

	for text, err := range map[string]error{
		`not "kid"`:           submit(jobIn("kid", "web", 0)),
		`not "default"`:       move("default"),
		`"host_command" in`:   move("strict"),
		"entitlement strict:": submit(jobIn("strict", "other", 0)),
		`"host_user"`:         submit(asRoot),
		"needs the role":      failure(client.CreateToken(ctx, structs.CreateTokenRequest{Name: "more", Role: structs.RoleViewer}, once)),
	} {
		wantRefusal(t, text, err, structs.CodeForbidden, text)
	}

	for text, request := range map[string]structs.CreateTokenRequest{
		"cannot hold an admin": {Name: "x", Role: structs.RoleAdmin, Scope: structs.Scope{"lax"}},
		"is empty":             {Name: "x", Role: structs.RoleViewer, Scope: structs.Scope{}},
		"not admin, operator":  {Name: "x", Role: "root"},
	} {
		wantRefusal(t, text, failure(c.client(0).CreateToken(ctx, request, once)), structs.CodeInvalid, text)
	}
}

func TestOnlyAFreshIDTokenOfTheProviderSignsIn(t *testing.T) {
	c, provider, ctx, once := newCluster(t, 1), signintest.Start(t), t.Context(), api.WriteOptions{}
	stranger := c.clientWith(0, "")
	wantRefusal(t, "before it is set up", failure(stranger.SignInProvider(ctx)), structs.CodeNotFound, "no sign-in")

	config := structs.OIDC{OIDCProvider: provider.Config(), Rules: []structs.OIDCRule{{Group: "sre", Role: structs.RoleOperator}}}
	untrusted := config
	untrusted.CA = c.admin().CA
	wantRefusal(t, "another CA", failure(c.client(0).PutOIDC(ctx, untrusted, once)), structs.CodeInvalid, "cannot discover")
	must(c.client(0).PutOIDC(ctx, config, once))(t)

	with := func(claim string, value any) signintest.Claims {
		claims := signintest.Claims{"email": "dev@example.com", "groups": []string{"other", "sre"}}
		claims[claim] = value
		return claims
	}
	signIn := func(idToken string) (structs.NewToken, error) {
		return stranger.SignIn(ctx, structs.SignInRequest{IDToken: idToken}, once)
	}
	good := provider.IDToken(with("groups", "sre"))
	token := must(signIn(good))(t)
	if identity := must(c.clientWith(0, token.Secret).Identity(ctx))(t); identity.User != "dev@example.com" ||
		identity.Role != structs.RoleOperator || identity.ExpiresAt.Sub(token.CreatedAt) != 8*time.Hour {
		t.Errorf("signed in as %+v", identity)
	}

	for text, idToken := range map[string]string{
		"used already":       good,
		"malformed":          "not.a.token",
		"verify signature":   signintest.Start(t).IDToken(with("iss", provider.URL)),
		"different provider": provider.IDToken(with("iss", "https://other.example.com")),
		"expected audience":  provider.IDToken(with("aud", "wiki")),
		"another client":     provider.IDToken(with("azp", "wiki")),
		"is expired":         provider.IDToken(with("exp", time.Now().Add(-time.Minute).Unix())),
		"check the clocks":   provider.IDToken(with("iat", time.Now().Add(-time.Hour).Unix())),
		"not verified":       provider.IDToken(with("email_verified", false)),
		"no name of a user":  provider.IDToken(with("email", nil)),
	} {
		wantRefusal(t, text, failure(signIn(idToken)), structs.CodeUnauthenticated, text)
	}
	wantRefusal(t, "another group", failure(signIn(provider.IDToken(with("groups", []any{"sre2", 7})))), structs.CodeForbidden, "in no group")

	page, _, err := c.client(0).Audit(ctx, structs.AuditQuery{Action: "signIn", Who: "dev@example.com"}, api.ReadOptions{})
	var outcomes []string
	for _, entry := range must(page, err)(t).Entries {
		outcomes = append(outcomes, entry.Outcome)
	}
	if fmt.Sprint(outcomes) != "[forbidden unauthenticated ok]" {
		t.Errorf("the audit log has %+v", page)
	}

	provider.Close()
	config.Rules[0].Role = structs.RoleViewer
	if change := must(c.client(0).PutOIDC(ctx, config, once))(t); change.Ended != 1 || c.get("/v1/jobs", token.Secret) != 401 {
		t.Errorf("a demotion, with the provider down, gave %+v", change)
	}
}

func TestOnlyAPresentServersDiskRecoversTheAdminToken(t *testing.T) {
	c, ctx := newCluster(t, 3), t.Context()
	for _, config := range c.configs {
		eventually(t, "the disk names every server", func() bool {
			return len(must(peer.OpenCredentials(filepath.Join(config.DataDir, "server")))(t).Servers()) == 3
		})
	}
	_ = c.servers[2].Close()

	_, config, err := server.RecoverAdmin(ctx, c.configs[2].DataDir, "admin")
	client := must(api.NewClient(must(config, err)(t), api.Options{}))(t)
	defer client.Close()
	if status := c.get("/v1/jobs", c.admin().Token); status != 401 {
		t.Errorf("the lost token gets %d", status)
	}

	if err := client.RemoveServer(ctx, "s2", api.WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	for text, dir := range map[string]string{"removed": c.configs[2].DataDir, "name a server's data dir": t.TempDir()} {
		if _, _, err := server.RecoverAdmin(ctx, dir, "admin"); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
	must(client.Identity(ctx))(t)
}

func TestARecoveryNamesTheAdminTokensThatItLeaves(t *testing.T) {
	c := newCluster(t, 1)
	for _, step := range []struct{ name, warning string }{{"admin", ""}, {"rescue", "was lost: admin"}, {"admin", "was lost: rescue"}} {
		token, _, err := server.RecoverAdmin(t.Context(), c.configs[0].DataDir, step.name)
		got := strings.Join(must(token, err)(t).Warnings, "; ")
		if !strings.HasSuffix(got, step.warning) || (got == "") != (step.warning == "") {
			t.Errorf("recovering %s warns %q, want %q", step.name, got, step.warning)
		}
	}
}

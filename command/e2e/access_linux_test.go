package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/signin/signintest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// holding starts a command with another configuration than the admin's.
func holding(c *harness.Cluster, config string, start func() *harness.Program) *harness.Program {
	admin := c.Config
	defer func() { c.Config = admin }()
	c.Config = config
	return start()
}

func commandWith(c *harness.Cluster, config string, arguments ...string) *harness.Program {
	return holding(c, config, func() *harness.Program { return c.Command(arguments...) })
}

func makeToken(c *harness.Cluster, name string, flags ...string) (config string) {
	config = filepath.Join(c.Dir, name+".json")
	c.Twine(append([]string{"token", "create", name, "-out", config}, flags...)...)
	return config
}

// audited returns the entries that a command finds, as "WHO ACTION TARGETS OUTCOME".
func audited(c *harness.Cluster, flags ...string) (summaries []string) {
	var entries []structs.AuditEntry
	c.Twine(append([]string{"audit", "-json"}, flags...)...).Decode(&entries)
	for _, entry := range entries {
		summaries = append(summaries, fmt.Sprint(entry.Token, " ", entry.Action, " ", entry.Targets, " ", entry.Outcome))
	}
	return summaries
}

func TestTokensAreUsedRevokedAuditedAndRecovered(t *testing.T) {
	t.Parallel()
	harness.NeedProgram(t, "busybox", "busybox-static")
	c := harness.Start(t, 3, 1)
	ci := makeToken(c, "ci", "-role", "deployer", "-entitlement", "default")
	oncall := makeToken(c, "oncall", "-role", "operator", "-ttl", "1h")
	c.Command("token", "create", "other", "-out", ci).Exits(1).Says("exists")
	c.Command("token", "revoke", "admin").Exits(1).Says("last admin token")

	holding(c, ci, func() *harness.Program {
		const serve = "echo hello; exec busybox httpd -f -p $TWINE_IP:$TWINE_PORT_HTTP"
		return c.RunJobs(job(c, "web", serve, quickly, `port "http" {}`, `check { port = "http" }`))
	}).Exits(0)
	holding(c, ci, func() *harness.Program { return c.Piped(strings.NewReader("hunter2"), "secret", "put", "db") }).Exits(0)
	commandWith(c, ci, "job", "exec", "web", "--", "true").Exits(1).Says("needs the role operator")

	open := []*harness.Program{
		commandWith(c, oncall, "job", "logs", "web", "-follow").Says("hello"),
		commandWith(c, oncall, "events", "-follow").Says("task.started"),
		commandWith(c, oncall, inWeb("echo inside; sleep 3600 # hunter2")...).Says("inside"),
	}
	config, err := api.LoadConfig(oncall)
	must(t, err)
	client, err := api.NewClient(config, api.Options{})
	must(t, err)
	defer client.Close()
	forwarded, err := client.ForwardToTask(t.Context(), harness.JobID("web"), structs.SessionQuery{})
	must(t, err)

	c.Twine("token", "revoke", "oncall")
	_, err = forwarded.Wait(io.Discard, io.Discard)
	equal(t, "how the connection ended", structs.CodeOf(err), structs.CodeUnauthenticated)
	for _, program := range open {
		if program.Says(`token "oncall" was revoked`); program.Wait() == 0 {
			t.Errorf("%s has succeeded", program)
		}
	}

	// The founder holds the only admin.json. It has answered most requests, and now it is lost with its disk.
	checkAudit := func() {
		t.Helper()
		equalLists(t, "what CI did", audited(c, "-who", "ci"),
			[]string{"ci submitJobs [default/web] ok", "ci putSecret [default/db] ok", "ci execInTask [default/web] forbidden"})
		equalLists(t, "who entered", audited(c, "-who", "oncall", "-outcome", "ok"),
			[]string{"oncall execInTask [default/web] ok", "oncall forwardToTask [default/web] ok"})
	}
	for _, server := range c.Servers {
		c.Dial(server)
		checkAudit()
	}
	lost := c.WriteFile("lost.json", c.ReadFile(c.Config))
	c.Servers[0].Kill()
	c.Servers[0].Wipe()

	c.Config = ""
	c.Await("the token is replaced", func() error {
		recovery := c.Command("token", "recover", "-data-dir", c.Servers[2].DataDir, "-out", "recovered.json")
		return harness.Expect(recovery.Wait() == 0, "%s", recovery)
	})
	c.Config = filepath.Join(c.Dir, "recovered.json")
	commandWith(c, lost, "job", "list").Exits(1).Says("revoked")
	checkAudit()
	c.Twine("audit", "-action", "recoverAdmin").Says("the disk of server "+c.Servers[2].Name, "did not answer")

	var tokens []structs.Token
	c.Twine("token", "list", "-json").Decode(&tokens)
	equal(t, "the active tokens", len(tokens), 2)

	secrets := []string{"hunter2"}
	for _, path := range []string{ci, oncall, c.Config} {
		config, err := api.LoadConfig(path)
		must(t, err)
		info, err := os.Stat(path)
		must(t, err)
		equal(t, "the mode of "+path, info.Mode(), 0o600)
		secrets = append(secrets, config.Token)
	}
	told := c.Twine("audit", "-json").Stdout() + c.Twine("events", "-json").Stdout() + c.Twine("token", "list", "-all", "-json").Stdout()
	if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(told, secret) }) {
		t.Errorf("a secret is in %s", told)
	}
	if logged := c.Servers[0].Output() + c.Servers[1].Output() + c.Servers[2].Output(); strings.Contains(logged, "twine_api_") {
		t.Errorf("a token is in %s", logged)
	}
}

func TestPeopleSignInByBrowserAndByDevice(t *testing.T) {
	t.Parallel()
	c, provider := harness.Start(t, 1, 0), signintest.Start(t)
	c.Twine("oidc", "set", "-issuer", provider.URL, "-client-id", signintest.ClientID, "-ca", c.WriteFile("ca.pem", provider.Config().CA),
		"-group", "cn=staff,ou=groups=viewer", "-group", "shop=deployer:default")
	c.Twine("oidc", "status", "-out", "cluster.json").Says("cn=staff,ou=groups")
	equal(t, "a token in the file for all", strings.Contains(c.ReadFile(filepath.Join(c.Dir, "cluster.json")), "twine_api_"), false)

	visit := func(address string) int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		must(t, err)
		response, err := provider.Client().Do(request)
		must(t, err)
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body)
		return response.StatusCode
	}
	browse := func(user signintest.Claims, arguments ...string) *harness.Program {
		provider.SetUser(user)
		login := commandWith(c, "", append([]string{"login", "-no-browser"}, arguments...)...).Says("state=")
		address := regexp.MustCompile(`https://\S+`).FindString(login.Stdout())

		parsed, err := url.Parse(address)
		must(t, err)
		equal(t, "the answer to another page's callback", visit(parsed.Query().Get("redirect_uri")+"?state=other&code=x"), 400)
		visit(address)
		return login
	}

	dev := signintest.Claims{"email": "dev@example.com", "groups": []string{"cn=staff,ou=groups", "shop"}}
	browse(nil, "cluster.json").Exits(1).Says("access_denied")
	browse(signintest.Claims{"email": "guest@example.com"}, "cluster.json").Exits(1).Says("in no group")
	browse(dev, "cluster.json").Exits(0).Says("the role deployer in default, until")
	holding(c, "", func() *harness.Program { return c.RunJobs(job(c, "web", idle), "-detach") }).Exits(0)

	login := commandWith(c, "", "login", "-device", "-role", "viewer").Says(provider.URL+"/approve", signintest.UserCode)
	visit(provider.URL + "/approve?user_code=" + signintest.UserCode)
	login.Exits(0).Says("the role viewer, until")
	commandWith(c, "", "shard", "list").Exits(0)
	commandWith(c, "", "job", "stop", "web").Exits(1).Says("needs the role deployer")

	c.Twine("token", "revoke", "-user", "dev@example.com")
	commandWith(c, "", "job", "list").Exits(1).Says("sign in again")
	c.Twine("audit", "-who", "dev@example.com").Says("signIn", "submitJobs", "stopJob")
}

package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func newToken(t *testing.T, c *harness.Cluster, request structs.CreateTokenRequest) string {
	return must(c.Client().CreateToken(t.Context(), request, api.WriteOptions{}))(t).Secret
}

func TestAViewerSeesAndCannotAct(t *testing.T) {
	c, b := startWithJob(t)

	b.open("jobs/default/web")
	b.pasteToken(newToken(t, c, structs.CreateTokenRequest{Name: "looker", Role: structs.RoleViewer}))
	b.sees("body", "looker", "2 healthy")
	b.awaitCount(".heading button:disabled", 4)
	b.awaitCount(".heading button:enabled, .side a[href$=run], .side a[href$=audit]", 0)

	// It is the server that refuses, whatever the page allows.
	evaluate[bool](b, `(document.querySelectorAll("button").forEach((one) => one.disabled = false), true)`)
	b.press(".heading", "Stop")
	b.press("dialog", "Stop")
	b.sees("dialog", "this needs the role deployer")
	b.awaitError("403")
	if job := c.Job("web"); job.State != structs.JobRunning {
		t.Errorf("the job is %s", job.State)
	}

	b.open("machines/" + c.Agents[0].Name)
	b.awaitCount(".heading button:disabled", 2)
	b.open("jobs/default/web/terminal")
	b.sees("main", "A terminal needs the role operator")

	c.Twine("token", "revoke", "looker")
	b.sees("main", "Sign in to Twine", "was revoked")
	b.awaitError("401")
}

func TestAScopedTokenGetsOnlyPagesThatItMaySee(t *testing.T) {
	c := harness.Start(t, 1, 1)
	c.Twine("entitlement", "apply", c.WriteFile("team.hcl", `entitlement "team" {}`))
	c.RunJobs(canaryJob("one")).Exits(0)
	b := newBrowser(t, c)

	b.open("")
	b.pasteToken(newToken(t, c, structs.CreateTokenRequest{Name: "member", Role: structs.RoleOperator, Scope: structs.Scope{"team"}}))
	b.sees(".side", "operator of team")

	pages := evaluate[[]string](b, `[...document.querySelectorAll(".side > a")].map((one) => one.pathname.slice("/ui/".length))`)
	if len(pages) != 10 {
		t.Errorf("it is offered %q", pages)
	}
	for _, page := range append(pages, "entitlements/team") {
		b.open(page)
		b.awaitDrawn()
		if shown := b.text("main"); strings.Contains(shown, "default/web") || strings.Contains(shown, c.Agents[0].Name) {
			t.Errorf("page %q shows what is another's:\n%s", page, shown)
		}
	}
}

func TestALinkWorksOnceAndNoOtherSiteCanUseTheSignIn(t *testing.T) {
	c, b := startWithJob(t)

	address := link(c, "jobs")
	b.do(chromedp.Navigate(address))
	b.sees("table", "default/web")
	if now := run(b, chromedp.Location()); now != b.origin()+"/ui/jobs" {
		t.Errorf("the address is still %s", now)
	}

	// The policy stops a script that has got into the page from making markup.
	if evaluate[bool](b, `(() => { try { document.body.innerHTML = "<p>"; return true; } catch { return false; } })()`) {
		t.Error("the page has taken markup from a string")
	}
	b.awaitError("TrustedHTML")

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`<!doctype html><iframe src="` + b.origin() + `/ui/jobs"></iframe>`))
	}))
	defer other.Close()
	b.do(chromedp.Navigate(other.URL))
	b.awaitError("frame-ancestors")
	evaluate[bool](b, `fetch(%s, {method: "POST", mode: "no-cors", credentials: "include", body: "{}"}).then(() => true)`,
		b.origin()+"/v1/jobs/default/web/stop")
	b.awaitError("401")
	if job := c.Job("web"); job.State != structs.JobRunning {
		t.Errorf("the job is %s", job.State)
	}

	b.open("")
	b.press(".side", "Sign out")
	b.do(chromedp.Navigate(address))
	b.sees("main", "this link has been used")
}

func TestTheKeyboardFindsThingsAndALostServerShows(t *testing.T) {
	c, b := startWithJob(t)
	b.signIn("")
	b.awaitDrawn()

	b.keys("gf")
	b.awaitCount(".map .cell", 1)
	b.keys("/")
	b.awaitCount("dialog input:focus", 1)
	b.keys("WEB")
	b.sees("dialog", "default/web")
	b.keys(kb.Enter)
	b.sees("main", "2 healthy")

	b.do(chromedp.Focus(chromedp.CSS(".tasks .cell")))
	b.keys(kb.ArrowRight + kb.Enter)
	b.sees(".inset", "Task 1")

	server := c.Servers[0]
	server.Kill()
	b.sees("body", "Disconnected", "has not answered since", "2 healthy")
	b.awaitError("net::ERR_")
	b.excused = append(b.excused, "503")

	server.Start()
	c.AwaitWhole()
	c.Twine("job", "scale", "web", "3")
	b.sees("body", "Live", "3 healthy")
}

func TestALinkReplacesAnothersSignInOnlyWithConsent(t *testing.T) {
	c := harness.Start(t, 1, 0)
	b := newBrowser(t, c)
	b.open("")
	b.pasteToken(newToken(t, c, structs.CreateTokenRequest{Name: "looker", Role: structs.RoleViewer}))
	b.sees(".side footer", "looker")

	follow := func(address string, consent bool) {
		evaluate[bool](b, `(window.confirm = (question) => (window.asked = question, %v), location.href = %s, true)`, consent, address)
	}

	used := link(c)
	follow(used, false)
	b.sees(".toasts", "signed in as before")
	if asked := evaluate[string](b, "asked"); !strings.Contains(asked, "as admin") {
		t.Errorf("it asked %q", asked)
	}
	b.open("")
	b.sees(".side footer", "looker")

	follow(link(c), true)
	b.sees(".side footer", "admin")

	follow(used, true)
	b.sees(".toasts", "signed in as before", "this link has been used")
	b.awaitError("401")
}

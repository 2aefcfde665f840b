package web

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

var screenshots = flag.String("screenshots", "", "keep a picture of each page in this `directory`")

// tour has an address of each page, and a phrase that it shows of the fleet in testdata.
var tour = []struct{ name, page, phrase string }{
	{"overview", "", "Largest entitlements"},
	{"fleet", "fleet", "Each square is a machine"},
	{"fleet-health", "fleet?color=health&path=us-east", "cordoned"},
	{"fleet-profile", "fleet?color=profile&path=us-east/dc2", "tuned"},
	{"fleet-use", "fleet?color=use&path=us-east/dc1/msb1", "under 20%"},
	{"fleet-job", "fleet?color=power&job=search/index", "search/index has 240 tasks"},
	{"jobs", "jobs", "search/index"},
	{"job", "jobs/search/index?task=7", "240 healthy"},
	{"job-waiting", "jobs/ml/train", "Why tasks wait"},
	{"job-held", "jobs/storage/ledger", "A stop waits"},
	{"job-versions", "jobs/storage/ledger/versions", "env.RELEASE"},
	{"job-usage", "jobs/storage/ledger/usage", "By task"},
	{"job-logs", "jobs/storage/ledger/logs", "committed"},
	{"job-terminal", "jobs/storage/ledger/terminal", "Run a shell"},
	{"job-events", "jobs/storage/ledger/events", "What happened"},
	{"editor", "run", "Plan first"},
	{"control", "control", "replica 2 is still catching up"},
	{"schedulers", "schedulers", "default/locality"},
	{"entitlements", "entitlements", "storage"},
	{"entitlement", "entitlements/search", "eu-west"},
	{"machines", "machines?search=east", "Next page"},
	{"machine", "machines/db1", "storage/ledger"},
	{"profiles", "profiles", "tuned"},
	{"profile", "profiles/tuned", "somaxconn"},
	{"power", "power", "msb1"},
	{"rebalancer", "rebalancer?entitlement=web", "Machines freed"},
	{"shards", "shards", "second"},
	{"events", "events", "What happened"},
	{"audit", "audit", "submitJobs"},
}

func TestEveryPageShowsAFleetInBothThemesAndOnAPhone(t *testing.T) {
	c := startFleet(t)
	b := newBrowser(t, c)
	b.open("")
	b.inspect("sign-in")
	b.signIn("")

	for _, stop := range tour {
		b.open(stop.page)
		b.sees("main", stop.phrase)
		b.awaitDrawn()
		b.inspect(stop.name)
	}

	b.open("run?job=search/ranker")
	b.awaitSource(`"count": 90`)
	b.fill("[name=source]", strings.Replace(b.source(), `"cpu": 6`, `"cpu": 7`, 1))
	b.press("main", "Plan")
	b.sees(".plan", "resources.cpu")
	b.inspect("editor-plan")
	b.press("main", "Run")
	b.inspect("question")

	b.open("jobs/storage/ledger/terminal")
	b.press("main", "Connect")
	b.terminalShows("$")
	b.inspect("terminal")
	b.do(chromedp.Click(chromedp.CSS(".find")))
	b.fill("dialog input", "ra")
	b.sees("dialog", "search/ranker", "storage")
	b.inspect("search")

	b.open("fleet")
	b.press(".map", "msb2 / row1")
	b.sees(".crumbs", "eu-west", "msb2")
	b.awaitCount(".map .cell", 120)

	b.open("machines?search=east")
	b.sees("table", "east-")
	first := b.text("tbody tr:first-child a")
	b.press(".pager", "Next page")
	b.sees(".pager", "First page")
	b.awaitDrawn()
	if b.text("tbody tr:first-child a") == first {
		t.Errorf("the second page starts with %s too", first)
	}
}

func (b *browser) awaitDrawn() {
	b.t.Helper()
	b.awaitCount("h1", 1)
	b.awaitCount("[aria-busy]", 0)
}

// inspect looks at the page in each theme and width. Nothing may stick out sideways, or show a value that is missing.
func (b *browser) inspect(name string) {
	b.t.Helper()
	for _, word := range []string{"undefined", "NaN", "[object", "null", "Infinity"} {
		if strings.Contains(b.text("main"), word) {
			b.t.Errorf("%s shows %q:\n%s", name, word, b.text("main"))
		}
	}

	for _, theme := range []string{"dark", "light"} {
		scheme := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}}
		must(chromedp.Call(b.tab, emulation.SetEmulatedMedia, scheme))(b.t)
		b.awaitCount("html[data-theme="+theme+"]", 1)

		for _, width := range []int64{390, 1440} {
			b.do(chromedp.EmulateViewport(width, 900))
			if over := evaluate[int](b, `document.documentElement.scrollWidth - innerWidth`); over > 0 {
				b.t.Errorf("%s is %d pixels wider than a screen of %d", name, over, width)
			}
			if *screenshots != "" {
				b.do(chromedp.EmulateViewport(width, min(evaluate[int64](b, `document.documentElement.scrollHeight`), 1600)))
				path := filepath.Join(*screenshots, fmt.Sprintf("%s-%s-%d.png", name, theme, width))
				must(0, os.WriteFile(path, run(b, chromedp.CaptureScreenshot()), 0o600))(b.t)
			}
		}
	}
}

func fixture(t *testing.T, name string) string { return must(filepath.Abs("testdata/" + name))(t) }

// startFleet returns a cluster of 3 real machines and 1,200 simulated ones, with something to show on each page.
func startFleet(t *testing.T) *harness.Cluster {
	c := harness.New(t)
	for range 3 {
		c.AddServer("-allow-simulated")
	}
	for i := range 3 {
		name := fmt.Sprint("db", i+1)
		c.WriteFile(name+"/proc/sys/net/core/somaxconn", "4096\n")
		c.Add(c.NewAgent(name, "-topology", fmt.Sprint("us-east/dc2/msb1/row1/rack", i+1), "-type", "db", "-label", "disk=nvme",
			"-host-root", filepath.Join(c.Dir, name)))
	}
	c.AwaitWhole()

	simulate(c, 720, "-prefix", "east", "-topology", "region=us-east,dc=dc1", "-msbs", "3", "-type", "gen5")
	simulate(c, 480, "-prefix", "west", "-topology", "region=eu-west,dc=dc1", "-msbs", "4", "-type", "gen5")
	awaitMachines(t, c, 1203)

	c.Twine("shard", "create", "second")
	for _, noun := range []string{"profile", "entitlement", "power"} {
		c.Twine(noun, "apply", fixture(t, "capacity.hcl"))
	}
	c.Twine("job", "run", fixture(t, "work.hcl"))
	c.Twine("job", "scale", "web/frontend", "330")
	c.Twine("job", "run", "-detach", fixture(t, "too_large.hcl"))
	c.Twine("job", "run", fixture(t, "ledger.hcl"))
	c.Twine("job", "run", "-detach", "-var", "release=2.5.0", fixture(t, "ledger.hcl"))

	c.RunJobs("job \"scan\" {\ncommand = [\"scan\"]\ncount = 0\nscheduler { name = \"locality\" }\n}").Exits(0)
	c.Twine("machine", "cordon", "-topology", "us-east/dc1/msb2/row1/rack3", "-reason", "a fan is failing")
	c.Twine("maintenance", "schedule", "-topology", "us-east/dc1/msb3", "-start", "5h", "-duration", "2h", "-lead", "1h", "-loses", "power",
		"-reason", "Switchboard inspection")
	c.Twine("maintenance", "schedule", "-topology", "eu-west/dc1/msb1/row1/rack2", "-start", "90m", "-duration", "30m", "-loses", "network",
		"-reason", "Top-of-rack firmware")
	c.AwaitJob("storage/ledger", "its controller to refuse", func(job structs.JobStatus) bool {
		return strings.Contains(job.BlockedBy, "refuses")
	})
	return c
}

func simulate(c *harness.Cluster, machines int, flags ...string) {
	join := []string{"sim", "fleet", "-join", c.Servers[0].Address, "-token-file", "agent.token", "-machines", fmt.Sprint(machines)}
	c.Command(append(join, flags...)...)
}

func awaitMachines(t testing.TB, c *harness.Cluster, want int) {
	c.AwaitWithin(10*harness.Patience, "the machines to join", func() error {
		fleet, _, err := c.Client().FleetMap(t.Context(), structs.FleetQuery{Cells: 1}, api.ReadOptions{})
		return harness.Expect(err == nil && fleet.Total.States[structs.MachineReady] == want, "they are %v: %v", fleet.Total.States, err)
	})
}

package monitoring

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
)

// busyJobs give a sample to the metrics that have none until something happens.
const busyJobs = `
job "leased-web" {
  command = ["/bin/sleep", "1000"]
  lease   = "60s"
  port "http" {}
  stop_delay = "0s"
  task_control { command = ["/bin/true"] }
  update { min_healthy = "0s" }
}

job "nightly" {
  type    = "batch"
  command = ["/bin/true"]
  schedule { cron = "0 3 * * *" }
}

job "elastic" {
  command = ["/bin/sleep", "3600"]
  scheduler { name = "own" }
  autoscale {
    min = 0
    max = 1
    metric "backlog" { target = 1 }
  }
}`

// busyCluster has one server, on which every metric has a sample.
func busyCluster(t *testing.T) *harness.Cluster {
	c := harness.New(t)
	c.AddServer(serverFlags(t, c)...)
	c.AddAgent("-topology", "r/d/m/w/k")
	c.AwaitWhole()

	c.Twine("power", "apply", c.WriteFile("power.hcl", `power_domain "r/d" { limit = "100kW" }`))
	c.Twine("profile", "apply", c.WriteFile("profile.hcl", `profile "unused" { sysctl = { "net.core.somaxconn" = 8192 } }`))
	c.RunJobs(busyJobs).Exits(0)
	c.Twine("job", "restart", "leased-web")
	c.Twine("job", "launch", "nightly")
	c.Twine("job", "exec", "leased-web", "--", "/bin/true")
	return c
}

// serverFlags turn on what has metrics only then. The certificate is the one that comes with package httptest.
func serverFlags(t *testing.T, c *harness.Cluster) []string {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	certificate := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	must(t, err)

	return []string{
		"-snapshot-interval", "2s",
		"-api-cert", c.WriteFile("api.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}))),
		"-api-key", c.WriteFile("api.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
	}
}

// exposed returns the names of the labels of each metric of the server.
func exposed(t *testing.T, c *harness.Cluster) map[string][]string {
	text, err := c.Client().MetricsOf(t.Context(), api.Address(c.Servers[0].Address))
	must(t, err)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(string(text)))
	must(t, err)

	checkNames(t, text)

	// A label set is bounded if it grows with neither the machines nor the jobs.
	for _, name := range []string{c.Agents[0].Name, c.Agents[0].Address, "leased-web"} {
		if strings.Contains(string(text), name+`"`) {
			t.Errorf("a label has the value %s", name)
		}
	}

	labels := map[string][]string{}
	for name, family := range families {
		labels[name] = []string{}
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels[name] = append(labels[name], label.GetName())
		}
	}
	return labels
}

// checkNames holds the metrics to Prometheus's rules, with the linter of "promtool check metrics", and to one set of labels.
func checkNames(t *testing.T, text []byte) {
	problems, err := promlint.New(bytes.NewReader(text)).Lint()
	must(t, err)
	for _, problem := range problems {
		t.Errorf("%s: %s", problem.Metric, problem.Text)
	}

	// Prometheus sets the first two itself. The others are what job_name, result, state and measure are for.
	if label := regexp.MustCompile(`twine_\w+\{(.*,)?(job|instance|name|outcome|status|stage)=`).Find(text); label != nil {
		t.Errorf("%s has a label that goes by another name", label)
	}
}

// documented is like exposed, for the manual's tables.
func documented(t *testing.T) map[string][]string {
	code := regexp.MustCompile("`(\\w+)`")
	labels := map[string][]string{}

	for line := range strings.Lines(website(t, "docs/monitoring.md")) {
		if !strings.HasPrefix(line, "| `twine_") {
			continue
		}
		cells, names := strings.Split(line, "|"), []string{}
		for _, label := range code.FindAllStringSubmatch(cells[2], -1) {
			names = append(names, label[1])
		}
		for _, metric := range code.FindAllStringSubmatch(cells[1], -1) {
			labels[metric[1]] = slices.Sorted(slices.Values(names))
		}
	}
	return labels
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	c := busyCluster(t)
	metrics := exposed(t, c)

	t.Run("the manual has those of a real server, and no other", func(t *testing.T) {
		manual := documented(t)
		for name, labels := range metrics {
			if listed, found := manual[name]; strings.HasPrefix(name, "twine_") && (!found || !slices.Equal(listed, labels)) {
				t.Errorf("the server has %s%v; in the manual: %t, with %v", name, labels, found, listed)
			}
		}
		for name := range manual {
			if metrics[name] == nil {
				t.Errorf("the server has no %s", name)
			}
		}
	})

	queries := dashboardQueries(t)
	t.Run("the alerts and the dashboard use only those", func(t *testing.T) {
		used := regexp.MustCompile(`\b(?:twine|process|go)_\w+`).FindAllString(
			website(t, "examples/monitoring/alerts.yml")+website(t, "examples/monitoring/dashboard.json"), -1)
		if len(used) < len(queries) {
			t.Fatalf("they use only %v", used)
		}
		for _, name := range used {
			if metrics[strings.TrimSuffix(name, "_bucket")] == nil {
				t.Errorf("the server has no %s", name)
			}
		}
	})

	harness.NeedProgram(t, "prometheus", "prometheus")
	address := startPrometheus(t, c)
	for _, query := range slices.Sorted(maps.Keys(queries)) {
		c.Await("Prometheus has data for "+queries[query], func() error { return hasData(address, query) })
	}
}

// dashboardQueries returns each panel's title by its queries, with the variables filled in as Grafana would.
func dashboardQueries(t *testing.T) map[string]string {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	must(t, json.Unmarshal([]byte(website(t, "examples/monitoring/dashboard.json")), &dashboard))

	variables := strings.NewReplacer("$job", "twine-servers", "$entitlement", ".*", "$__rate_interval", "1m")
	queries := map[string]string{}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries[variables.Replace(target.Expr)] = panel.Title
		}
	}
	if len(queries) < 20 {
		t.Fatalf("the dashboard has only %v", queries)
	}
	return queries
}

// startPrometheus runs one with the example's settings and rules, and returns its address.
func startPrometheus(t *testing.T, c *harness.Cluster) string {
	admin, err := api.LoadConfig(c.Config)
	must(t, err)
	c.WriteFile("ca.pem", admin.CA)
	c.WriteFile("twine.token", c.Twine("token", "create", "prometheus", "-role", "metrics").Stdout())
	c.WriteFile("alerts.yml", website(t, "examples/monitoring/alerts.yml"))

	settings := regexp.MustCompile(`targets: .*`).ReplaceAllString(
		website(t, "examples/monitoring/prometheus.yml"), `targets: ["`+c.Servers[0].Address+`:7646"]`)
	path := c.WriteFile("prometheus.yml", settings+"global: {scrape_interval: 1s}\n")

	address := harness.RandomAddress() + ":9090"
	c.Servers[0].Run("prometheus", "--config.file="+path, "--storage.tsdb.path=tsdb", "--web.listen-address="+address).Says("Server is ready")
	return address
}

func hasData(prometheus, query string) error {
	response, err := http.PostForm("http://"+prometheus+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return err
	}
	defer response.Body.Close()

	var answer struct {
		Error string
		Data  struct{ Result []any }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return err
	}
	return harness.Expect(len(answer.Data.Result) > 0, "%s gives nothing: %s", query, answer.Error)
}

func TestEachAlertFiresInPromtool(t *testing.T) {
	t.Parallel()
	harness.NeedProgram(t, "promtool", "prometheus")

	for _, line := range [][]string{{"check", "rules", "--lint-fatal", "alerts.yml"}, {"test", "rules", "alerts_test.yml"}} {
		promtool := exec.Command("promtool", line...)
		promtool.Dir = "../../../website/examples/monitoring"
		if output, err := promtool.CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", line, err, output)
		}
	}

	cases := website(t, "examples/monitoring/alerts_test.yml")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(website(t, "examples/monitoring/alerts.yml"), -1) {
		if !regexp.MustCompile(`alertname: ` + alert[1] + `\s+eval_time: \w+\s+exp_alerts:`).MatchString(cases) {
			t.Errorf("no case has %s fire", alert[1])
		}
	}
}

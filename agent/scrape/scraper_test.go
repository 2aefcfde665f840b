package scrape

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

const exposed = `# TYPE queued gauge
queued{queue="mail"} 3
queued{queue="sms"} 4.5
plain 2
# TYPE requests counter
requests %[1]d
bytes_total %[1]d
# TYPE seconds histogram
seconds_bucket{le="+Inf"} %[1]d
seconds_sum 1
seconds_count %[1]d
`

// rounds returns what each of three rounds makes of a metric. The counters rise, and then start again.
func rounds(t *testing.T, metric structs.Metric) (runs []peer.RunUsage) {
	var round atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/metrics":
			_, _ = fmt.Fprintf(w, exposed, []int{100, 200, 5}[round.Load()])
		case "/html":
			_, _ = fmt.Fprintln(w, "<html>hello</html>")
		case "/odd":
			_, _ = fmt.Fprint(w, "# TYPE a summary\n# HELP b x\n{\"a\",x=\"y\"} 1\n")
		case "/huge":
			_, _ = fmt.Fprint(w, strings.Repeat("# a comment\n", 300_000))
		case "/moved":
			http.Redirect(w, r, "/metrics", http.StatusFound)
		}
	}))
	defer server.Close()

	address := netip.MustParseAddrPort(server.Listener.Addr().String())
	scraper := New(address.Addr())
	scraper.Hear([]peer.Scrape{{Port: int(address.Port()), Metric: metric}})
	for ; round.Load() < 3; round.Add(1) {
		run := make([]peer.RunUsage, 1)
		scraper.AddTo(t.Context(), run)
		runs = append(runs, run...)
	}
	return runs
}

func TestAGaugeIsTheSumOfItsChosenSeries(t *testing.T) {
	for want, metric := range map[float64]structs.Metric{
		7.5: {Name: "queued"}, 2: {Name: "plain"},
		3: {Name: "queued", Labels: map[string]string{"queue": "mail"}}, 0: {Name: "queued", Labels: map[string]string{"queue": "fax"}},
	} {
		metric.Path = "/metrics"
		run := rounds(t, metric)[0]
		if got, has := run.Metrics[metric.Name]; !has || got != want {
			t.Errorf("%+v gives %+v, want %v", metric, run, want)
		}
	}
}

func TestACounterIsARateBetweenTwoReadingsOfOneCount(t *testing.T) {
	for _, name := range []string{"requests", "bytes_total", "seconds_count"} {
		runs := rounds(t, structs.Metric{Name: name, Path: "/metrics"})
		if runs[0].Metrics != nil || runs[1].Metrics[name] <= 0 || runs[2].Metrics != nil {
			t.Errorf("%s gives %+v", name, runs)
		}
	}
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	for want, metric := range map[string]structs.Metric{
		"no such metric": {Name: "queue", Path: "/metrics"}, "use seconds_count": {Name: "seconds", Path: "/metrics"},
		"cannot be read": {Name: "b", Path: "/odd"},
		"line 1":         {Name: "queued", Path: "/html"}, "is over 2MiB": {Name: "queued", Path: "/huge"},
		"status 302": {Name: "queued", Path: "/moved"},
	} {
		if run := rounds(t, metric)[0]; run.Metrics != nil || !strings.Contains(run.MetricProblem, want) {
			t.Errorf("%+v gives %+v, want %q", metric, run, want)
		}
	}
}

package scrape

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"

	model "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	names "github.com/prometheus/common/model"

	"github.com/twine/twine/structs"
)

const maxPageBytes = 2 * structs.MiB

// transport is used without a client, so it follows no redirect. It has no proxy.
var transport = &http.Transport{DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10}

// families is what a task exposes, by name.
type families map[string]*model.MetricFamily

// reading is the sum of the chosen series.
type reading struct {
	value   float64
	counter bool
}

// fetch words its errors the same each time, with no local port in them.
func fetch(ctx context.Context, url string) (families, error) {
	exposed, err := get(ctx, url)
	if errno, is := errors.AsType[syscall.Errno](err); is {
		return nil, errno
	}
	if _, is := errors.AsType[*http.MaxBytesError](err); is {
		return nil, fmt.Errorf("its page of metrics is over %s", maxPageBytes)
	}
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("no answer within %s", timeout)
	}
	return exposed, err
}

func get(ctx context.Context, url string) (families, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	request.Header.Set("User-Agent", "twine-autoscale")

	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers with status %d", request.URL.Path, response.StatusCode)
	}

	return parse(http.MaxBytesReader(nil, response.Body, int64(maxPageBytes)))
}

// parse survives the pages on which the library panics, since a task must not be able to end its agent.
func parse(page io.Reader) (exposed families, err error) {
	defer func() {
		if recover() != nil {
			exposed, err = nil, errors.New("its page of metrics cannot be read")
		}
	}()

	parser := expfmt.NewTextParser(names.UTF8Validation)
	return parser.TextToMetricFamilies(page)
}

func (f families) read(wanted structs.Metric) (sum reading, err error) {
	family, valueOf := f[wanted.Name], plainValue
	if base, counts := strings.CutSuffix(wanted.Name, "_count"); counts && family == nil && observes(f[base]) {
		family, valueOf = f[base], observations
	} else if family == nil {
		return sum, errors.New("it exposes no such metric")
	} else if observes(family) {
		return sum, fmt.Errorf("it is a histogram or summary: use %s_count", wanted.Name)
	}

	untypedTotal := family.GetType() == model.MetricType_UNTYPED && strings.HasSuffix(wanted.Name, "_total")
	sum.counter = family.GetType() == model.MetricType_COUNTER || observes(family) || untypedTotal
	for _, metric := range family.GetMetric() {
		if hasLabels(metric, wanted.Labels) {
			sum.value += valueOf(metric)
		}
	}
	return sum, nil
}

func observes(family *model.MetricFamily) bool {
	return family != nil && (family.GetType() == model.MetricType_HISTOGRAM || family.GetType() == model.MetricType_SUMMARY)
}

// A metric has one kind of value, and the others are zero.

func plainValue(metric *model.Metric) float64 {
	return metric.GetCounter().GetValue() + metric.GetGauge().GetValue() + metric.GetUntyped().GetValue()
}

func observations(metric *model.Metric) float64 {
	histogram := metric.GetHistogram()
	return histogram.GetSampleCountFloat() + float64(histogram.GetSampleCount()+metric.GetSummary().GetSampleCount())
}

func hasLabels(metric *model.Metric, labels map[string]string) bool {
	for name, value := range labels {
		matches := func(pair *model.LabelPair) bool { return pair.GetName() == name && pair.GetValue() == value }
		if !slices.ContainsFunc(metric.GetLabel(), matches) {
			return false
		}
	}
	return true
}

// Package scrape reads the numbers that tasks expose in Prometheus's text format. It owns how they are
// fetched and added up, and must not know what they lead to.
package scrape

import (
	"cmp"
	"context"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twine/twine/api/peer"
)

const (
	// timeout bounds all of one round, so that a task which hangs does not hold up the report.
	timeout     = 2 * time.Second
	maxParallel = 32
)

// Scraper reads the metrics that the servers have asked for.
type Scraper struct {
	host   netip.Addr
	wanted atomic.Pointer[[]peer.Scrape]
	// totals are the counters of the round before. They belong to the caller of AddTo.
	totals map[series]total
}

type series struct {
	run  peer.TaskRun
	name string
}

type total struct {
	value float64
	at    time.Time
}

// page is the answer on one port and path, which several metrics may share.
type page struct {
	port int
	path string
}

// New returns a Scraper for tasks that listen on the address.
func New(host netip.Addr) *Scraper { return &Scraper{host: host} }

// Hear replaces what is wanted.
func (s *Scraper) Hear(scrapes []peer.Scrape) { s.wanted.Store(&scrapes) }

// AddTo gives the runs their metrics. It is for one goroutine.
func (s *Scraper) AddTo(ctx context.Context, runs []peer.RunUsage) {
	byRun := make(map[peer.TaskRun]*peer.RunUsage, len(runs))
	for i := range runs {
		byRun[runs[i].TaskRun] = &runs[i]
	}

	// The port of a run that has ended may be another's by now.
	pages := map[page][]peer.Scrape{}
	for _, scrape := range *cmp.Or(s.wanted.Load(), &[]peer.Scrape{}) {
		if at := (page{scrape.Port, scrape.Metric.Path}); byRun[scrape.TaskRun] != nil {
			pages[at] = append(pages[at], scrape)
		}
	}

	totals := map[series]total{}
	s.readAll(ctx, pages, func(scrape peer.Scrape, found reading, err error) {
		run, key := byRun[scrape.TaskRun], series{scrape.TaskRun, scrape.Metric.Name}
		if err != nil {
			run.MetricProblem = cmp.Or(run.MetricProblem, err.Error())
			return
		}

		value := found.value
		if found.counter {
			totals[key] = total{value: value, at: time.Now()}
			before, known := s.totals[key]
			if !known || value < before.value {
				return // A rate takes two readings of one count.
			}
			value = (value - before.value) / totals[key].at.Sub(before.at).Seconds()
		}
		if run.Metrics == nil {
			run.Metrics = map[string]float64{}
		}
		run.Metrics[scrape.Metric.Name] = value
	})
	s.totals = totals
}

// readAll fetches the pages side by side, and calls take for one scrape at a time.
func (s *Scraper) readAll(ctx context.Context, pages map[page][]peer.Scrape, take func(peer.Scrape, reading, error)) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var taking sync.Mutex
	var fetching errgroup.Group
	fetching.SetLimit(maxParallel)

	for at, scrapes := range pages {
		fetching.Go(func() error {
			exposed, failure := fetch(ctx, "http://"+netip.AddrPortFrom(s.host, uint16(at.port)).String()+at.path)

			taking.Lock()
			defer taking.Unlock()
			for _, scrape := range scrapes {
				found, err := exposed.read(scrape.Metric)
				take(scrape, found, cmp.Or(failure, err))
			}
			return nil
		})
	}
	_ = fetching.Wait() // Each failure has gone to take.
}

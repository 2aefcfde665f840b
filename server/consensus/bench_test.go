//go:build unix

package consensus

import (
	"slices"
	"syscall"
	"testing"
	"time"
)

func report(b *testing.B, samples []time.Duration, name string) {
	slices.Sort(samples)
	b.ReportMetric(samples[len(samples)/2].Seconds()*1000, name+"-p50-ms")
	b.ReportMetric(samples[len(samples)-1].Seconds()*1000, name+"-max-ms")
}

// BenchmarkFollowerLag times a commit, and then how much later both followers have applied it.
func BenchmarkFollowerLag(b *testing.B) {
	c := newCluster(b)
	leader, first, second := c.roles(c.three())

	var commits, lags []time.Duration
	for b.Loop() {
		start := time.Now()
		leader.write("entry")
		commits = append(commits, time.Since(start))

		start = time.Now()
		for _, follower := range []*server{first, second} {
			for applied := follower.applier.applied.next(); follower.ledger.Applied() < leader.ledger.Applied(); {
				<-applied
				applied = follower.applier.applied.next()
			}
		}
		lags = append(lags, time.Since(start))
	}
	report(b, commits, "commit")
	report(b, lags, "lag")
}

func BenchmarkConcurrentWrites(b *testing.B) {
	c := newCluster(b)
	leader := c.leader(c.three())

	b.SetParallelism(128)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := leader.Propose(c.ctx, []byte("entry")); err != nil {
				b.Error(err)
			}
		}
	})
}

// BenchmarkFailover times a leader's crash to the next committed write.
func BenchmarkFailover(b *testing.B) {
	var outages []time.Duration
	for b.Loop() {
		c := newCluster(b)
		leader, first, second := c.roles(c.three())

		start := time.Now()
		leader.crash()
		first.write("entry")
		outages = append(outages, time.Since(start))

		first.crash()
		second.crash()
	}
	report(b, outages, "outage")
}

// BenchmarkLoneStart times an empty directory to the first committed write.
func BenchmarkLoneStart(b *testing.B) {
	for b.Loop() {
		a := newCluster(b).server("a").start(true)
		a.write("entry")
		a.crash()
	}
}

// BenchmarkIdle reports the CPU that three replicas use together with nothing to do.
func BenchmarkIdle(b *testing.B) {
	newCluster(b).three()

	used := func() time.Duration {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}

	before := used()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(1000*float64(used()-before)/float64(b.Elapsed()), "millicores")
}

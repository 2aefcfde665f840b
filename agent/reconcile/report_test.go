package reconcile

import (
	"fmt"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
)

func TestAReportIsRepeatedUntilItIsAcknowledged(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.noAcks = true
	w.desire(web)
	w.skip()

	w.step(Acked{[]peer.Ack{{Task: web.Task, Placement: 1, Sequence: w.reports[1].Sequence - 1}}})
	w.pass(reportRetry)
	w.expect("web/1-0 is running, healthy (no news)")

	w.step(StreamClosed{})
	w.pass(time.Second)
	w.noAcks = false
	w.step(StreamOpened{})
	w.expect("web/1-0 is running, healthy (no news)")

	w.connect()
	w.desire(web)
	w.pass(time.Hour)
	w.expect()
}

func TestAMachineThatWasDeclaredDownReportsEverythingAnew(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.desire(web)
	w.skip()

	w.set(web).Returns++
	w.connect()
	w.expect("web/1-0 is running, healthy")
}

func TestSequencesRiseThoughTheClockWasSetBack(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.desire(web)
	w.skip()

	w.now = w.now.Add(-time.Hour)
	w.restartAgent()
	w.connect()
	w.expect("web/1-0 is running, healthy (no news)")

	// The next set tells what the servers have.
	w.desire(web)
	w.expect("web/1-0 is running, healthy")
}

func TestManyReportsAreSplit(t *testing.T) {
	w := newWorld(t)
	var tasks []task
	for i := range uint64(2*peer.MaxReports + 1) {
		tasks = append(tasks, service(fmt.Sprint("job", i), i+1).stopped())
	}

	w.desire(tasks...)
	if w.messages != 3 || len(w.reports) != len(tasks) {
		t.Errorf("%d reports in %d messages, want %d in 3", len(w.reports), w.messages, len(tasks))
	}
}

package reconcile

import (
	"slices"
	"testing"
	"time"
)

func boxed(made task) task {
	made.spec.Image, made.spec.ImageDigests = "web:1", map[string]string{"web:1": "sha256:one"}
	return made
}

// download returns the number of the one download that is wanted.
func (w *world) download() uint64 {
	w.t.Helper()
	wanted := w.agent.Downloads()
	if len(wanted) != 1 {
		w.t.Fatalf("the downloads are %+v", wanted)
	}
	return wanted[0].Number
}

func TestARunWaitsForItsImageAndAFailedPullBacksOff(t *testing.T) {
	w := newWorld(t)
	w.desire(boxed(service("web", 1)))
	first := w.download()
	w.step(Downloading{Number: first, Note: "pulling"})
	w.pass(time.Second)
	w.expect("web/1-0 is starting: pulling")

	w.step(Downloaded{Number: first, Failure: "no such image"})
	if w.skip(); len(w.agent.Downloads()) != 0 {
		t.Fatal("it pulls again at once")
	}

	w.pass(time.Minute)
	w.step(Downloaded{Number: first})
	w.expect()
	w.step(Downloaded{Number: w.download()})
	if !slices.Contains(w.diary, "start web/1-1") {
		t.Fatalf("got %q", w.diary)
	}

	w.slow = true
	w.desire()
	if needed, known := w.agent.Needed(); !known || !slices.Equal(needed, []string{"sha256:one"}) {
		t.Errorf("while it stops, %q are needed", needed)
	}
}

func TestNeitherARestartNorAStopFindsBatchWorkHalfStartedByAPull(t *testing.T) {
	work := boxed(batch("work", 1))
	w := newWorld(t)
	w.desire(work)
	w.restartAgent()
	w.connect()
	w.download()

	w.desire(work.stopped())
	if len(w.agent.Downloads()) != 0 || len(w.runs) != 0 {
		t.Errorf("after the stop there are %v and %v", w.agent.Downloads(), w.runs)
	}
}

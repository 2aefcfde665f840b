package fleet

import (
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
)

func TestEachChangeIsReportedOnceAndRepeatedUntilAcknowledged(t *testing.T) {
	tasks, now := newTasks(), time.Unix(1000, 0)
	desire := func(index, returns uint64, assignment peer.Assignment) []peer.Report {
		assignment.Placement, now = 7, now.Add(time.Millisecond)
		set := &peer.Desired{Machine: "m", Stamp: peer.Stamp{Index: index}, Returns: returns, Assignments: []peer.Assignment{assignment}}
		return tasks.desire(set, now)
	}

	started := desire(1, 0, peer.Assignment{})
	if len(started) != 1 || !started[0].Healthy || len(desire(2, 0, peer.Assignment{})) != 0 {
		t.Fatalf("a new task gave %+v", started)
	}
	if len(tasks.overdue(now)) != 0 || len(tasks.overdue(now.Add(resendAfter))["m"]) != 1 {
		t.Error("the report must be repeated, but not at once")
	}
	tasks.acknowledge(&peer.Acks{Machine: "m", Acks: []peer.Ack{{Placement: 7, Sequence: started[0].Sequence}}})
	if len(tasks.overdue(now.Add(time.Hour))) != 0 {
		t.Error("an acknowledged report was repeated")
	}

	known := peer.Assignment{Sequence: started[0].Sequence}
	if again := desire(3, 1, known); len(again) != 1 || again[0].Sequence <= known.Sequence {
		t.Errorf("a return gave %+v", again)
	}

	known.Stop = true
	if len(desire(2, 1, known)) != 0 {
		t.Error("a set with a lower stamp was obeyed")
	}
	if stopped := desire(4, 1, known); len(stopped) != 1 || !stopped[0].Final {
		t.Errorf("a stop gave %+v", stopped)
	}
}

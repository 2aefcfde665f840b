package peer

import (
	"testing"
	"time"
)

func TestAgentsThatBeganApartBeatTogetherAndKeepTheirPace(t *testing.T) {
	began, beats := time.Unix(1_800_000_000, 0), map[time.Time]bool{}
	for agent := range 1000 {
		now := began.Add(time.Duration(agent) * time.Millisecond)
		wait := UntilNextBeat(now)
		if (wait - HeartbeatInterval).Abs() > HeartbeatInterval/20 {
			t.Fatalf("at %v, the next beat is %v away", now, wait)
		}
		beats[now.Add(wait)] = true
	}

	if len(beats) > 11 {
		t.Errorf("the agents of one second beat at %d moments", len(beats))
	}
}

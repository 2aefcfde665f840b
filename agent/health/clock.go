package health

import (
	"context"
	"fmt"
	"time"

	"github.com/twine/twine/structs"
)

// HearTime takes the time on a server's clock, and that on this machine's when it arrived.
func (m *Monitor) HearTime(server, own time.Time) { m.skew.Store(new(own.Sub(server))) }

// checkClock uses each reading once, so that one answer which was delayed cannot fail it three times.
func (m *Monitor) checkClock(context.Context) (_ structs.Fault, known bool) {
	fault, skew := structs.Fault{Check: "clock"}, m.skew.Swap(nil)
	if skew == nil || skew.Abs() <= m.config.MaxSkew.Std() {
		return fault, skew != nil
	}

	direction := "ahead of"
	if *skew < 0 {
		direction = "behind"
	}
	fault.Reason = fmt.Sprintf("its clock is %s %s a server's", skew.Abs().Round(time.Millisecond), direction)
	return fault, true
}

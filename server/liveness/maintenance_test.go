package liveness_test

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/liveness"
	"github.com/twine/twine/structs"
)

func TestMachinesThatGoSilentInAWindowAreNoMassLoss(t *testing.T) {
	silence := func(state structs.WindowState, start time.Duration, inWindow, silent int) *leader {
		l := lead(t, 16)
		adopt := &shard.Adopt{Entitlement: l.Entitlement().Name, AsOf: l.State().RootSeen}
		for _, name := range l.names[:inWindow] {
			grant := l.Entitlement().Machine(name).Grant
			grant.Revision++
			grant.Outages = structs.Outages{{ID: "mw-1", State: state, Start: l.Now.Add(start)}}
			adopt.Grants = append(adopt.Grants, grant)
		}
		l.Do(adopt, nil)

		l.run(time.Second, liveness.Beats{Alive: l.names})
		l.run(20*time.Second, liveness.Beats{Alive: l.names[silent:]})
		return l
	}

	silence(structs.WindowActive, 0, 8, 9).expect(9, 0)
	silence(structs.WindowPreparing, 0, 8, 8).expect(8, 0) // Root may be late.
	silence(structs.WindowPreparing, time.Minute, 8, 8).expect(8, 8)
	silence(structs.WindowActive, 0, 8, 13).expect(13, 5)
}

package reconcile

import (
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

func leased(job string, placement uint64) task {
	one := service(job, placement)
	one.spec.Lease = 30 * second
	return one
}

// renew answers a request that was made so long ago, at a time on the boot clock.
func (w *world) renew(one task, askedAt, age time.Duration) {
	placements := []peer.Leased{{Task: one.Task, Placement: one.Placement}}
	w.step(Leased{Grant: &peer.LeaseGrant{AskedAt: askedAt, Placements: placements}, Age: age})
}

func TestALeaseCountsFromTheRequest(t *testing.T) {
	w, db := newWorld(t), leased("db", 1)
	w.desire(db)
	w.renew(db, 0, 29*time.Second)
	w.pass(time.Second)
	w.expect("ask for leases", "db/1-0 is starting: waits for a lease from the servers' leader", "ask for leases")

	w.renew(db, 30*time.Second, 2*time.Second)
	w.expect("start db/1-0", "extend db/1-0 to 1m0s", "db/1-0 is running, healthy")
	w.pass(4 * time.Second)
	w.expect("ask for leases")

	w.renew(db, 36*time.Second, 0)
	w.renew(db, 30*time.Second, 6*time.Second)
	w.expect("extend db/1-0 to 1m6s")
}

func TestARunThatLostItsLeaseIsNoFailureAndWaitsForAnother(t *testing.T) {
	w, db := newWorld(t), leased("db", 1)
	w.desire(db)
	w.renew(db, 0, 0)
	w.step(StreamClosed{})
	w.pass(30 * time.Second)
	w.skip()

	w.step(w.exitUnseen(db.attempt(0), structs.ExitLeaseLost, 137))
	w.pass(time.Hour)
	w.connect()
	w.expect("ask for leases", "db/1-0 is failed: waits for a lease from the servers' leader")

	w.renew(db, 2*time.Hour, 0)
	w.expect("start db/1-1", "extend db/1-1 to 2h0m30s", "db/1-1 is running, healthy")
}

func TestOnlyTheHolderOfALeaseSaysThatItsPlacementIsOver(t *testing.T) {
	w, db := newWorld(t), leased("db", 1)
	w.desire(db.stopped())
	w.expect("ask for leases", "db/1-0 is stopped")
	w.renew(db, 0, 0)
	w.expect("db/1-0 is stopped, final")
}

func TestAnAgentThatHasLostItsRecordsUsesNoRunsIDAgain(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	web.NextAttempt = 4
	w.desire(web)
	w.expect("start web/1-4", "web/1-4 is running, healthy")
}

package simtest

import (
	"strconv"
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/server/lease"
	"github.com/twine/twine/structs"
)

// The boot clock of every machine is the true time.

// leaseKeeper is the loop around the real keeper, for one term.
type leaseKeeper struct {
	life   *life
	server *server
	log    *replica
	term   uint64
	keeper *lease.Keeper
}

var (
	markLeaseRanOut   = newMark("a run is killed because its lease has run out")
	markLeaseOrphaned = newMark("a leased run dies with its supervisor")
	markLeasesPassed  = newMark("a machine's leases pass to a later boot")
	markDeposedAsked  = newMark("a leader that has no quorum is asked for a lease")
)

func (u *users) withLease(file structs.Job) structs.Job {
	if file.Lease = 0; file.Type != structs.JobSystem && u.w.chance(25) {
		file.Lease, file.Update.StartFirst = oneOf(u.w, seconds(5, 20, 30)...), false
	}
	return file
}

// strandLeaseHolder cuts off a machine that holds a lease, if there is one, and has an election while that lasts.
func strandLeaseHolder(w *world) (found bool) {
	for _, r := range w.processes() {
		if r.spec.Lease > 0 {
			strand(r.machine)
			w.undoAfter(w.upTo(3*time.Second), w.someShard().elect)
			return true
		}
	}
	return false
}

func (r *replica) startKeepingLeases(leading *life, term uint64) {
	s := r.server
	k := &leaseKeeper{life: leading, server: s, log: r, term: term, keeper: lease.NewKeeper(s.clock())}
	r.leases = k

	var sweep func()
	sweep = func() {
		next := func([]byte) { leading.after(lease.SweepInterval, sweep) }
		if ended := k.keeper.Sweep(r.shardStore.State(), s.clock()); ended != nil {
			r.propose(leading, newProposal(fsm.Origin{Term: term}, ended), next)
		} else {
			next(nil)
		}
	}
	sweep()
}

func (k *leaseKeeper) renew(request peer.LeaseRequest, answer func([]peer.Leased)) {
	s := k.server
	if k.log != k.log.group.leader || !k.log.inTouch() {
		s.w.mark(markDeposedAsked)
		return
	}

	placements, pass := k.keeper.Renew(k.log.shardStore.State(), request.Machine, request.BootID, s.clock())
	if pass == nil {
		answer(placements)
		return
	}

	s.w.markIf(pass.Turn > 0, markLeasesPassed)
	k.log.propose(k.life, newProposal(fsm.Origin{Term: k.term}, pass), func([]byte) {
		placements, _ := k.keeper.Renew(k.log.shardStore.State(), request.Machine, request.BootID, s.clock())
		answer(placements)
	})
}

func (s *session) askForLeases(request peer.LeaseRequest) {
	network, leader := &s.server.w.network, s.server.shardOf(s.owner).known
	if leader == nil || !leader.leading.alive() {
		return
	}

	k := leader.leases
	network.send(&s.server.host, k.life, func() {
		k.renew(request, func(placements []peer.Leased) {
			network.send(&k.server.host, s.life, func() {
				grant := &peer.LeaseGrant{Machine: request.Machine, AskedAt: request.AskedAt, Placements: placements}
				s.send(func() { s.far.agent.step(reconcile.Leased{Grant: grant, Age: s.life.w.now - grant.AskedAt}) })
			})
		})
	})
}

func (a *agent) keepLeases(effects reconcile.Effects) {
	m := a.machine
	for _, extension := range effects.Extend {
		a.call("extend", extension.Key, func() {
			if r := m.supervisor.find(extension.Key); r != nil && m.w.now < r.leaseUntil {
				r.leaseUntil = max(r.leaseUntil, extension.Until)
			}
		})
	}

	if effects.AskForLeases {
		request := peer.LeaseRequest{Machine: m.id, BootID: strconv.Itoa(m.boots), AskedAt: m.w.now}
		a.connection.send(func(far *session) { far.askForLeases(request) })
	}
}

// enforceLease kills the run when its lease has run out, though maybe only by the supervisor's watchdog.
func (r *run) enforceLease() {
	m := r.machine
	m.power.after(max(0, r.leaseUntil-m.w.now)+m.w.upTo(500*time.Millisecond), func() {
		switch {
		case !r.live:
		case m.w.now < r.leaseUntil:
			r.enforceLease()
		default:
			m.w.mark(markLeaseRanOut)
			r.loseLease()
		}
	})
}

// loseLease ends even a process that is stuck in the kernel, since that will run none of its program again.
func (r *run) loseLease() {
	r.live = false
	s := &r.machine.supervisor
	s.life.after(0, func() { s.finish(r, structs.Exit{Cause: structs.ExitLeaseLost, Message: "lost its lease"}) })
}

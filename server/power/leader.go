package power

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

// tick is both how often the leader judges, and how often each server brings it readings.
const tick = 250 * time.Millisecond

// The calls to root's leader.
const (
	exchangeMethod = peer.Method[exchange, map[string][]capping.Cap]("power.exchange")
	meterMethod    = peer.Method[[]structs.PowerReading, struct{}]("power.meter")
	sightsMethod   = peer.Method[struct{}, map[string]Sight]("power.sights")
	reportMethod   = peer.Method[string, *peer.PowerReport]("power.report")
	loadsMethod    = peer.Method[string, map[string]Load]("power.loads")
)

// exchange brings new readings, and asks for the caps of machines. One that has not been judged is left out of the answer.
type exchange struct {
	Reports []peer.PowerReport `codec:"reports,omitempty"`
	Limited []string           `codec:"limited,omitempty"`
}

var errNoWarden = structs.Errorf(structs.CodeUnavailable, "root has no leader to take power readings")

// Service is one server's part in capping.
type Service struct {
	replicas *replica.Set
	rpc      *peer.RPC

	// warden is nil unless this server leads root.
	leading sync.Mutex
	warden  *Warden

	relay relay
}

// NewService returns one that answers the other servers.
func NewService(replicas *replica.Set, rpc *peer.RPC) *Service {
	s := &Service{replicas: replicas, rpc: rpc, relay: relay{links: map[string]*link{}}}

	handle(s, exchangeMethod, func(w *Warden, _ *root.State, asked exchange) (map[string][]capping.Cap, error) {
		w.Hear(time.Now(), asked.Reports)
		all := map[string][]capping.Cap{}
		for _, id := range asked.Limited {
			if caps, judged := w.Caps(id); judged {
				all[id] = caps
			}
		}
		return all, nil
	})
	handle(s, meterMethod, func(w *Warden, pool *root.State, readings []structs.PowerReading) (struct{}, error) {
		return struct{}{}, w.Meter(time.Now(), pool, readings)
	})
	handle(s, sightsMethod, func(w *Warden, pool *root.State, _ struct{}) (map[string]Sight, error) {
		return w.Sights(pool, replicas.StateOf), nil
	})
	handle(s, loadsMethod, func(w *Warden, pool *root.State, owner string) (map[string]Load, error) {
		return w.Loads(pool, owner), nil
	})
	handle(s, reportMethod, func(w *Warden, _ *root.State, id string) (*peer.PowerReport, error) {
		if report, fresh := w.reports[id]; fresh {
			return &report.PowerReport, nil
		}
		return nil, nil
	})
	return s
}

func handle[Request, Response any](
	s *Service, method peer.Method[Request, Response], answer func(*Warden, *root.State, Request) (Response, error),
) {
	method.Handle(s.rpc, func(_ context.Context, request Request) (none Response, _ error) {
		s.leading.Lock()
		defer s.leading.Unlock()
		if s.warden == nil {
			return none, errNoWarden
		}
		return answer(s.warden, s.replicas.Root.Store.State(), request)
	})
}

func call[Request, Response any](
	ctx context.Context, s *Service, method peer.Method[Request, Response], request Request,
) (Response, error) {
	return replica.AskLeader(ctx, s.rpc, s.replicas.Root.Group, method, request)
}

// Lead judges the domains for one term of root's leadership. It first listens, so that it finds the caps that are in force.
func (s *Service) Lead(ctx context.Context, term uint64) {
	warden := NewWarden()
	s.setWarden(warden)
	defer s.setWarden(nil)

	for wait := 2 * peer.PowerInterval; pace.Sleep(ctx, wait); wait = tick {
		now, pool := time.Now(), s.replicas.Root.Store.State()
		s.leading.Lock()
		warden.Step(now, pool)
		news, shed := warden.News(now), warden.Shed(now, pool, s.replicas.StateOf)
		s.leading.Unlock()

		// No cap waits for a commit. A wish that is lost is made again in the next round.
		if len(news) > 0 {
			go commit(ctx, s.replicas.Root, fsm.Origin{Term: term}, &root.AnnouncePower{Changes: news})
		}
		for _, owner := range slices.Sorted(maps.Keys(shed)) {
			go commit(ctx, s.replicas.Home(owner), fsm.Origin{}, shed[owner])
		}
	}
}

func commit[State any](ctx context.Context, log fsm.Log, origin fsm.Origin, command fsm.Command[State]) {
	ctx, cancel := context.WithTimeout(ctx, shedInterval)
	defer cancel()
	_ = fsm.Commit(ctx, log, origin, command, nil)
}

func (s *Service) setWarden(warden *Warden) {
	s.leading.Lock()
	defer s.leading.Unlock()
	s.warden = warden
}

// Meter hands the leader readings of whole domains.
func (s *Service) Meter(ctx context.Context, readings []structs.PowerReading) error {
	_, err := call(ctx, s, meterMethod, readings)
	return err
}

// With no leader to ask, the reads below have no readings, and so all that follows from them is estimated.

// Status returns the tree of power domains.
func (s *Service) Status(ctx context.Context, all bool) []structs.PowerStatus {
	sights, _ := call(ctx, s, sightsMethod, struct{}{})
	return Status(s.replicas.Root.Store.State(), s.replicas.StateOf, sights, all)
}

// Loads returns those of an owner's machines.
func (s *Service) Loads(ctx context.Context, owner string) map[string]Load {
	loads, _ := call(ctx, s, loadsMethod, owner)
	return loads
}

// Machine returns what a machine draws.
func (s *Service) Machine(ctx context.Context, record *broker.Machine) structs.MachinePower {
	model, reserved := reservedOn(s.replicas.Root.Store.State(), s.replicas.StateOf, record)
	if report, _ := call(ctx, s, reportMethod, record.ID); report != nil {
		return structs.MachinePower{Model: model, Drawn: report.Watts, Source: report.Source, Problem: report.Problem}
	}
	return structs.MachinePower{Model: model, Drawn: reserved, Source: structs.PowerEstimated, Problem: "it has sent no reading lately"}
}

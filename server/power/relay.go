package power

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

const maxProblemBytes = 300

// relay is the agents whose streams this server holds, and that have reported.
type relay struct {
	mutex sync.Mutex
	links map[string]*link
}

// link is one agent's stream. Only Relay uses the fields after report.
type link struct {
	machine string
	send    func(*peer.PowerOrder)
	// report is one that the leader has yet to get.
	report *peer.PowerReport

	order   *peer.PowerOrder
	sentAt  time.Time
	sending atomic.Bool
}

// Attach takes a machine's stream, until ctx ends. It returns the function that takes its reports.
func (s *Service) Attach(ctx context.Context, machine string, send func(*peer.PowerOrder)) func(peer.PowerReport) {
	r, l := &s.relay, &link{machine: machine, send: send}
	r.mutex.Lock()
	defer r.mutex.Unlock()

	r.links[machine] = l
	context.AfterFunc(ctx, func() {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if r.links[machine] == l {
			delete(r.links, machine)
		}
	})

	return func(report peer.PowerReport) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		l.report = &report
	}
}

// Relay brings readings to the leader, and orders to the agents, until ctx ends.
func (s *Service) Relay(ctx context.Context) {
	for range pace.Every(ctx, tick) {
		pool := s.replicas.Root.Store.State()
		due, asked := s.relay.take(pool)
		if len(due) == 0 {
			continue
		}

		// An agent that is given no order keeps its caps, and in time to its share.
		caps, _ := call(ctx, s, exchangeMethod, asked)
		for l, record := range due {
			if own, judged := caps[l.machine]; judged || record.Power == nil {
				l.offer(s.orderFor(pool, record, own))
			}
		}
	}
}

// take returns the agents that may need an order, and what to tell the leader.
func (r *relay) take(pool *root.State) (due map[*link]*broker.Machine, asked exchange) {
	r.mutex.Lock()
	defer r.mutex.Unlock()

	due, limits := map[*link]*broker.Machine{}, pool.Machines.Grid.Limits.Len() > 0
	for _, l := range r.links {
		wasLimited := l.order != nil && l.order.Share > 0
		if l.report == nil && !limits && !wasLimited {
			continue
		}
		record := pool.Machines.Get(l.machine)
		if record == nil || (l.report == nil && record.Power == nil && !wasLimited) {
			continue
		}

		if due[l] = record; record.Power != nil {
			asked.Limited = append(asked.Limited, l.machine)
		}
		if l.report != nil {
			asked.Reports, l.report = append(asked.Reports, credible(*l.report, pool.Machines.Grid.Model(record.Facts))), nil
		}
	}
	return due, asked
}

// credible bounds what an agent has sent. A draw that no machine has becomes the model's.
func credible(report peer.PowerReport, model structs.PowerModel) peer.PowerReport {
	report.CPU, report.Network = min(max(report.CPU, 0), structs.FullLoad), min(max(report.Network, 0), structs.FullLoad)
	report.Problem = strings.ToValidUTF8(report.Problem[:min(len(report.Problem), maxProblemBytes)], "")
	if report.Source != structs.PowerMeasured && report.Source != structs.PowerPartlyMeasured {
		report.Source = structs.PowerEstimated
	}
	if report.Watts <= 0 || report.Watts > structs.MaxMachineWatts {
		report.Watts, report.Source = model.Draw(report.CPU), structs.PowerEstimated
	}

	left := report.Watts
	report.Classes = slices.Clone(report.Classes[:min(len(report.Classes), peer.MaxPowerClasses)])
	for i := range report.Classes {
		class := &report.Classes[i]
		class.Priority, class.Watts = min(max(class.Priority, 0), structs.MaxPriority), min(max(class.Watts, 0), left)
		left -= class.Watts
	}
	return report
}

func (s *Service) orderFor(pool *root.State, record *broker.Machine, caps []capping.Cap) *peer.PowerOrder {
	order := &peer.PowerOrder{Model: pool.Machines.Grid.Model(record.Facts)}
	if record.Power == nil {
		return order
	}

	order.Share, order.Caps = Share(&pool.Machines.Grid, record), caps
	if owner, held := Shards(s.replicas.StateOf).held(pool, record.ID); held != nil {
		order.Priorities = map[string]int{}
		for _, ref := range held.Tasks {
			order.Priorities[ref.JobID().String()] = max(0, priorityOf(owner.Relative(ref.Entitlement), owner.JobOf(ref)))
		}
	}
	return order
}

// offer sends an order that is news, or is due again. An agent that is slow to read holds up no other.
func (l *link) offer(order *peer.PowerOrder) {
	repeated := order.Share > 0 && time.Since(l.sentAt) >= peer.OrderInterval
	if (!repeated && reflect.DeepEqual(order, l.order)) || l.sending.Swap(true) {
		return
	}

	l.order, l.sentAt = order, time.Now()
	go func() {
		defer l.sending.Store(false)
		l.send(order)
	}()
}

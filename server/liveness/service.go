package liveness

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

const (
	hearMethod    = peer.Method[groupBeats, struct{}]("liveness.hear")
	presentMethod = peer.Method[groupMachine, bool]("liveness.present")
	leaderMethod  = peer.Method[string, string]("liveness.leader")
	reachMethod   = peer.Method[string, bool]("liveness.reach")
)

const (
	// callTimeout bounds a call to a leader, which may be hung.
	callTimeout = time.Second
	// leaveTimeout lets a goodbye wait out an election.
	leaveTimeout = 5 * time.Second
)

type groupBeats struct {
	Group string `codec:"group"`
	Beats Beats  `codec:"beats"`
}

type groupMachine struct {
	Group   string `codec:"group"`
	Machine string `codec:"machine"`
}

// Service is one server's part in liveness: it relays its streams' heartbeats to each
// group's leader, and judges the machines of the groups that it leads.
type Service struct {
	replicas *replica.Set
	rpc      *peer.RPC
	logger   hclog.Logger

	mutex    sync.Mutex
	trackers map[string]*Tracker
	unsent   map[string]map[string]news
}

// NewService returns a Service that answers other servers' calls.
func NewService(replicas *replica.Set, rpc *peer.RPC, logger hclog.Logger) *Service {
	s := &Service{
		replicas: replicas,
		rpc:      rpc,
		logger:   logger,
		trackers: map[string]*Tracker{},
		unsent:   map[string]map[string]news{},
	}

	hearMethod.Handle(rpc, func(_ context.Context, request groupBeats) (struct{}, error) {
		return struct{}{}, s.withTracker(request.Group, func(t *Tracker) { t.Hear(request.Beats, time.Now()) })
	})
	presentMethod.Handle(rpc, func(_ context.Context, request groupMachine) (present bool, err error) {
		err = s.withTracker(request.Group, func(t *Tracker) { present = t.Present(request.Machine, time.Now()) })
		return present, err
	})
	leaderMethod.Handle(rpc, func(_ context.Context, group string) (string, error) {
		return replicas.Group(group).Leader(), nil
	})
	reachMethod.Handle(rpc, s.callBack)
	return s
}

func (s *Service) withTracker(group string, use func(*Tracker)) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	tracker := s.trackers[group]
	if tracker == nil {
		return structs.Errorf(structs.CodeUnavailable, "this server does not lead group %s", group)
	}
	use(tracker)
	return nil
}

func (s *Service) setTracker(group string, tracker *Tracker) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.trackers[group] = tracker
}

// Judge logs the verdicts on a group's machines for one term of its leadership, until ctx ends.
func (s *Service) Judge(ctx context.Context, term uint64, group replica.Group, subject Subject) {
	s.setTracker(group.Name, NewTracker(time.Now()))
	defer s.setTracker(group.Name, nil)

	roll, feed := &Roll{Subject: subject}, subject.Feed(ctx)

	for tick := time.Tick(JudgeInterval); ; {
		var verdicts []fsm.Verdict
		tell := roll.Call(feed.Take(), s.replicas.Root.Store.State())
		_ = s.withTracker(group.Name, func(t *Tracker) {
			tell(t, time.Now())
			verdicts = t.Verdicts(time.Now())
		})

		if len(verdicts) > 0 {
			entry := subject.Entry(fsm.Origin{Term: term}, verdicts)
			if err := fsm.CommitEntry(ctx, group, entry, nil); err == nil {
				s.logVerdicts(verdicts)
			}
		}

		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (s *Service) logVerdicts(verdicts []fsm.Verdict) {
	machines := &s.replicas.Root.Store.State().Machines
	for _, verdict := range verdicts {
		if machine := machines.Get(verdict.Machine); machine != nil {
			s.logger.Warn(verdict.Event(machine.Name).Message)
		}
	}
}

// Present asks the leader whether some agent may be speaking for the machine right now.
func (s *Service) Present(ctx context.Context, machine *broker.Machine) (bool, error) {
	group := s.replicas.Root.Store.State().GroupOf(machine)
	return callLeader(ctx, s, group, presentMethod, groupMachine{Group: group, Machine: machine.ID})
}

// Leave tells the leader that the machine's agent is stopping, and expects to be back.
// It tells the log too, which outlasts the leader.
func (s *Service) Leave(ctx context.Context, machine *broker.Machine) error {
	group := s.replicas.Root.Store.State().GroupOf(machine)
	_, _ = callLeader(ctx, s, group, hearMethod, groupBeats{Group: group, Beats: Beats{Restarting: []string{machine.ID}}})

	subject := OfRoot(s.replicas.Root.Store)
	if held := s.replicas.Shard(group); held != nil {
		subject = OfShard(held.Store)
	}

	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	verdicts := []fsm.Verdict{{Machine: machine.ID, Restarting: true}}
	return fsm.CommitEntry(ctx, s.replicas.Group(group), subject.Entry(fsm.Origin{}, verdicts), nil)
}

func callLeader[Request, Response any](
	ctx context.Context, s *Service, group string, method peer.Method[Request, Response], request Request,
) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return replica.AskLeader(ctx, s.rpc, s.replicas.Group(group), method, request)
}

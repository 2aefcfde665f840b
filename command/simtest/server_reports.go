package simtest

import (
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/stream"
)

// reportQueue holds the reports that wait for the commit under way.
type reportQueue struct {
	waiting []queuedReports
	busy    bool
}

type queuedReports struct {
	from    *session
	reports []peer.Report
}

const reportTimeout = 10 * time.Second

func (s *session) report(message peer.Reports) {
	server := s.server
	if server.replicaFor(s.machine.id) == server.shard {
		server.reports.waiting = append(server.reports.waiting, queuedReports{from: s, reports: message.Reports})
		server.commitReports()
	}
}

func (s *server) commitReports() {
	batch := s.reports.waiting
	if s.reports.busy || len(batch) == 0 {
		return
	}
	s.reports = reportQueue{busy: true}

	command := &shard.RecordReports{}
	for _, queued := range batch {
		for _, report := range queued.reports {
			command.Reports = append(command.Reports, stream.Record(queued.from.machine.id, report))
		}
	}

	proposed := newProposal(fsm.Origin{}, command)
	s.shard.proposeWithin(s.life, reportTimeout, proposed, func(answer []byte) {
		if answer != nil && fsm.DecodeAnswer(answer, nil) == nil {
			for _, queued := range batch {
				queued.acknowledge()
			}
		}
		s.reports.busy = false
		s.commitReports()
	})
}

func (q queuedReports) acknowledge() {
	var acked reconcile.Acked
	for _, report := range q.reports {
		ack := peer.Ack{Task: report.Task, Placement: report.Run.Placement, Sequence: report.Sequence}
		acked.Acks = append(acked.Acks, ack)
	}

	if q.from.life.alive() {
		q.from.send(func() { q.from.far.agent.step(acked) })
	}
}

package simtest

import (
	"slices"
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
	if r := s.server.replicaFor(s.machine.id); r != nil && r != s.server.root {
		r.reports.waiting = append(r.reports.waiting, queuedReports{from: s, reports: message.Reports})
		r.commitReports()
	}
}

func (r *replica) commitReports() {
	batch := r.reports.waiting
	if r.reports.busy || len(batch) == 0 {
		return
	}
	r.reports = reportQueue{busy: true}

	command := &shard.RecordReports{}
	for _, queued := range batch {
		for _, report := range queued.reports {
			command.Reports = append(command.Reports, stream.Record(queued.from.machine.id, report))
		}
	}

	proposed := newProposal(fsm.Origin{}, command)
	r.proposeWithin(r.server.life, reportTimeout, proposed, func(answer []byte) {
		var absent []string
		if answer != nil && fsm.DecodeAnswer(answer, &absent) == nil {
			for _, queued := range batch {
				queued.acknowledge(absent)
			}
		}
		r.reports.busy = false
		r.commitReports()
	})
}

// acknowledge leaves out the reports of the entitlements that the shard lacks, which the agent then repeats.
func (q queuedReports) acknowledge(absent []string) {
	var acked reconcile.Acked
	for _, report := range q.reports {
		if slices.Contains(absent, report.Task.Entitlement) {
			continue
		}
		ack := peer.Ack{Task: report.Task, Placement: report.Run.Placement, Sequence: report.Sequence}
		acked.Acks = append(acked.Acks, ack)
	}

	if q.from.life.alive() {
		q.from.send(func() { q.from.far.agent.step(acked) })
	}
}

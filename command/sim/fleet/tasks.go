package fleet

import (
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// resendAfter is how long a report may go unacknowledged.
const resendAfter = 5 * time.Second

// tasks decides what the machines of one stream report of one kind of set. It does no I/O.
type tasks struct {
	machines map[string]*machine
	// waiting has the machines with reports that are not acknowledged.
	waiting map[string]*machine
}

type machine struct {
	stamp   peer.Stamp
	returns uint64
	// told has, for each placement that was reported on this stream, whether it was as stopped.
	told map[placement]bool

	unacknowledged []peer.Report
	sentAt         time.Time
}

// placement names one on any machine: a number alone is unique only in its entitlement.
type placement struct {
	entitlement string
	id          uint64
}

func newTasks() *tasks {
	return &tasks{machines: map[string]*machine{}, waiting: map[string]*machine{}}
}

// desire takes in a desired set, and returns the reports that it calls for.
func (t *tasks) desire(desired *peer.Desired, now time.Time) []peer.Report {
	m := t.machines[desired.Machine]
	if m == nil {
		m = &machine{}
		t.machines[desired.Machine] = m
	}
	if desired.Stamp.Compare(m.stamp) < 0 {
		return nil
	}

	// A machine that has ever been down may have tasks that the servers wait to hear of again.
	returned := desired.Returns != m.returns
	told := m.told
	m.stamp, m.returns, m.told = desired.Stamp, desired.Returns, nil

	var reports []peer.Report
	for _, assignment := range desired.Assignments {
		key := placement{assignment.Task.Entitlement, assignment.Placement}
		asStopped, known := told[key]
		settled := assignment.Sequence > 0 && !assignment.Stop
		if returned || (!settled && (!known || asStopped != assignment.Stop)) {
			reports = append(reports, report(assignment, desired.Stamp.Generation, now))
		}

		if !settled {
			if m.told == nil {
				m.told = map[placement]bool{}
			}
			m.told[key] = assignment.Stop
		}
	}

	if len(reports) > 0 {
		m.unacknowledged, m.sentAt = append(m.unacknowledged, reports...), now
		t.waiting[desired.Machine] = m
	}
	return reports
}

func report(assignment peer.Assignment, generation uint64, now time.Time) peer.Report {
	made := peer.Report{
		Task:     assignment.Task,
		Run:      structs.RunID{Placement: assignment.Placement},
		Sequence: max(assignment.Sequence+1, uint64(now.UnixMicro())),
	}

	if assignment.Stop {
		made.State, made.Final = structs.TaskStopped, true
		made.Exit = &structs.Exit{Cause: structs.ExitStopped, Message: "was stopped", Time: now}
	} else {
		made.State, made.Healthy, made.StartedAt, made.Generation = structs.TaskRunning, true, now, generation
	}
	return made
}

func (t *tasks) acknowledge(acks *peer.Acks) {
	m := t.waiting[acks.Machine]
	if m == nil {
		return
	}

	m.unacknowledged = slices.DeleteFunc(m.unacknowledged, func(report peer.Report) bool {
		return slices.ContainsFunc(acks.Acks, func(ack peer.Ack) bool {
			return ack.Task == report.Task && ack.Placement == report.Run.Placement && ack.Sequence >= report.Sequence
		})
	})
	if len(m.unacknowledged) == 0 {
		m.unacknowledged = nil
		delete(t.waiting, acks.Machine)
	}
}

// overdue returns, by machine, the reports to send again.
func (t *tasks) overdue(now time.Time) map[string][]peer.Report {
	again := map[string][]peer.Report{}
	for id, m := range t.waiting {
		if now.Sub(m.sentAt) >= resendAfter {
			again[id], m.sentAt = slices.Clone(m.unacknowledged), now
		}
	}
	return again
}

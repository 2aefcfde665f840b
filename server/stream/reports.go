package stream

import (
	"context"
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

const (
	// These bound the reports that wait: in messages for one shard, in bytes for the server, and in
	// bytes for each machine of a stream. Beyond them reports are dropped, and agents repeat them.
	maxQueuedReports         = 8192
	maxQueuedBytes           = 64 << 20
	maxQueuedBytesPerMachine = 1 << 20
	// maxBatchBytes is about the most that one entry of reports takes in the log.
	maxBatchBytes = 256 << 10
	reportBytes   = 200
	exitBytes     = structs.MaxExitLines*structs.MaxExitLineBytes + maxNoteBytes
	commitTimeout = 10 * time.Second
)

// queuedReports is one message of reports, with the answer to send once it is committed.
type queuedReports struct {
	records []shard.Report
	bytes   int
	acks    *peer.Acks
	from    *session
	// machines is how many the stream spoke for.
	machines int
}

func (s *session) queueReports(message *peer.Reports) error {
	if err := s.speaksFor(message.Machine); err != nil {
		return err
	}
	if len(message.Reports) > peer.MaxReports {
		return structs.Errorf(structs.CodeTooLarge, "a message holds at most %d reports", peer.MaxReports)
	}

	acks := &peer.Acks{Machine: message.Machine, Fleet: message.Fleet}
	queued := queuedReports{acks: acks, from: s, machines: len(s.machines)}
	for _, report := range message.Reports {
		record := Record(message.Machine, report)
		queued.records = append(queued.records, record)
		acks.Acks = append(acks.Acks, peer.Ack{Task: record.Task, Placement: record.Placement, Sequence: report.Sequence})

		queued.bytes += reportBytes + len(record.Run.Note)
		if record.Run.Exit != nil {
			queued.bytes += exitBytes
		}
	}

	if s.queuedBytes.Load() > maxQueuedBytes || s.ownQueuedBytes.Load() > int64(len(s.machines))*maxQueuedBytesPerMachine {
		return nil
	}

	// A machine that this server takes to be free has no queue, and its reports wait with the agent.
	state := s.Replicas.Root.Store.State()
	queue := s.queueOf(state.GroupOf(state.Machines.Get(message.Machine)))
	if message.Fleet {
		queue = s.fleetReports
	}

	select {
	case queue <- queued:
		s.countQueued(queued.bytes)
	default:
	}
	return nil
}

func (s *session) countQueued(bytes int) {
	s.queuedBytes.Add(int64(bytes))
	s.ownQueuedBytes.Add(int64(bytes))
}

// CommitReports logs the reports for a shard until ctx ends.
func (s *Service) CommitReports(ctx context.Context, held *replica.Shard) {
	queue := make(chan queuedReports, maxQueuedReports)
	s.mutex.Lock()
	s.reports[held.Name] = queue
	s.mutex.Unlock()

	s.commitQueue(ctx, held, queue)
	for len(queue) > 0 {
		dropped := <-queue
		dropped.from.countQueued(-dropped.bytes)
	}
}

func (s *Service) queueOf(shard string) chan queuedReports {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.reports[shard]
}

// CommitFleetReports logs the reports of fleet tasks until ctx ends.
func (s *Service) CommitFleetReports(ctx context.Context) {
	s.commitQueue(ctx, s.Replicas.Fleet, s.fleetReports)
}

// commitQueue lets all that arrive during one commit share the next.
func (s *Service) commitQueue(ctx context.Context, log fsm.Log, queue <-chan queuedReports) {
	for {
		var batch []queuedReports
		select {
		case <-ctx.Done():
			return
		case first := <-queue:
			batch = append(batch, first)
		}

		for bytes := batch[0].bytes; bytes < maxBatchBytes && len(queue) > 0; {
			next := <-queue
			batch, bytes = append(batch, next), bytes+next.bytes
		}
		s.commitBatch(ctx, log, batch)
	}
}

func (s *Service) commitBatch(ctx context.Context, log fsm.Log, batch []queuedReports) {
	command := &shard.RecordReports{}
	for _, queued := range batch {
		command.Reports = append(command.Reports, queued.records...)
		queued.from.countQueued(-queued.bytes)
	}

	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	var absent []string
	if err := fsm.Commit(ctx, log, fsm.Origin{}, command, &absent); err != nil {
		s.Logger.Debug("reports were not committed", "error", err)
		return
	}
	for _, report := range command.Reports {
		if report.Final && report.Run.Evicted() {
			s.evictions.Inc()
		}
	}

	// The agent repeats the reports of an entitlement that is migrating, until the shard that has it takes them.
	for _, queued := range batch {
		queued.acks.Acks = slices.DeleteFunc(queued.acks.Acks, func(ack peer.Ack) bool { return slices.Contains(absent, ack.Task.Entitlement) })
		queued.from.outbox.acknowledge(queued.acks, queued.machines)
	}
}

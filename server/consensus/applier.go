package consensus

import (
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/twine/twine/fsm"
)

// applier presents a Machine to Raft, which calls it from one goroutine.
type applier struct {
	machine fsm.Machine
	group   *Group
	applied signal

	// replayed is how far Open brought the machine. Raft starts again from the
	// snapshot, and reached is how far it has come since.
	replayed uint64
	reached  uint64
}

func (a *applier) Apply(log *raft.Log) any { return a.ApplyBatch([]*raft.Log{log})[0] }

// ApplyBatch gives each applied command its answer, as a []byte. The rest get nil.
func (a *applier) ApplyBatch(logs []*raft.Log) []any {
	a.reached = logs[len(logs)-1].Index
	a.group.transport.announce(a.reached)

	var entries []fsm.Entry
	var places []int
	for place, log := range logs {
		if log.Type == raft.LogCommand && log.Index > a.replayed {
			entries = append(entries, entryOf(log))
			places = append(places, place)
		}
	}

	responses := make([]any, len(logs))
	for i, answer := range a.apply(entries) {
		responses[places[i]] = answer
	}
	return responses
}

// apply applies nothing more once the group has failed: a machine that missed an entry would diverge.
func (a *applier) apply(entries []fsm.Entry) [][]byte {
	if len(entries) == 0 || a.group.healthy.Err() != nil {
		return nil
	}

	answers, err := a.machine.Apply(entries)
	if err != nil {
		a.group.fail(fmt.Errorf("this server cannot apply the log of the group %q: %w", a.group.name, err))
		return nil
	}

	a.applied.raise()
	return answers
}

// Snapshot refuses while the machine is not at the index with which Raft would label it.
func (a *applier) Snapshot() (raft.FSMSnapshot, error) {
	if a.group.healthy.Err() != nil || a.reached < a.replayed {
		return nil, errors.New("the machine is not in step with the log")
	}
	return &capture{write: a.machine.Snapshot(), group: a.group}, nil
}

func (a *applier) Restore(snapshot io.ReadCloser) error {
	if err := a.machine.Restore(snapshot); err != nil {
		err = fmt.Errorf("this server cannot read the snapshot of the group %q: %w", a.group.name, err)
		a.group.fail(err)
		return err
	}

	a.replayed = 0
	a.applied.raise()
	return nil
}

type capture struct {
	write func(io.Writer) error
	group *Group
}

func (c *capture) Persist(sink raft.SnapshotSink) error {
	err := c.write(sink)
	if err != nil {
		c.group.fail(fmt.Errorf("this server cannot write a snapshot of the group %q: %w", c.group.name, err))
	}
	return err
}

func (c *capture) Release() {}

// Raft stores and replicates AppendedAt with the entry, so it is the same on every replica. Only the
// leader's copy also has a monotonic reading, which a machine must drop before it compares times.
func entryOf(log *raft.Log) fsm.Entry {
	return fsm.Entry{Index: log.Index, Term: log.Term, Time: log.AppendedAt, Data: log.Data}
}

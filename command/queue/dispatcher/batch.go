package dispatcher

import (
	"fmt"
	"time"

	"github.com/twine/twine/command/queue/decide"
	"github.com/twine/twine/structs"
)

// batch counts all the items that it has had, also those that are forgotten.
type batch struct {
	structs.Batch

	remembered int
	// set is there while it has items in a pool.
	set   *decide.Set
	ended signal
}

func (b *batch) openSet() *decide.Set {
	if b.set == nil {
		b.set = &decide.Set{Created: b.CreatedAt, Deadline: b.Deadline}
	}
	return b.set
}

func (b *batch) close(now time.Time) {
	b.EndedAt, b.set = now.UTC(), nil
	b.ended.fire()
}

func (b *batch) view(now time.Time) structs.Batch {
	shown := b.Batch
	if b.set != nil {
		shown.ExpectedEnd = b.set.ExpectedEnd.UTC()
	}
	if b.set != nil && b.Items.Waiting > 0 {
		shown.ExpectedStart = b.set.ExpectedStart.UTC()
	}
	shown.Late = b.lateness(now)
	return shown
}

func (b *batch) lateness(now time.Time) string {
	lateBy := func(end time.Time) time.Duration { return max(time.Second, end.Sub(b.Deadline).Round(time.Second)) }

	switch {
	case b.Deadline.IsZero():
	case b.EndedAt.After(b.Deadline):
		return fmt.Sprintf("it ended %s after its deadline", lateBy(b.EndedAt))
	case b.set == nil:
	case now.After(b.Deadline):
		return "its deadline has passed"
	case b.set.Hopeless && b.set.ExpectedEnd.IsZero():
		return "it cannot meet its deadline, since no worker is to be had"
	case b.set.Hopeless:
		return fmt.Sprintf("it cannot meet its deadline: with the most workers that can be had, %d, it is expected to end %s late",
			b.set.Most, lateBy(b.set.ExpectedEnd))
	}
	return ""
}

package move

import (
	"context"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// crossTimeout bounds one step's wait for the partner's shard, after which the step is decided anew.
const crossTimeout = 5 * time.Second

// cross commits the steps of a half whose partner is in another shard, for as long as that is so. Each
// such half has a goroutine of its own, so that a shard which is down holds up only the moves that involve it.
func (l *Loop) cross(ctx context.Context, term uint64, id structs.JobID, partner string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	changed := make(chan struct{}, 1)
	l.Replicas.WatchShards(ctx, changed, fsm.Change{Topic: shard.TopicTerms},
		fsm.Change{Topic: shard.TopicJob, Entitlement: id.Entitlement, Name: id.Name},
		fsm.Change{Topic: shard.TopicJob, Entitlement: partner, Name: id.Name})

	for ctx.Err() == nil {
		own := l.Store.State()
		if partnerElsewhere(own, id) != partner {
			return
		}

		step, wake := StepAcross(own, l.Replicas.StateOf(partner), id, time.Now())
		if step != nil {
			if err := l.commitAcross(ctx, term, own, id, partner); err != nil {
				l.Logger.Debug("a step of a move was not committed", "step", step.Kind(), "error", err)
			}
			wake = time.Now().Add(pace.RetryPause)
		}
		pace.Wait(ctx, changed, wake)
	}
}

// commitAcross decides a step on a copy of the partner that is newer than own.
func (l *Loop) commitAcross(ctx context.Context, term uint64, own *shard.State, id structs.JobID, partner string) error {
	ctx, cancel := context.WithTimeout(ctx, crossTimeout)
	defer cancel()
	if err := l.Replicas.Sync(ctx, partner); err != nil {
		return err
	}

	switch step, _ := StepAcross(own, l.Replicas.StateOf(partner), id, time.Now()); step.(type) {
	case nil:
		return nil
	case *shard.OpenMove:
		return fsm.Commit(ctx, l.Replicas.Home(partner), fsm.Origin{}, step, nil)
	default:
		return fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, step, nil)
	}
}

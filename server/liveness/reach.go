package liveness

import (
	"context"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
)

// A leader that is out of reach must be gone well within Timeout, but not for one slow moment.
const (
	reachInterval = 2 * time.Second
	reachMisses   = 2
)

// StayInReach gives up a group's leadership once most of its voters cannot call this server. It runs until ctx ends.
// Raft is content with a leader that only dials, but such a one hears no heartbeats, and would declare every machine down.
func (s *Service) StayInReach(ctx context.Context, group replica.Group) {
	misses := 0
	for range pace.Every(ctx, reachInterval) {
		if !s.outOfReach(ctx, group) {
			misses = 0
		} else if misses++; misses >= reachMisses {
			s.logger.Warn("the other servers hear this one but cannot call it, so it steps down: check its peer port", "group", group.Name)
			if err := group.StepDown(ctx); err != nil && ctx.Err() == nil {
				s.logger.Warn("cannot step down", "group", group.Name, "error", err)
			}
		}
	}
}

// outOfReach counts only the voters that answer, and they are then enough to elect another.
func (s *Service) outOfReach(ctx context.Context, group replica.Group) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()

	return mostVoters(group, func(id string) bool {
		reached, err := reachMethod.Call(ctx, s.rpc, id, group.Name)
		return err == nil && !reached
	})
}

// callBack reports whether this server can call the one that asks.
func (s *Service) callBack(ctx context.Context, group string) (reached bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	_, err := leaderMethod.Call(ctx, s.rpc, peer.Caller(ctx), group)
	return err == nil, nil
}

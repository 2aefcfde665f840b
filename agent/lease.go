package agent

import (
	"context"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/api/peer"
)

func (l *loop) keepLeases(effects reconcile.Effects) {
	for _, extension := range effects.Extend {
		l.call("extend", extension.Key, func(ctx context.Context) error {
			return l.supervisor.Extend(ctx, supervisor.Key(extension.Key), extension.Until)
		})
	}
	if effects.AskForLeases {
		l.stream.AskForLeases(l.boot, supervisor.BootClock())
	}
}

// Leased is part of the stream's Handler.
func (l *loop) Leased(grant *peer.LeaseGrant) {
	l.post(reconcile.Leased{Grant: grant, Age: supervisor.BootClock() - grant.AskedAt})
}

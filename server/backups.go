package server

import (
	"context"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/backup"
	"github.com/twine/twine/server/frontend"
	"github.com/twine/twine/server/pace"
)

// SnapshotSchedule says when a server takes snapshots by itself. Its Dir is "snapshots" in the data dir unless it is set.
type SnapshotSchedule = backup.Schedule

// keepBackups takes the scheduled snapshots. Those of a cluster that is held would only push out the ones from before.
func (s *Server) keepBackups(m *member) {
	held := prometheus.GaugeOpts{Name: "twine_restore_held", Help: "1 while the cluster has been restored and waits to be resumed."}
	promauto.With(s.metrics).NewGaugeFunc(held, func() float64 {
		if s.replicas.Root.Store.State().Held() {
			return 1
		}
		return 0
	})

	schedule := s.config.Snapshots
	if schedule.Interval == 0 {
		return
	}
	if schedule.Dir == "" {
		schedule.Dir = filepath.Join(s.config.DataDir, "snapshots")
	}

	source := backup.Source{Self: m.self, Replicas: s.replicas, Keys: s.keys}
	s.backups = backup.NewKeeper(schedule, m.credentials.Identity().Cluster, source, s.metrics, s.config.Logger.Named("backup"))
	s.run(func(ctx context.Context) {
		if pace.Await(ctx, s.ready) && s.replicas.AwaitResume(ctx) {
			s.backups.Run(ctx)
		}
	})
}

// onceResumed keeps a duty that starts or stops tasks, or moves them or their machines, from a restored cluster that is held.
func (s *Server) onceResumed(work duty) duty {
	return func(ctx context.Context, term uint64) {
		if s.replicas.AwaitResume(ctx) {
			work(ctx, term)
		}
	}
}

// heldDirectory marks services as stale while the cluster is held, so that agents keep the members that they know.
type heldDirectory struct{ *frontend.Frontend }

func (d heldDirectory) Sync(ctx context.Context, entitlement, job string) (behind []string) {
	if d.Held() {
		return []string{root.Group}
	}
	return d.Frontend.Sync(ctx, entitlement, job)
}

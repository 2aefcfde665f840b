package server

import (
	"time"

	"github.com/twine/twine/server/checkup"
	"github.com/twine/twine/server/frontend"
)

func (s *Server) newCheckups(m *member, front *frontend.Frontend) *checkup.Service {
	started := time.Now()
	service := checkup.NewService(checkup.Config{
		Self: m.self, DataDir: s.config.DataDir, Replicas: s.replicas, RPC: m.rpc, Keys: s.keys, Power: front.Power,
		Upkeep: func() checkup.Upkeep {
			upkeep := checkup.Upkeep{StartedAt: started}
			if s.apiCertificate != nil {
				upkeep.AddAPICertificate(time.Unix(int64(s.apiCertificate.Expiry()), 0))
			}
			upkeep.AddClusterCertificates(s.replicas.Root.Store.State().Cluster, m.credentials.Leaf())
			if s.backups != nil {
				upkeep.BackupInterval, upkeep.LastBackup = s.backups.Interval, s.backups.Last()
			}
			return upkeep
		},
	})

	s.metrics.MustRegister(service)
	return service
}

package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/frontend"
	"github.com/twine/twine/server/httpapi"
	"github.com/twine/twine/server/trend"
	"github.com/twine/twine/server/ui"
)

// drainTimeout is how long requests get to finish when the server stops.
const drainTimeout = 2 * time.Second

func (s *Server) serveAPI(m *member, front *frontend.Frontend) {
	s.metrics.MustRegister(front)

	logger := s.config.Logger.Named("api")
	handler := httpapi.New(s.backends(m, front, logger))
	api := httpapi.NewServer(ui.Beside(handler), &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: s.apiCertificate.Or(m.credentials.TLSCertificate),
	}, logger)

	s.require(func(context.Context) error {
		if err := api.ServeTLS(m.apiListener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	s.run(func(ctx context.Context) {
		<-ctx.Done()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
		defer cancel()
		if api.Shutdown(ctx) != nil {
			_ = api.Close()
		}
	})
}

// backends starts what only the API needs, and says who answers each part of it.
func (s *Server) backends(m *member, front *frontend.Frontend, logger hclog.Logger) httpapi.Config {
	holdings := &trend.Holdings{Root: s.replicas.Root.Store.State}
	s.run(holdings.Run)

	return httpapi.Config{
		Auth:         &auth.Callers{Tokens: s.enroller.Tokens, Replicas: s.replicas},
		Tokens:       m.issuer,
		Audit:        m.audit,
		Cluster:      front,
		Jobs:         front,
		Plans:        front,
		Moves:        front,
		Control:      front,
		Windows:      front,
		Profiles:     front,
		Shards:       front,
		Backups:      front,
		Drains:       front,
		Versions:     front,
		Tasks:        front,
		Logs:         front,
		Services:     front,
		Discovery:    front,
		Secrets:      front,
		Volumes:      front,
		Queues:       front,
		Schedules:    front,
		Schedulers:   front,
		Loads:        front,
		Power:        front,
		Upgrades:     s.serveUpgrades(m),
		Machines:     front,
		Events:       front,
		Entitlements: front,
		Keys:         s.rotation,
		Checkups:     s.newCheckups(m, front),
		Links:        auth.NewLinks(m.self.ID, s.replicas.Root, m.rpc),
		Trends:       holdings,
		Gatherer:     s.metrics,
		Logger:       logger,
	}
}

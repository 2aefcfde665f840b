package audit

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

const (
	listMethod = peer.Method[string, listing]("audit.list")
	readMethod = peer.Method[readRequest, piece]("audit.read")
)

const (
	copyInterval = time.Second
	// copyTimeout bounds one round of copying. What it has stored by then is kept.
	copyTimeout = 3 * time.Second
)

// Service is the cluster's audit log, as one server has it.
type Service struct {
	*Log

	self string
	root *root.Store
	rpc  *peer.RPC

	seenMutex sync.Mutex
	// seen has, for each server, the version of its log that was last copied whole.
	seen map[string]string
}

// NewService offers the log of the server with the id to the others.
func NewService(log *Log, self string, store *root.Store, rpc *peer.RPC) *Service {
	listMethod.Handle(rpc, log.list)
	readMethod.Handle(rpc, log.read)
	return &Service{Log: log, self: self, root: store, rpc: rpc}
}

// Follow copies the other servers' logs until ctx ends.
func (s *Service) Follow(ctx context.Context) {
	for range pace.Every(ctx, copyInterval) {
		s.catchUp(ctx)
	}
}

// catchUp returns the names of the servers that it could not catch up with.
func (s *Service) catchUp(ctx context.Context) (unreached []string) {
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()

	s.seenMutex.Lock()
	before := s.seen
	s.seenMutex.Unlock()

	servers := s.root.State().Servers()
	versions, failures := make([]string, len(servers)), make([]error, len(servers))
	var pulls sync.WaitGroup
	for i, server := range servers {
		if server.ID != s.self {
			pulls.Go(func() { versions[i], failures[i] = s.pull(ctx, remote{s.rpc, server.ID}, before[server.ID]) })
		}
	}
	pulls.Wait()

	seen := map[string]string{}
	for i, server := range servers {
		if seen[server.ID] = versions[i]; failures[i] != nil {
			unreached = append(unreached, server.Name)
		}
	}

	s.seenMutex.Lock()
	defer s.seenMutex.Unlock()
	s.seen = seen
	slices.Sort(unreached)
	return unreached
}

// ReadAudit returns a page of the entries of all servers, and of those that have left.
func (s *Service) ReadAudit(
	ctx context.Context, query structs.AuditQuery, page paging.Page,
) (found structs.AuditPage, next string, err error) {
	found.Unreached = s.catchUp(ctx)
	found.Entries, next, err = s.search(ctx, query, page)
	return found, next, err
}

type remote struct {
	rpc *peer.RPC
	id  string
}

func (r remote) list(ctx context.Context, seen string) (listing, error) {
	return listMethod.Call(ctx, r.rpc, r.id, seen)
}

func (r remote) read(ctx context.Context, request readRequest) (piece, error) {
	return readMethod.Call(ctx, r.rpc, r.id, request)
}

var (
	entriesCounter = prometheus.NewDesc("twine_audit_entries_total",
		"Entries that this server has recorded in the audit log, or lost because it could not write.", []string{"result"}, nil)
	bytesGauge = prometheus.NewDesc("twine_audit_size_bytes", "The size of this server's copy of the audit log.", nil, nil)
)

// Describe implements prometheus.Collector.
func (*Log) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- entriesCounter
	descriptions <- bytesGauge
}

// Collect implements prometheus.Collector.
func (l *Log) Collect(metrics chan<- prometheus.Metric) {
	l.mutex.Lock()
	recorded, lost, total := l.recorded, l.lost, int64(0)
	for _, held := range l.segments {
		total += held.Bytes
	}
	l.mutex.Unlock()

	metrics <- prometheus.MustNewConstMetric(entriesCounter, prometheus.CounterValue, float64(recorded), "recorded")
	metrics <- prometheus.MustNewConstMetric(entriesCounter, prometheus.CounterValue, float64(lost), "lost")
	metrics <- prometheus.MustNewConstMetric(bytesGauge, prometheus.GaugeValue, float64(total))
}

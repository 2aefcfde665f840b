package checkup

import (
	"cmp"
	"crypto/x509"
	"slices"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// A server's snapshots are old once it has missed so many, and the minute in which it tries again.
const missedBackups = 2

// Upkeep is how the things stand that a server renews from time to time.
type Upkeep struct {
	// BackupInterval is 0 if it takes no snapshots. LastBackup is zero while it has none, and StartedAt is when it started.
	BackupInterval time.Duration `codec:"backup_interval"`
	LastBackup     time.Time     `codec:"last_backup"`
	StartedAt      time.Time     `codec:"started_at"`

	Certificates []Certificate `codec:"certificates"`
}

// Certificate is one that a server depends on.
type Certificate struct {
	Name   string    `codec:"name"`
	Expiry time.Time `codec:"expiry"`
	// Margin is how long before that it should have been replaced.
	Margin time.Duration `codec:"margin"`
}

// How long before its end an operator should have replaced a certificate that Twine does not renew.
const (
	authorityMargin = 90 * 24 * time.Hour
	apiMargin       = 14 * 24 * time.Hour
)

// AddAPICertificate lists the one that the operator has given for the API.
func (u *Upkeep) AddAPICertificate(expiry time.Time) {
	u.Certificates = append(u.Certificates, Certificate{Name: "the API's", Expiry: expiry, Margin: apiMargin})
}

// AddClusterCertificates lists the CA's and the server's own, unless the server does not have the cluster yet.
func (u *Upkeep) AddClusterCertificates(cluster *root.Cluster, own *x509.Certificate) {
	if cluster == nil {
		return
	}

	signing := cluster.Authorities[0]
	if parsed, err := x509.ParseCertificate(signing.Certificate); err == nil {
		u.Certificates = append(u.Certificates, Certificate{Name: "the CA's", Expiry: parsed.NotAfter, Margin: authorityMargin})
	}

	// It is renewed by the time that half its life is left.
	lifetime := cmp.Or(signing.Lifetime, structs.DefaultCertificateLifetime)
	u.Certificates = append(u.Certificates, Certificate{Name: "its own", Expiry: own.NotAfter, Margin: lifetime / 4})
}

// judgeUpkeep goes by each server's own clock. A cluster that is held takes no snapshots.
func judgeUpkeep(found findings, servers []*server, held bool) {
	scheduled := false
	for _, s := range servers {
		if s.vitals == nil {
			scheduled = true // It may be the one that takes them.
			continue
		}

		now, upkeep := s.vitals.Time, s.vitals.Upkeep
		if upkeep.BackupInterval > 0 {
			scheduled = true
			since := upkeep.LastBackup
			if since.IsZero() {
				since = upkeep.StartedAt
			}
			if late := now.Sub(since); !held && late > missedBackups*upkeep.BackupInterval+time.Minute {
				found.add(backupOld, s.Name, "none for %s", span(late))
			}
		}

		due := func(c Certificate) bool { return c.Expiry.Sub(now) < c.Margin }
		if at := slices.IndexFunc(upkeep.Certificates, due); at >= 0 {
			c := upkeep.Certificates[at]
			found.add(certificateExpiring, s.Name, "%s, at %s", c.Name, c.Expiry.UTC().Format(time.RFC3339))
		}
	}

	if !scheduled {
		found.add(noBackups, "cluster", "")
	}
}

func judgeCluster(found findings, pool *root.State) {
	if pool.Held() {
		found.add(restoreHeld, "cluster", "")
	}

	servers := pool.Servers()
	if pool.Cluster == nil || len(servers) == 0 {
		return
	}
	least := slices.MinFunc(servers, func(a, b *root.Server) int { return cmp.Compare(a.FeatureLevel, b.FeatureLevel) })
	if least.FeatureLevel > pool.Cluster.FeatureLevel {
		found.add(notFinalized, "cluster", "at level %d, and every server supports %d", pool.Cluster.FeatureLevel, least.FeatureLevel)
	}
}

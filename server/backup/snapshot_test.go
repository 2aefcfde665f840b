package backup

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api/archive"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/keyring"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

// sample has a secret, a volume, a fleet job, and an entitlement that is frozen on its way to the second shard.
func sample(t *testing.T) *Snapshot {
	h := newHistory(t)
	ring, err := keyring.Open(t.TempDir())
	must(t, err)
	key, err := ring.Generate()
	must(t, err)
	sealed, err := ring.Seal(key, "team", "password", []byte("hunter2"))
	must(t, err)

	h.Root.State().Cluster.SecretKeys = []string{key}
	h.Apply(pooltest.Machines("team", 2))
	h.Shard.Do(&shard.PutSecret{Entitlement: "team", Name: "password", Sealed: sealed}, nil)
	job := pooltest.Service("team/db", 2, 1)
	job.Volumes = []structs.Volume{{Name: "data"}}
	h.Run(job)
	h.addShard()
	h.migrate("second", "transit.seal", func() {})
	h.note()

	cut, monitor := h.moments[0], pooltest.Service("monitor", 0, 1)
	monitor.Type, monitor.Count = structs.JobSystem, nil
	must(t, cut.Fleet.Do(h.Root.Now, &shard.JoinFleet{Entitlement: "default"}, nil))
	must(t, cut.Fleet.Do(h.Root.Now, &shard.SubmitJobs{Entitlement: "default", Jobs: []structs.Job{monitor.WithDefaults()}}, nil))
	return &Snapshot{TakenAt: h.Root.Now, Server: "s", Version: "1.0", Keys: ring.Export(), Cut: cut}
}

func fileOf(t *testing.T, snapshot *Snapshot) *bytes.Buffer {
	var file bytes.Buffer
	must(t, snapshot.Write(&file))
	return &file
}

func TestStoredSnapshotsCanBeRestored(t *testing.T) {
	fsmtest.WriteFixture(t, fmt.Sprintf("testdata/format-%d.snap", archive.Format), fileOf(t, sample(t)).Bytes())

	for format := 1; format <= archive.Format; format++ {
		file, err := os.ReadFile(fmt.Sprintf("testdata/format-%d.snap", format))
		must(t, err)
		snapshot, err := Read(bytes.NewReader(file), nil)
		must(t, err)

		described := snapshot.Describe()
		got := fmt.Sprint(described.Shards, described.Entitlements, described.Jobs, described.Tasks, described.Secrets, described.Volumes)
		if got != "[first second] 2 2 2 1 2" {
			t.Errorf("format %d holds %+v", format, described)
		}

		must(t, snapshot.Renew(snapshot.TakenAt))
		ring, _ := keyring.Of(snapshot.Keys)
		sealed := snapshot.Cut.States()["first"].Entitlement("team").Secret("password").Value(0).Sealed
		if value, err := ring.Unseal("team", "password", sealed); string(value) != "hunter2" {
			t.Errorf("format %d has the secret %q, %v", format, value, err)
		}
	}
}

func TestAFileWithAGoodChecksumIsStillChecked(t *testing.T) {
	for want, spoil := range map[string]func(*Snapshot){
		"key of the secrets is missing": func(s *Snapshot) { s.Keys = nil },
		"do not open secret team/password": func(s *Snapshot) {
			s.Cut.States()["first"].Holding("team").Entitlement("team").Secret("password").Value(0).Sealed.Box[0]++
		},
		"do not belong together": func(s *Snapshot) { s.Cut.States()["second"].RootSeen = 1000 },
		"run a newer Twine": func(s *Snapshot) {
			cluster := s.Cut.Root.State().Cluster
			cluster.FeatureLevel = 1000
			t.Cleanup(func() { cluster.FeatureLevel = 1 }) // The sample's log shares it, and is checked at the end.
		},
		"holds no cluster": func(s *Snapshot) { s.Cut.Root = root.NewStore() },
	} {
		snapshot := sample(t)
		spoil(snapshot)
		if _, err := Read(fileOf(t, snapshot), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRenewTakesItsNumbersFromTheClockAndKeepsNoServer(t *testing.T) {
	snapshot := sample(t)
	if err := snapshot.Renew(snapshot.TakenAt.Add(-time.Hour)); err == nil || !strings.Contains(err.Error(), "set the clock") {
		t.Errorf("with a clock from before the snapshot: %v", err)
	}

	now := snapshot.TakenAt.Add(time.Hour)
	must(t, snapshot.Renew(now))
	pool := snapshot.Cut.Root.State()
	if pool.Cluster.Generation != uint64(now.UnixMilli()) || pool.LastWindow < 3600 || !pool.Held() {
		t.Errorf("the generation is %d, and the last window %d", pool.Cluster.Generation, pool.LastWindow)
	}
	if len(pool.Servers()) > 0 || pool.CheckNotRemoved("s") == nil {
		t.Errorf("the old server is not locked out: %v", pool.Servers())
	}
	if _, job := snapshot.Cut.States()["first"].Job(pooltest.ID("team/db")); job.Tally.Unconfirmed != 2 {
		t.Errorf("tasks count as running though no agent has said so: %+v", job.Tally)
	}
}

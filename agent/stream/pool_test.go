package stream

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/gossip"
	"github.com/twine/twine/api/peer/peertest"
)

// startInPool starts a machine as after a restart: with a stored pool, and no Welcome yet.
func startInPool(t *testing.T, m *machine, seed *machine) {
	t.Helper()
	m.config.Gossip = true
	if err := (poolFile{Pool: "p", Seeds: []string{seed.config.Bind.String()}}).save(m.config.Dir); err != nil {
		t.Fatal(err)
	}
	m.start(t)
}

func TestAMateWithNoStreamIsVouchedForUntilItDies(t *testing.T) {
	t.Parallel()
	cluster := peertest.NewCluster(t)
	s := newServer(t, cluster, peertest.Address())
	connected, cutOff := newMachine(t, cluster, "m1", s.host), newMachine(t, cluster, "m2")
	connected.config.Gossip = true
	connected.start(t)

	// It is told of no server that it could pass on.
	conn := s.accept(peer.ServerMessage{Welcome: &peer.Welcome{Pool: "p"}})
	startInPool(t, cutOff, connected)
	until(t, conn, func(m peer.AgentMessage) bool { return slices.Equal(m.Heartbeat.Vouches, []string{"m2"}) })

	cutOff.stop()
	last := until(t, conn, func(m peer.AgentMessage) bool { return slices.Equal(m.Heartbeat.Suspects, []string{"m2"}) })
	if len(last.Heartbeat.Vouches) > 0 {
		t.Errorf("heartbeat = %+v, want no vouches", last.Heartbeat)
	}

	stored, err := loadPoolFile(connected.config.Dir, connected.config.Logger)
	if err != nil || stored.Pool != "p" || !slices.Equal(stored.Seeds, []string{cutOff.config.Bind.String()}) {
		t.Errorf("stored = %+v, %v; want the pool, with the mate as a seed", stored, err)
	}
}

func TestAMachineWhoseServersHaveAllMovedHearsOfThemByGossip(t *testing.T) {
	t.Parallel()
	cluster := peertest.NewCluster(t)
	moved := newServer(t, cluster, peertest.Address())
	informed, lost := newMachine(t, cluster, "m1", moved.host), newMachine(t, cluster, "m2", peertest.Address().String())

	startInPool(t, informed, informed)
	moved.accept(peer.ServerMessage{Welcome: &peer.Welcome{Pool: "p", Servers: []string{moved.host}}})
	startInPool(t, lost, informed)

	for receive(t, moved.streams).Identity().ID != "m2" {
	}
}

func TestEachMachineWithNoStreamHasAFewVouchers(t *testing.T) {
	mates := make([]mate, 1000)
	for i := range mates {
		mates[i] = mate{gossip.Member{ID: fmt.Sprintf("m%04d", i), Alive: i%7 != 0}, news{NoStream: i%10 < 4}}
	}

	probes := map[string]int{}
	for _, m := range mates {
		if m.Alive && !m.NoStream {
			for _, ward := range wards(mates, m.ID) {
				probes[ward.ID]++
			}
		}
	}

	for _, m := range mates {
		want := 0
		if m.Alive && m.NoStream {
			want = vouchers
		}
		if probes[m.ID] != want {
			t.Fatalf("%+v is probed by %d mates, want %d", m, probes[m.ID], want)
		}
	}
}

func TestNewsOfManyServersFitsTheMetadata(t *testing.T) {
	data := news{NoStream: true, Servers: slices.Repeat([]string{"fd00:1111:2222:3333:4444:5555:6666:7777"}, 60)}.encode()

	var read news
	if err := json.Unmarshal(data, &read); err != nil || len(data) > gossip.MaxMeta || len(read.Servers) < 5 {
		t.Errorf("%d bytes gave %+v, %v", len(data), read, err)
	}
}

func TestThePoolFile(t *testing.T) {
	for text, want := range map[string]string{
		`{"format":1,"pool":"p","seeds":["10.0.0.1"],"servers_revision":3}`: "{1 p [10.0.0.1] 3} <nil>",
		`{"format":1,"pool":"p`: "{0  [] 0} <nil>",
		`{"format":2,"pool":7}`: "run a newer release",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, poolFileName), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(loadPoolFile(dir, hclog.NewNullLogger())); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

package gossip

import (
	"bytes"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/twine/twine/structs"
)

func loopback() netip.Addr {
	return netip.AddrFrom4([4]byte{127, byte(1 + rand.N(250)), byte(rand.N(256)), byte(2 + rand.N(250))})
}

func member(id string, seeds ...Config) Config {
	var hosts []string
	for _, seed := range seeds {
		hosts = append(hosts, seed.Bind.String())
	}
	return Config{
		Cluster: "cluster", Pool: "pool", ID: id, Bind: loopback(),
		Keys:  [][]byte{bytes.Repeat([]byte{1}, 32)},
		Seeds: func() []string { return hosts },
	}
}

func start(t *testing.T, config Config) *Pool {
	t.Helper()
	pool, err := Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(t, pool) })
	return pool
}

func stop(t *testing.T, pool *Pool) {
	t.Helper()
	if err := pool.Close(); err != nil {
		t.Error(err)
	}
}

func await(t *testing.T, pool *Pool, id string, want func(Member) bool) Member {
	t.Helper()
	giveUp := time.After(time.Minute)
	for {
		for _, m := range pool.Members() {
			if m.ID == id && want(m) {
				return m
			}
		}
		select {
		case <-pool.Changed():
		case <-giveUp:
			t.Fatalf("%s is not as wanted in %+v", id, pool.Members())
		}
	}
}

func alive(m Member) bool { return m.Alive }

func TestMembersMeetShareMetadataAndNoticeADeath(t *testing.T) {
	first := member("a")
	second := member("b", first)
	first.probeInterval = 100 * time.Millisecond
	second.Meta = []byte("one")
	a, b := start(t, first), start(t, second)

	await(t, a, "b", func(m Member) bool { return string(m.Meta) == "one" })
	longest := bytes.Repeat([]byte("x"), MaxMeta)
	if err := b.SetMeta(longest); err != nil {
		t.Fatal(err)
	}
	seen := await(t, a, "b", func(m Member) bool { return bytes.Equal(m.Meta, longest) })
	if err := b.SetMeta(append(longest, 'x')); err == nil {
		t.Error("metadata past the limit was accepted")
	}

	stop(t, b)
	await(t, a, "b", func(m Member) bool { return !m.Alive })
	if a.Probe(seen) {
		t.Error("a closed member answered a probe")
	}

	// It comes back knowing nobody, as after a long partition, and is found.
	second.Seeds = nil
	start(t, second)
	await(t, a, "b", func(m Member) bool { return m.Alive && a.Probe(m) })
}

func TestAMemberOnANewAddressIsAcceptedBeforeTheOldOneIsDead(t *testing.T) {
	first := member("a")
	a := start(t, first)
	start(t, member("b", first))
	await(t, a, "b", alive)

	moved := member("b", first)
	start(t, moved)
	await(t, a, "b", func(m Member) bool { return m.Address == moved.Bind })
	if members := a.Members(); len(members) != 2 {
		t.Errorf("members = %+v, want one for each id", members)
	}
}

func TestStrangersAreNotHeard(t *testing.T) {
	first := member("a")
	a := start(t, first)

	for name, change := range map[string]func(*Config){
		"cluster": func(c *Config) { c.Cluster = "other" },
		"pool":    func(c *Config) { c.Pool = "other" },
		"key":     func(c *Config) { c.Keys = [][]byte{bytes.Repeat([]byte{2}, 32)} },
	} {
		config := member(name)
		change(&config)
		if _, err := start(t, config).list.Join([]string{first.Bind.String()}); err == nil {
			t.Errorf("a member with another %s joined", name)
		}
	}
	if members := a.Members(); len(members) != 1 {
		t.Errorf("members = %+v, want only a", members)
	}
}

func TestStartRefuses(t *testing.T) {
	taken := member("a")
	holder, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(taken.Bind, structs.GossipPort)))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = holder.Close() }()

	keyless := member("b")
	keyless.Keys = nil

	for want, config := range map[string]Config{taken.Bind.String() + ":7648 is taken": taken, "needs a key": keyless} {
		if _, err := Start(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func TestTheRosterPrefersTheLivingAndForgetsTheDead(t *testing.T) {
	now := time.Unix(1e9, 0)
	at := func(address string, started byte) *memberlist.Node {
		meta := make([]byte, startedBytes)
		meta[startedBytes-1] = started
		return &memberlist.Node{Name: "b@" + address, Addr: net.ParseIP(address), Meta: meta}
	}

	// The member's clock went back as it moved.
	r := newRoster()
	r.record(at("127.0.0.2", 9), false, now)
	r.record(at("127.0.0.3", 1), true, now)
	if members := r.members(now); len(members) != 1 || members[0].Address.String() != "127.0.0.3" {
		t.Errorf("members = %+v, want the living address", members)
	}

	r.record(at("127.0.0.3", 1), false, now)
	if members := r.members(now.Add(2 * deadRetention)); len(members) != 0 {
		t.Errorf("members = %+v, want none", members)
	}
}

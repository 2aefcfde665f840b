package consensus

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/structs"
)

func TestEveryServerWritesAndReadsTheWritesOfOthers(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a, b, d := c.three()
	servers := []*server{a, b, d}

	var writers sync.WaitGroup
	for i := range 9 {
		writers.Go(func() {
			writer, reader := servers[i%3], servers[i/3]

			for n := range 20 {
				command := fmt.Sprintf("%d-%d", i, n)
				if answer, err := writer.Propose(c.ctx, []byte(command)); err != nil || string(answer) != command {
					t.Errorf("%s was answered with %q, %v", command, answer, err)
				}
				if err := reader.Sync(c.ctx); err != nil || !reader.ledger.has(command) {
					t.Errorf("server %s lacks %s after Sync (%v)", reader.id, command, err)
				}
			}
		})
	}
	writers.Wait()

	for _, s := range servers {
		s.mustRead()
		if !slices.Equal(s.ledger.view().Commands, a.ledger.view().Commands) {
			t.Errorf("server %s has diverged", s.id)
		}
	}
}

func TestEntrySizes(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	_, first, second := c.roles(c.three())

	first.write("large " + strings.Repeat("x", 3*maxAppendWeight))
	second.mustRead("large")

	if _, err := first.Propose(c.ctx, make([]byte, MaxEntryBytes+1)); structs.CodeOf(err) != structs.CodeTooLarge {
		t.Errorf("an entry past the limit got %v", err)
	}
}

func TestFailoverKeepsWritesAndTheOldLeaderCatchesUp(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	leader, first, second := c.roles(c.three())

	leader.write("before")
	leader.crash()
	first.write("after")
	second.mustRead("before", "after")

	leader.start(true).mustRead("before", "after")
	if got := leader.voters(); len(got) != 3 {
		t.Errorf("a restart with bootstrap left the voters %v", got)
	}
}

func TestProposeLeavesAHungLeaderOnceAnotherIsKnown(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	leader, first, second := c.roles(c.three())

	// The connection stays healthy, so only news of another leader can end this call.
	stuck := make(chan struct{}, 1)
	proposeMethod.Handle(leader.node.config.RPC, func(ctx context.Context, _ proposeRequest) (proposeResponse, error) {
		stuck <- struct{}{}
		<-ctx.Done()
		return proposeResponse{}, ctx.Err()
	})
	go func() {
		<-stuck
		leader.stop()
	}()

	first.write("moved")
	second.mustRead("moved")
}

func TestWithoutAMajorityNothingIsWrittenOrConfirmed(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.tune = func(l *limits) { l.leaderless = 100 * time.Millisecond }
	leader, first, second := c.roles(c.three())

	// A non-voter that answers must not pass for a majority.
	spare := c.server("spare").start(false)
	check(t, leader.take(c.ctx, step{actionAdd, spare.id}))
	spare.mustRead()

	first.crash()
	second.crash()

	err := leader.Sync(c.ctx)
	if wantError(t, err, "no leader"); structs.CodeOf(err) != structs.CodeUnavailable || c.ctx.Err() != nil {
		t.Errorf("Sync ended with %v, code %s", err, structs.CodeOf(err))
	}
	if id := leader.Leader(); id != "" {
		t.Errorf("the leader is still %q", id)
	}

	brief, cancel := context.WithTimeout(c.ctx, 50*time.Millisecond)
	defer cancel()
	_, err = leader.Propose(brief, []byte("lost"))
	if wantError(t, err, "no leader"); structs.CodeOf(err) != structs.CodeUnavailable {
		t.Errorf("Propose ended with the code %s", structs.CodeOf(err))
	}

	_, err = leader.Impatient().Propose(c.ctx, []byte("lost"))
	if wantError(t, err, "no leader"); structs.CodeOf(err) != structs.CodeUnavailable || c.ctx.Err() != nil {
		t.Errorf("an impatient Propose ended with %v, code %s", err, structs.CodeOf(err))
	}

	first.start(false)
	leader.write("back")
	first.mustRead("back")
}

func TestLeadRunsOnceATerm(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a, b, d := c.three()
	a.write("earlier")

	type reign struct {
		server *server
		term   uint64
		ready  bool
		ended  chan struct{}
	}
	reigns := make(chan reign, 16)

	ctx, cancel := context.WithCancel(c.ctx)
	var leading sync.WaitGroup
	defer leading.Wait()
	defer cancel()

	for _, s := range []*server{a, b, d} {
		leading.Go(func() {
			s.Lead(ctx, func(ctx context.Context, term uint64) {
				ended := make(chan struct{})
				defer close(ended)

				reigns <- reign{s, term, s.ledger.has("earlier"), ended}
				<-ctx.Done()
			})
		})
	}

	first := <-reigns
	first.server.abdicate()
	<-first.ended

	second := <-reigns
	second.server.write("decision")
	terms := second.server.ledger.view().Terms
	if !second.ready || second.term <= first.term || terms[len(terms)-1] != second.term {
		t.Errorf("after term %d came %+v, whose entry has term %d", first.term, second, terms[len(terms)-1])
	}

	second.server.crash()
	<-second.ended
}

func TestCloseHandsOver(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a, b, d := c.three()

	// Close gives up on a slow hand-over, so a busy machine may need several tries.
	c.eventually("a leader to hear of its successor as it closes", func() bool {
		leader := c.leader(a, b, d)
		term := leader.raft.CurrentTerm()
		check(t, leader.Close())
		if leader.raft.CurrentTerm() > term {
			return true
		}

		leader.unplug()
		leader.start(false).mustRead()
		return false
	})
}

func TestServersThatAllMoveFindEachOther(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a, b, d := c.three()
	a.write("before")

	for _, s := range []*server{a, b, d} {
		s.crash()
	}
	a.address, b.address, d.address = b.address, a.address, peertest.Address()
	for _, s := range []*server{a, b, d} {
		s.start(false)
	}

	b.write("after")
	for _, s := range []*server{a, b, d} {
		s.mustRead("before", "after")
	}
}

func TestAWipedServerIsDialledButNotMergedWith(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	leader, wiped, other := c.roles(c.three())
	wiped.crash()

	strangers := make(chan peer.Stranger)
	peertest.Serve(t, wiped.address, peer.ServeConfig{
		Credentials: peertest.NewCluster(t).Member(peer.RoleServer, wiped.id),
		Foreign: func(stranger peer.Stranger) {
			select {
			case strangers <- stranger:
			default:
			}
		},
	})

	const dials = 10
	for range dials {
		if got := <-strangers; got.Cluster != c.authority.ID || got.Address == wiped.address {
			t.Fatalf("the wiped server was told of %v", got)
		}
	}
	leader.write("goes-on")

	// Each leader says it once.
	said := leader.lines.String() + other.lines.String()
	warnings := len(regexp.MustCompile(`WARN.*belongs to another cluster`).FindAllString(said, -1))
	if warnings == 0 || uint64(warnings) > leader.raft.CurrentTerm() || strings.Contains(said, "[ERROR]") {
		t.Errorf("%d dials gave %d warnings", dials, warnings)
	}
}

func TestGroupsAreSeparate(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a, b := c.server("a").start(true), c.server("b").start(false)
	c.reconcile([]string{"a", "b"}, a)

	var ledgers [2]ledger
	onA, err := a.node.Open("shard", &ledgers[0], false)
	check(t, err)
	defer func() { check(t, onA.Close()) }()
	onB, err := b.node.Open("shard", &ledgers[1], true)
	check(t, err)
	defer func() { check(t, onB.Close()) }()

	c.eventually("the shard to grow", func() bool {
		done, _ := onB.Reconcile(c.ctx, Seats{Servers: []string{"b", "a"}})
		return done
	})
	_, err = onA.Propose(c.ctx, []byte("task"))
	check(t, err)
	check(t, onA.Sync(c.ctx))

	if a.mustRead(); !ledgers[0].has("task") || a.ledger.has("task") {
		t.Errorf("the shard has %v and root has %v", ledgers[0].view(), a.ledger.view())
	}

	_, err = a.node.Open("shard", &ledger{}, false)
	wantError(t, err, "already open")
	_, err = a.node.Open("../up", &ledger{}, false)
	wantError(t, err, "cannot name a group")
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.server("a").start(true)
	a.write("one", "two")

	want := fmt.Sprint(map[string]float64{
		"twine_raft_is_leader":            1,
		"twine_raft_term":                 1,
		"twine_raft_applied_index":        float64(a.ledger.Applied()),
		"twine_raft_commit_seconds":       2,
		"twine_raft_leader_changes_total": 1,
		"twine_raft_requests_total":       2,
	})
	gather := func() string {
		families, err := a.registry.Gather()
		check(t, err)

		values := map[string]float64{}
		for _, family := range families {
			m := family.GetMetric()[0]
			values[family.GetName()] = m.GetGauge().GetValue() + m.GetCounter().GetValue() +
				float64(m.GetHistogram().GetSampleCount())
		}
		return fmt.Sprint(values)
	}
	c.eventually(want, func() bool { return gather() == want })

	if a.crash(); gather() != "map[]" {
		t.Errorf("a closed group still reports %s", gather())
	}
}

func TestALateCallerDoesNotShareTheBarrierInFlight(t *testing.T) {
	var shared barriers
	started, release := make(chan struct{}), make(chan struct{})
	commit := func() error {
		started <- struct{}{}
		<-release
		return nil
	}

	first := shared.join(commit)
	<-started
	second, third := shared.join(commit), shared.join(commit)
	if second == first || third != second {
		t.Fatal("callers during one barrier must share the next")
	}

	close(release)
	<-started
	<-first.done
	<-second.done
}

func TestOnlyAnUnbrokenRunOfRefusalsIsTimed(t *testing.T) {
	var run refusals
	now := time.Unix(1000, 0)

	for _, event := range []struct {
		after   time.Duration
		refused bool
		want    time.Duration
	}{
		{0, true, 0},
		{retryPause, true, retryPause},
		{retryPause, true, 2 * retryPause},
		{retryPause, false, 0},
		{retryPause, true, 0},
		{time.Minute, true, 0},
	} {
		now = now.Add(event.after)
		if got := run.note(event.refused, now); got != event.want {
			t.Errorf("%+v gave %s", event, got)
		}
	}
}

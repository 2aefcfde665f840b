package consensus

import (
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/structs"
)

func TestNextStep(t *testing.T) {
	// The leader is "a". A capital is a voter; "!" marks one that is silent, and "~" one that lags.
	for _, test := range []struct {
		members, wanted string
		want            step
	}{
		{"A", "a", step{}},
		{"A", "a b", step{actionAdd, "b"}},
		{"A b!", "a b", step{actionWait, "b"}},
		{"A b~", "a b", step{actionWait, "b"}},
		{"A b! c", "a b c", step{actionPromote, "c"}},
		{"A B C D e f", "a b c d f e", step{actionPromote, "f"}},
		{"A B C D E! f", "f a b c d e", step{}},
		{"A B C D E f", "a b c d f", step{actionRemove, "e"}},
		{"A B C! d", "a b d", step{actionPromote, "d"}},
		{"A B C!", "a c", step{actionRefuse, "b"}},
		{"A B C!", "a", step{actionRemove, "c"}},
		{"A b!", "a", step{actionRemove, "b"}},
		{"A B~ C", "b c", step{actionHandOver, "c"}},
		{"A b", "b", step{actionPromote, "b"}},
		{"A b!", "b", step{actionWait, "b"}},
	} {
		if got := nextStep("a", standingsOf(test.members), strings.Fields(test.wanted)); got != test.want {
			t.Errorf("from %q to %q: got %v, want %v", test.members, test.wanted, got, test.want)
		}
	}
}

func TestOnlyAServerThatAnswersGetsAVote(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.leader(c.server("a").start(true))

	done, err := a.Reconcile(c.ctx, Seats{Servers: []string{"a", "b"}})
	if want := []Member{{"a", true}, {"b", false}}; done || err != nil || !slices.Equal(a.Members(), want) {
		t.Fatalf("got %v, %v with the members %v", done, err, a.Members())
	}
	a.write("alone")

	b := c.server("b").start(false)
	c.reconcile([]string{"a", "b"}, a)
	b.mustRead("alone")

	if _, err := b.Reconcile(c.ctx, Seats{Servers: []string{"b"}}); structs.CodeOf(err) != structs.CodeUnavailable {
		t.Errorf("a follower's Reconcile gave %v", err)
	}
	for _, wanted := range [][]string{nil, {"a", "a"}, {"a", ""}} {
		if _, err := a.Reconcile(c.ctx, Seats{Servers: wanted}); structs.CodeOf(err) != structs.CodeInvalid {
			t.Errorf("wanting %q gave %v", wanted, err)
		}
	}
}

func TestASixthServerVotesOnceTheLeaderHasRemovedItself(t *testing.T) {
	t.Parallel()
	c := newCluster(t)

	ids := []string{"a", "b", "c", "d", "e", "f"}
	var servers []*server
	for _, id := range ids {
		servers = append(servers, c.server(id).start(id == "a"))
	}
	c.reconcile(ids[:5], servers...)
	c.reconcile(ids, servers...)

	servers[5].write("spare")
	if got := c.leader(servers...).voters(); !slices.Equal(got, ids[:5]) {
		t.Fatalf("the voters are %v", got)
	}

	leaving := c.leader(servers...).id
	rest := slices.DeleteFunc(ids, func(id string) bool { return id == leaving })
	c.reconcile(rest, servers...)

	leader := c.leader(servers...)
	if leader.mustRead("spare"); !slices.Equal(leader.voters(), rest) || len(leader.Members()) != 5 {
		t.Errorf("the members are %v", leader.Members())
	}
}

func TestARemovalNeverCostsTheMajority(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	leader, alive, dead := c.roles(c.three())

	dead.crash()
	c.eventually("the loss to be noticed", func() bool {
		member, _ := find(leader.standings(leadingTerm(leader.raft), 0), dead.id)
		return !member.answers
	})

	if _, err := leader.Reconcile(c.ctx, Seats{Servers: []string{leader.id, dead.id}}); structs.CodeOf(err) != structs.CodeConflict {
		t.Fatalf("removing the last follower that answers gave %v", err)
	}

	c.reconcile([]string{leader.id}, leader, alive)
	leader.write("alone")
}

func standingsOf(words string) (members []standing) {
	for word := range strings.FieldsSeq(words) {
		id := strings.ToLower(word[:1])
		members = append(members, standing{
			Member:   Member{ID: id, Voter: id != word[:1]},
			answers:  !strings.HasSuffix(word, "!"),
			caughtUp: len(word) == 1,
		})
	}

	return members
}

func TestNamedVotersGetTheirSeatsBeforeOthersLoseTheirs(t *testing.T) {
	for _, test := range []struct {
		members, voters, leader string
		want                    step
	}{
		{"A B C d", "a b c", "", step{}},
		{"A B C! d", "a b d", "", step{actionPromote, "d"}},
		{"A B C d~", "a b d", "", step{actionWait, "d"}},
		{"A B C! D", "a b d", "", step{actionDemote, "c"}},
		{"A B! C D!", "a b d", "", step{actionWait, "c"}},
		{"A B C D", "b c d", "", step{actionHandOver, "b"}},
		{"A B C d", "a b c", "c", step{actionHandOver, "c"}},
		{"A B C~ d", "a b c", "c", step{}},
	} {
		seats := Seats{Servers: strings.Fields("a b c d"), Voters: strings.Fields(test.voters), Leader: test.leader}
		if got := nextSeat("a", standingsOf(test.members), seats); got != test.want {
			t.Errorf("from %q to %+v: got %v, want %v", test.members, seats, got, test.want)
		}
	}
}

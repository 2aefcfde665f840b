package root_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// spread returns a cluster with the founder and, in each region, two servers in each of the MSBs. A server's id is like "east-a1".
func spread(t *testing.T, regions []string, msbs ...string) *fsmtest.Log[root.State] {
	log := founded(t)
	for _, region := range regions {
		for _, msb := range msbs {
			for _, number := range []string{"1", "2"} {
				joining := server(region+"-"+msb+number, region+"-"+msb+number, "10.0.0.1")
				joining.Topology = structs.Topology{Region: region, MSB: msb}
				log.Do(&root.JoinServer{Server: joining}, nil)
			}
		}
	}
	return log
}

func createShard(log *fsmtest.Log[root.State], name, region string) *root.Shard {
	log.Do(&root.CreateShard{Request: structs.CreateShardRequest{Name: name, Region: region}.WithDefaults()}, nil)
	log.Do(&root.OpenShard{Name: name, ID: log.State().Shard(name).ID}, nil)
	return log.State().Shard(name)
}

func msbsOf(shard *root.Shard) (msbs []string) {
	for _, id := range shard.Servers {
		msbs = append(msbs, strings.TrimRight(id, "12"))
	}
	slices.Sort(msbs)
	return msbs
}

func TestShardsSitAcrossFaultDomainsAndShareTheLeads(t *testing.T) {
	log := spread(t, []string{"east", "west"}, "a", "b", "c")
	leads := map[string]bool{log.State().Shard("first").Leader: true}

	for i := range 4 {
		shard := createShard(log, fmt.Sprint("s", i), "east")
		if got := msbsOf(shard); !slices.Equal(got, []string{"east-a", "east-b", "east-c"}) || leads[shard.Leader] {
			t.Errorf("got %+v", shard)
		}
		leads[shard.Leader] = true
	}
}

func TestALostServersSeatGoesToAnotherOfItsDomainAndStaysThere(t *testing.T) {
	log := spread(t, []string{"east"}, "a", "b", "c")
	before := createShard(log, "second", "east")

	log.Do(&root.ReseatShards{Lost: []string{before.Leader}}, nil)
	after := log.State().Shard("second")
	replaced := !slices.Contains(after.Servers, before.Leader) && slices.Contains(after.Servers, after.Leader)
	if !replaced || !slices.Equal(msbsOf(after), msbsOf(before)) {
		t.Fatalf("it had %+v, and has %+v", before, after)
	}

	log.Do(&root.ReseatShards{}, nil)
	if back := (&root.ReseatShards{}); !slices.Equal(log.State().Shard("second").Servers, after.Servers) || back.News(log.State()) {
		t.Errorf("the seats do not come to rest: %+v", log.State().Shard("second"))
	}
}

func TestAShardWhoseFounderIsLostIsBegunAgainUnderANewID(t *testing.T) {
	log := spread(t, []string{"east"}, "a")
	log.Do(&root.CreateShard{Request: structs.CreateShardRequest{Name: "second", Replicas: 3}}, nil)
	before := log.State().Shard("second")

	lost := &root.ReseatShards{Lost: []string{before.Founder}}
	log.Do(lost, nil)
	log.Do(&root.OpenShard{Name: "second", ID: before.ID}, nil)
	after := log.State().Shard("second")
	if after.ID == before.ID || after.Founder == before.Founder || after.Founder == "" || lost.News(log.State()) {
		t.Fatalf("it had %+v, and has %+v", before, after)
	}

	log.Do(&root.OpenShard{Name: "second", ID: after.ID}, nil)
	log.Do(&root.ReseatShards{Lost: []string{after.Founder}}, nil)
	if opened := log.State().Shard("second"); opened.ID != after.ID || opened.Founder != "" {
		t.Errorf("a shard that is ready became %+v", opened)
	}
}

func TestANewEntitlementGoesToTheLeastLoadedShardThatSuitsIt(t *testing.T) {
	log := spread(t, []string{"east"}, "a")
	createShard(log, "second", "")
	createShard(log, "eastern", "east")
	log.Do(&root.CreateShard{Request: structs.CreateShardRequest{Name: "unready", Replicas: 3}}, nil)

	local := promised("local", 1)
	local.Quotas[0].Region = "east"
	log.Do(applying(log, promised("a", 1), promised("b", 1), promised("c", 1), local, structs.Entitlement{Name: "kid", Parent: "a"}), nil)

	for name, want := range map[string]string{"a": "second", "b": "first", "c": "second", "local": "eastern", "kid": "second"} {
		if got := log.State().Entitlement(name).Shard; got != want {
			t.Errorf("%s is in %s, want %s", name, got, want)
		}
	}

	for command, want := range map[root.Command]string{
		&root.DeleteShard{Name: "second"}:                                                   "has entitlements (a, c)",
		&root.BeginMigration{Entitlement: "kid", To: "first"}:                               "migrate that one",
		&root.BeginMigration{Entitlement: "a", To: "unready"}:                               "does not have its servers",
		&root.CreateShard{Request: structs.CreateShardRequest{Name: "root"}}:                "is reserved",
		&root.CreateShard{Request: structs.CreateShardRequest{Name: "far", Region: "mars"}}: "no server is in region",
	} {
		if err := log.Try(fsm.Origin{}, command, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", command, err, want)
		}
	}
}

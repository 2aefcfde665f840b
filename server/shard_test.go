package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func shardNamed(t *testing.T, client *api.Client, name string) structs.Shard {
	shards, _, _ := client.Shards(t.Context(), api.ReadOptions{})
	if at := slices.IndexFunc(shards, func(shard structs.Shard) bool { return shard.Name == name }); at >= 0 {
		return shards[at]
	}
	return structs.Shard{}
}

func createShard(t *testing.T, client *api.Client, name string, voters int) (created structs.Shard) {
	t.Helper()
	must(client.CreateShard(t.Context(), structs.CreateShardRequest{Name: name}, api.WriteOptions{}))(t)
	eventually(t, "the shard has its servers", func() bool {
		created = shardNamed(t, client, name)
		return created.Ready && len(created.Servers) == voters
	})
	return created
}

func migrateDefault(t *testing.T, client *api.Client, to string) {
	t.Helper()
	must(client.MigrateEntitlement(t.Context(), "default", structs.MigrateEntitlementRequest{Shard: to}, api.WriteOptions{}))(t)
	eventually(t, "the migration ends", func() bool {
		status, _, err := client.Migration(t.Context(), "default", api.ReadOptions{})
		if status.Setback != "" {
			t.Fatalf("got %+v", status)
		}
		return err == nil && status.State == "" && status.Shard == to
	})
}

// scaleSteadily grows a job by one task after another until it is stopped, and reads each write back.
// It returns the last count, and the longest that a write took.
func scaleSteadily(t *testing.T, client *api.Client, id structs.JobID) (stop func() (int, time.Duration)) {
	var writing sync.WaitGroup
	count, longest, done := 0, time.Duration(0), make(chan struct{})

	writing.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
			}

			began := time.Now()
			_, err := client.ScaleJob(t.Context(), id, structs.ScaleJobRequest{Count: new(count + 1)}, api.WriteOptions{})
			longest, count = max(longest, time.Since(began)), count+1
			if status, _, again := client.JobStatus(t.Context(), id, api.ReadOptions{Limit: 1}); err != nil || status.Count != count {
				t.Errorf("the count of %d was written with %v, and read as %d with %v", count, err, status.Count, again)
				return
			}
		}
	})
	return func() (int, time.Duration) {
		close(done)
		writing.Wait()
		return count, longest
	}
}

func TestAnEntitlementMigratesUnderWritesAndKeepsItsTasks(t *testing.T) {
	c := newCluster(t, 3, allowSimulated)
	if _, err := c.simulate(200); err != nil {
		t.Fatal(err)
	}

	client := c.client(1)
	growing := service("growing", 0)
	growing.Resources = structs.TaskResources{CPU: 1, Memory: 4 * structs.MiB}
	changes := must(client.SubmitJobs(t.Context(), jobsOf(service("web", 300), growing), api.WriteOptions{}))(t).Jobs
	before := awaitRollout(t, client, changes[0])
	createShard(t, client, "second", 3)

	stop := scaleSteadily(t, c.client(2), jobID("growing"))
	for _, to := range []string{"second", "first", "second"} {
		migrateDefault(t, client, to)
	}
	count, _ := stop()

	eventually(t, "every task that was added meanwhile is healthy", func() bool {
		status, _, _ := client.JobStatus(t.Context(), jobID("growing"), api.ReadOptions{Limit: 1})
		return status.Healthy == count && status.Rollout.State == structs.RolloutComplete
	})
	if after := awaitRollout(t, client, changes[0]); after.Tasks[0].Run != before.Tasks[0].Run || after.Healthy != 300 {
		t.Errorf("it had %+v, and has %+v", before, after)
	}
	if second := shardNamed(t, client, "second"); second.Tasks != 300+count || shardNamed(t, client, "first").Tasks != 0 {
		t.Errorf("got %+v", second)
	}
}

func TestAShardWorksOnWhileAnotherIsDown(t *testing.T) {
	c := newCluster(t, 5)
	client := c.client(0)
	eventually(t, "all servers vote", func() bool { return len(shardNamed(t, client, "first").Servers) == 5 })

	second := createShard(t, client, "second", 3)
	team := structs.ApplyEntitlementsRequest{Entitlements: []structs.Entitlement{{Name: "team"}}}
	must(client.ApplyEntitlements(t.Context(), team, api.WriteOptions{}))(t)
	if got := shardNamed(t, client, "second").Entitlements; !slices.Equal(got, []string{"team"}) {
		t.Fatalf("the new shard has %v", got)
	}

	for i, config := range c.configs {
		if slices.Contains(second.Servers[:2], config.Name) {
			_ = c.servers[i].Close()
		} else {
			client = c.client(i)
		}
	}

	must(client.SubmitJobs(t.Context(), jobsOf(service("web", 0)), api.WriteOptions{}))(t)
	eventually(t, "a list says what it lacks, and a job of the other shard is up to date", func() bool {
		jobs, list, _ := client.Jobs(t.Context(), "", api.ReadOptions{})
		_, one, err := client.JobStatus(t.Context(), jobID("web"), api.ReadOptions{})
		return len(jobs) == 1 && slices.Equal(list.Behind, []string{"second"}) && err == nil && !one.Stale
	})

	// By load alone, the second of these would go to the shard that is down.
	more := structs.ApplyEntitlementsRequest{Entitlements: []structs.Entitlement{{Name: "ads"}, {Name: "video"}}}
	must(client.ApplyEntitlements(t.Context(), more, api.WriteOptions{}))(t)
	if got := shardNamed(t, client, "second").Entitlements; !slices.Equal(got, []string{"team"}) {
		t.Errorf("the shard that is down has %v", got)
	}
	_, err := client.RemoveMachines(t.Context(),
		structs.RemoveMachinesRequest{MachineSelector: structs.MachineSelector{Names: []string{"none"}}}, api.WriteOptions{})
	if structs.CodeOf(err) != structs.CodeNotFound {
		t.Errorf("removing a machine that is not the shard's gave %v", err)
	}
	checkShardIsNamed(t, client, second)
	eventually(t, "the list has the dead voters", func() bool {
		return slices.Equal(shardNamed(t, client, "second").Away, second.Servers[:2])
	})
}

// checkShardIsNamed tries at once, since a client goes on trying for a while, all that needs the shard which is down.
func checkShardIsNamed(t *testing.T, client *api.Client, down structs.Shard) {
	ctx, options, inTeam := t.Context(), api.WriteOptions{}, service("db", 0)
	inTeam.Entitlement = "team"

	var trying sync.WaitGroup
	for what, try := range map[string]func() (any, error){
		"a removal": func() (any, error) { return nil, client.RemoveServer(ctx, down.Servers[0], options) },
		"a write": func() (any, error) {
			return client.SubmitJobs(ctx, jobsOf(inTeam), options)
		},
		"two writes": func() (any, error) {
			return client.SubmitJobs(ctx, jobsOf(service("half", 0), inTeam), options)
		},
		"a migration": func() (any, error) {
			return client.MigrateEntitlement(ctx, "default", structs.MigrateEntitlementRequest{Shard: down.Name}, options)
		},
	} {
		trying.Go(func() {
			if _, err := try(); err == nil || !strings.Contains(err.Error(), "shard "+down.Name+" has no") {
				t.Errorf("%s gave %v", what, err)
			}
		})
	}
	trying.Wait()

	if _, _, err := client.JobStatus(ctx, jobID("half"), api.ReadOptions{}); structs.CodeOf(err) != structs.CodeNotFound {
		t.Errorf("a request was taken in part: %v", err)
	}
}

func TestAShardWhoseFounderDiesIsBegunByOthers(t *testing.T) {
	c := newCluster(t, 4)

	// The second server is the first that leads nothing. It dies of a file where the group's directory should be, whatever its id.
	for id := range 50 {
		if err := os.WriteFile(filepath.Join(c.configs[1].DataDir, "server", "groups", fmt.Sprint("second.", id+1)), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if must(c.client(0).CreateShard(t.Context(), structs.CreateShardRequest{Name: "second"}, api.WriteOptions{}))(t).Ready {
		t.Fatal("the shard is ready without its founder")
	}
	eventually(t, "the founder dies", func() bool { return c.servers[1].Err() != nil })
	_ = c.servers[1].Close()

	client := c.client(0)
	eventually(t, "the others have all the votes", func() bool {
		second := shardNamed(t, client, "second")
		return second.Ready && slices.Equal(second.Servers, []string{"s0", "s2", "s3"})
	})
	migrateDefault(t, client, "second")
}

func TestAShardThatIsDeletedLeavesNothingForItsNamesake(t *testing.T) {
	c := newCluster(t, 3)
	client := c.client(0)
	createShard(t, client, "second", 3)
	migrateDefault(t, client, "second")
	if err := client.DeleteShard(t.Context(), "second", api.WriteOptions{}); structs.CodeOf(err) != structs.CodeConflict {
		t.Fatalf("got %v", err)
	}

	_ = c.servers[2].Close()
	migrateDefault(t, client, "first")
	if err := client.DeleteShard(t.Context(), "second", api.WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	createShard(t, client, "second", 2)

	c.start(2)
	eventually(t, "the server that was away has only the new shard", func() bool {
		groups, _ := os.ReadDir(filepath.Join(c.configs[2].DataDir, "server", "groups"))
		return len(shardNamed(t, c.client(2), "second").Servers) == 3 && len(groups) == 3
	})
}

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func awaitVolume(t *testing.T, c *harness.Cluster, what string, condition func(structs.VolumeStatus) bool) {
	c.Await("the one volume "+what, func() error {
		volumes, err := c.Client().AllVolumes(t.Context(), structs.VolumeQuery{})
		return harness.Expect(len(volumes) == 1 && condition(volumes[0]), "there are %+v: %v", volumes, err)
	})
}

func TestAVolumeKeepsItsDataAndIsNeverMadeAnew(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)
	database := func(version string) string {
		return job(c, "db", `cd $TWINE_VOLUME_DATA; echo `+version+` >> log; head -c 3000000 /dev/zero > big; cd -; `+idle, quickly,
			`volume "data" { size = "10MiB" }`)
	}
	c.RunJobs(database("one")).Exits(0)
	task := c.Job("db").Tasks[0]
	dir, agent := processOf(t, c, task).Getenv("TWINE_VOLUME_DATA"), c.Member(task.Machine)
	awaitLog := func(want string) {
		c.Await("the volume has "+want, func() error {
			got := strings.Join(lines(c.ReadFile(filepath.Join(dir, "log"))), " ")
			return harness.Expect(got == want, "it has %q", got)
		})
	}

	c.RunJobs(database("two")).Exits(0)
	c.Twine("job", "delete", "db")
	c.Twine("volume", "list").Says("idle")
	c.RunJobs(database("three")).Exits(0)
	awaitLog("one two three")
	awaitVolume(t, c, "is measured", func(v structs.VolumeStatus) bool { return v.Used >= 3000000 && v.Used < 4*structs.MiB })

	checkRefused(t, c.Command("volume", "delete", "db", "-all"), "still needs its volume")
	c.Command("volume", "delete", "db").Exits(2)
	drain := c.Command("machine", "drain", agent.Name, "-deadline", "1s").Says("it holds 1 volume", "its volume is here")
	c.Twine("machine", "undrain", agent.Name)
	drain.Exits(1)

	// The machine comes back without its disk.
	agent.PowerOff()
	outer := filepath.Dir(dir)
	must(t, os.Rename(outer, outer+".away"))
	agent.Start()
	c.AwaitJob("db", "tells of it", func(db structs.JobStatus) bool { return strings.Contains(db.Tasks[0].Reason, "is missing") })
	awaitVolume(t, c, "is missing", func(v structs.VolumeStatus) bool { return v.State == structs.VolumeMissing })
	equal(t, "the tasks' processes", len(c.Tasks()), 0)
	must(t, os.Rename(outer+".away", outer))
	awaitLog("one two three three")

	c.Twine("volume", "delete", "db", "-index", "0", "-force").Says("deleted")
	if _, err := os.Stat(outer); err == nil {
		t.Fatal("the data is still there")
	}
	dir = processOf(t, c, c.AwaitJob("db", "is healthy", allHealthy).Tasks[0]).Getenv("TWINE_VOLUME_DATA")
	awaitLog("three")
}

func TestEachTickLaunchesOnceAcrossLeaderKillsAndAMigration(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	putSecret(c, "key", "a-migrating-secret").Exits(0)

	// Each run counts those before it in its volume.
	const script = `test "$KEY" = "a-migrating-""secret" && echo run >> $TWINE_VOLUME_RUNS/all &&` +
		` wc -l < $TWINE_VOLUME_RUNS/all >> $SHARED/runs`
	const period = 10 * time.Second
	c.RunJobs(job(c, "cron", script, once, `secret_env = { KEY = "key" }`, `volume "runs" {}`,
		`schedule {`, `cron = "*/10 * * * * *"`, `overlap = "queue"`, "}")).Exits(0).Says("the next tick is at")

	launches := func() []structs.Launch { return c.Job("cron").Schedule.Launches }
	awaitAnother := func() {
		before := len(sharedLines(c, "runs"))
		c.Await("the job has run again", func() error { return harness.Expect(len(sharedLines(c, "runs")) > before, "%+v", launches()) })
	}

	// A leader dies just before a tick, at it, and just after.
	for _, offset := range []time.Duration{-200 * time.Millisecond, 0, 5 * time.Millisecond} {
		leader := c.Leader()
		time.Sleep(time.Until(time.Now().Add(time.Second).Truncate(period).Add(period + offset)))
		leader.Kill()
		leader.Start()
		c.AwaitWhole()
	}

	c.Twine("shard", "create", "second")
	c.Twine("entitlement", "migrate", "default", "-shard", "second")
	awaitAnother()
	awaitAnother()
	c.Twine("secret", "list").Says("cron")
	c.AwaitJob("cron", "has no launch under way", func(cron structs.JobStatus) bool { return cron.State == structs.JobScheduled })
	c.Twine("job", "stop", "cron")

	all := slices.DeleteFunc(launches(), func(launch structs.Launch) bool { return launch.State == structs.LaunchStopped })
	for i, launch := range all {
		if launch.State != structs.LaunchSucceeded || (i > 0 && all[i-1].Tick.Sub(launch.Tick) != period) {
			t.Fatalf("the launches are %+v", all)
		}
	}
	runs := sharedLines(c, "runs")
	if len(runs) < len(all) || len(runs) > len(launches()) {
		t.Fatalf("the runs are %v, and the launches %+v", runs, launches())
	}
	equal(t, "the runs that the volume has counted", runs[len(runs)-1], strconv.Itoa(len(runs)))
	awaitVolume(t, c, "is idle", func(v structs.VolumeStatus) bool { return v.State == structs.VolumeIdle })

	c.Twine("job", "restart", "cron")
	c.Twine("job", "status", "cron").Says("Last success", "succeeded")
	const metric = `twine_schedule_last_success_timestamp_seconds{entitlement="default",job_name="cron"}`
	if at := c.Leader().Metrics()[metric]; at < float64(all[0].Tick.Unix()) {
		t.Fatalf("the last success is at %v", at)
	}
}

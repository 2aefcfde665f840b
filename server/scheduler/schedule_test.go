package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/view/viewtest"
	"github.com/twine/twine/structs"
)

func scheduled(schedule structs.Schedule) structs.Job {
	job := pooltest.Batch("cron", 1, 1)
	job.Schedule, job.Retries = &schedule, new(0)
	return job
}

func (s stack) expectLaunches(want string) {
	s.T.Helper()
	var got []string
	for _, launch := range slices.Backward(s.Job("cron").Timetable.Launches) {
		got = append(got, launch.Tick.UTC().Format("15:04 ")+string(launch.State))
	}
	if strings.Join(got, ", ") != want {
		s.T.Fatalf("the launches are %q, want %q", got, want)
	}
}

// jumpTo sets the clocks with no leader at work meanwhile.
func (s stack) jumpTo(text string) {
	at, _ := time.Parse(time.DateTime, text)
	s.Root.Now, s.Shard.Now = at, at
	s.Elect()
	s.Settle()
}

func TestEachTickLaunchesOnceThroughBothChangesOfTheClocksAndNewLeaders(t *testing.T) {
	for from, want := range map[string]string{
		"2037-03-28 00:00:00": "01:30 succeeded, 01:00 succeeded, 00:30 succeeded",
		"2037-10-24 00:00:00": "00:30 succeeded, 00:30 succeeded, 01:30 succeeded",
	} {
		s := newStack(t, "a")
		s.jumpTo(from)
		s.Run(scheduled(structs.Schedule{Cron: "30 2 * * *", TimeZone: "Europe/Berlin"}))
		s.mention(string(viewtest.Status(s.World, "cron").State), "scheduled")

		runs := 0
		for range 3 * 24 * 6 {
			s.Wait(10*time.Minute - 20*time.Millisecond)
			if s.Elect(); s.Job("cron").Tally.Placed > 0 {
				s.Finish("cron", 0, 0)
				runs++
			}
		}
		s.expectLaunches(want)
		s.mention(fmt.Sprint(runs), "3")
	}
}

func TestOverlapRules(t *testing.T) {
	for overlap, want := range map[structs.Overlap]string{
		structs.OverlapSkip:    "01:00 succeeded, 02:00 skipped, 03:00 skipped",
		structs.OverlapQueue:   "01:00 succeeded, 03:00 skipped, 02:00 running",
		structs.OverlapReplace: "01:00 replaced, 02:00 replaced, 03:00 succeeded",
	} {
		s := newStack(t, "a")
		s.jumpTo("2037-01-01 00:30:00")
		s.Run(scheduled(structs.Schedule{Cron: "@hourly", Overlap: overlap}))
		s.Wait(3 * time.Hour)
		s.Finish("cron", 0, 0)
		s.expectLaunches(want)
	}
}

func TestOnlyTheNewestMissedTickIsCaughtUpAndAClockSetBackRepeatsNone(t *testing.T) {
	s := newStack(t, "a")
	s.jumpTo("2037-01-01 00:30:00")
	s.Run(scheduled(structs.Schedule{Cron: "@hourly", CatchUp: structs.Duration(20 * time.Minute)}))

	s.jumpTo("2038-01-01 05:10:00")
	s.Finish("cron", 1, 0)
	s.expectLaunches("01:00 missed, 05:00 failed")

	s.jumpTo("2038-01-01 04:50:00")
	s.Wait(30 * time.Minute)
	s.jumpTo("2038-01-01 06:30:00")
	s.expectLaunches("01:00 missed, 05:00 failed, 06:00 missed")

	s.Wait(time.Hour)
	s.Finish("cron", 0, 0)
	s.expectLaunches("01:00 missed, 05:00 failed, 06:00 missed, 07:00 succeeded")
}

func TestAStoppedScheduleMakesUpForNothing(t *testing.T) {
	s := newStack(t, "a")
	s.jumpTo("2037-01-01 00:30:00")
	s.Run(scheduled(structs.Schedule{Cron: "@hourly"}))
	s.Wait(time.Hour)
	s.Shard.Do(&shard.StopJob{Job: pooltest.ID("cron")}, nil)
	s.Wait(2 * time.Hour)

	s.Shard.Do(&shard.RestartJob{Job: pooltest.ID("cron")}, nil)
	s.Wait(time.Minute)
	s.ExpectPlaced("cron", 0)
	s.Shard.Do(&shard.LaunchJob{Job: pooltest.ID("cron")}, nil)
	s.Settle()
	s.expectLaunches("01:00 stopped, 03:31 running")
	s.mention(fmt.Sprint(s.Shard.Try(fsm.Origin{}, &shard.LaunchJob{Job: pooltest.ID("cron")}, nil)), "has a launch under way")
}

func TestAJobWaitsForOthers(t *testing.T) {
	s := newStack(t, "a")
	web, migrate := pooltest.Service("web", 1, 1), pooltest.Batch("migrate", 1, 1)
	web.After, migrate.After, migrate.Retries = []string{"db", "migrate"}, []string{"db"}, new(0)
	s.Run(web)
	s.Run(migrate)
	s.mention(viewtest.Status(s.World, "web").Awaiting, "job default/db, which does not exist")

	db := pooltest.Service("db", 1, 1)
	db.After = []string{"web"}
	submit := &shard.SubmitJobs{Entitlement: "default", Jobs: []structs.Job{db.WithDefaults()}}
	s.mention(fmt.Sprint(s.Shard.Try(fsm.Origin{}, submit, nil)), "for ever")

	s.Run(pooltest.Service("db", 1, 1))
	s.Finish("migrate", 1, 0)
	s.mention(viewtest.Status(s.World, "web").Rollout.Reason, "it waits for job default/migrate, which has halted")
	s.ExpectPlaced("web", 0)

	s.Shard.Do(&shard.RestartJob{Job: pooltest.ID("migrate")}, nil)
	s.Wait(time.Minute)
	s.Finish("migrate", 0, 0)
	s.Wait(time.Minute)
	s.mention(string(viewtest.Status(s.World, "web").Rollout.State), "complete")
}

func TestEachLaunchWaitsForOthers(t *testing.T) {
	s := newStack(t, "a")
	s.jumpTo("2037-01-01 00:30:00")
	job := scheduled(structs.Schedule{Cron: "@hourly"})
	job.After = []string{"db"}
	s.Run(pooltest.Service("db", 1, 1))
	s.Run(job)
	s.Wait(time.Hour)
	s.Finish("cron", 0, 0)

	s.Sicken("db", 0, true)
	s.Wait(time.Hour)
	s.ExpectPlaced("cron", 0)
	s.Sicken("db", 0, false)
	s.Settle()
	s.ExpectPlaced("cron", 1)
}

func TestAMissingSecretStopsNoLaunch(t *testing.T) {
	s := newStack(t, "a")
	job := scheduled(structs.Schedule{Cron: "@hourly"})
	s.Run(job)
	s.Wait(time.Hour)
	placement := s.Job("cron").Task(0).Placement.ID

	s.Run(withKey(job))
	if s.Wait(time.Minute); placement == 0 || s.Job("cron").Task(0).Placement.ID != placement {
		t.Fatalf("the task is %+v", s.Job("cron").Task(0))
	}

	s.put("key", "one")
	s.Wait(time.Minute)
	s.Finish("cron", 0, 0)
	s.mention(string(s.Job("cron").Timetable.Launches[0].State), "succeeded")
}

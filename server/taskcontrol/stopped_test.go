package taskcontrol_test

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

// needs are the ways in which others come to need all of a story's machines in ten minutes.
var needs = map[string]func(*story){
	"a drain": func(s *story) {
		drain := &root.DrainMachines{}
		drain.Request.Topology = "east"
		s.Root.Do(drain, nil)
	},
	"a window": func(s *story) {
		request := structs.ScheduleMaintenanceRequest{After: new(structs.DefaultWindowLead),
			Duration: structs.Duration(time.Hour), Loses: structs.LosesPower}
		request.Topology = "east"
		s.Root.Do(&root.ScheduleWindow{Request: request}, nil)
	},
	"a recall": func(s *story) {
		s.Apply(pooltest.Machines("owner", 3))
		s.Run(pooltest.Service("owner/web", 3, 4))
	},
	"a preemption": func(s *story) {
		urgent := pooltest.Service("urgent", 3, 4)
		urgent.Priority = new(90)
		s.Run(urgent)
	},
}

func TestStoppingAJobDoesNotLetItsControllerOutlastADeadline(t *testing.T) {
	for name, need := range needs {
		t.Run(name, func(t *testing.T) {
			s := tell(t, byURL)
			need(s)
			s.Wait(5 * time.Minute)
			s.Shard.Do(&shard.StopJob{Job: pooltest.ID("db")}, nil)

			s.Wait(4 * time.Minute)
			s.ExpectPlaced("db", 3)
			s.Wait(time.Minute + time.Second)
			s.ExpectPlaced("db", 0)
			s.ExpectEvents("task.forced", 3)
		})
	}
}

func TestAStoppedJobNeedsNoBudgetWhoeverWaitsForItsMachines(t *testing.T) {
	for name, need := range needs {
		t.Run(name, func(t *testing.T) {
			s := tell(t, byCommand)
			need(s)
			s.Shard.Do(&shard.StopJob{Job: pooltest.ID("db")}, nil)

			s.allow = []int{0, 1, 2}
			s.Wait(5 * time.Second)
			s.ExpectPlaced("db", 0)
		})
	}
}

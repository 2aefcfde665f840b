package taskcontrol_test

import (
	"testing"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

var byCommand = structs.TaskControl{Command: []string{"may-i-stop"}}

func (s *story) drain(machine string) {
	drain := &root.DrainMachines{}
	drain.Request.Names = []string{machine}
	s.Root.Do(drain, nil)
}

func TestAStopThatAwaitsAStandInSaysSo(t *testing.T) {
	for name, control := range map[string]*structs.TaskControl{"a command": &byCommand, "no controller": nil} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, byCommand)
			s.job.TaskControl, s.job.Update.StartFirst = control, true
			s.Run(s.job)
			s.Join("east", "d", "e")

			s.drain("a")
			for !s.Job("db").Has(3) && s.Step() {
				continue
			}
			s.expectBlocked("stand-in")
		})
	}
}

func TestACommandIsNotBlamedForBatchWorkThatMayFinish(t *testing.T) {
	s := tell(t, byURL)
	s.allow = []int{0, 1, 2}
	s.Shard.Do(&shard.StopJob{Job: pooltest.ID("db"), Delete: true}, nil)
	s.Settle()

	batch := pooltest.Batch("db", 3, 4)
	batch.TaskControl = &byCommand
	s.Run(batch)
	s.drain("a")
	s.Settle()
	s.expectBlocked("may finish")
}

func TestAnUpdateThatAwaitsRoomSaysSo(t *testing.T) {
	s := &story{World: pooltest.New(t), job: pooltest.Service("db", 1, 2)}
	s.Controller = s.decide
	s.Join("east", "a")
	lesser := pooltest.Service("lesser", 1, 2)
	lesser.Priority, lesser.TaskControl = new(10), &byURL
	s.Run(lesser)
	s.Run(s.job)

	s.job.Resources.CPU = 4 * structs.Core
	s.Run(s.job)
	s.expectBlocked("1 task is being preempted for it")
}

package view

import (
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/cron"
)

// scheduleStatus returns nil for a job that has no schedule.
func scheduleStatus(job *shard.Job) *structs.ScheduleStatus {
	schedule, table := job.Newest().Spec.Schedule, &job.Timetable
	if schedule == nil {
		return nil
	}

	status := &structs.ScheduleStatus{
		QueuedTick: table.Queued, LastSuccessAt: table.LastSuccess, Launches: append([]structs.Launch{}, table.Launches...),
	}
	if line, err := cron.Parse(schedule); err == nil && !job.Stopped {
		status.NextTick = line.Next(table.Since)
	}
	return status
}

package scheduler

// largeBacklog is the number of tasks to place beyond which a lane may draw heavily on the pool.
const largeBacklog = 200

// drawsHeavily reports whether the next step may take many free machines.
func (s *Scheduler) drawsHeavily(view View) bool {
	if s.pending != nil || !view.Reachable || view.Root.Machines.FreeCount() == 0 {
		return false
	}

	backlog := 0
	for _, f := range s.due {
		for _, id := range f.queue {
			if _, job := view.Shard.Job(id); job != nil && !job.Stopped && f.waiting[id] == nil {
				backlog += max(0, job.Count-job.Tally.Placed-job.Tally.Succeeded-job.Tally.Failed)
			}
			if backlog > largeBacklog {
				return true
			}
		}
	}
	return false
}

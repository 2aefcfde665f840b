package simtest

import (
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/autoscale"
	"github.com/twine/twine/server/usage"
	"github.com/twine/twine/structs"
)

// scaling is the loop around the real tracker and autoscaler, for one term. Its samples are made up: a job's
// healthy tasks share a load that jumps, and now and then none is heard. Once the run has healed, none ever is.
type scaling struct {
	log  *replica
	life *life
	term uint64

	tracker usage.Tracker
	planner autoscale.Planner
	// needed is the load, in tasks, and is below zero while there is silence.
	needed float64
	// began is when the term did, and heard when it last had samples.
	began, heard time.Duration
}

// rescaling is a decision of the autoscaler, before it reaches the log.
type rescaling struct {
	by      *scaling
	job     *shard.Job
	command *shard.AutoscaleJob
}

func (r *replica) startScaling(leading *life, term uint64) {
	if w := r.server.w; w.users.autoscales {
		leading.every(autoscale.Interval, (&scaling{log: r, life: leading, term: term, began: w.now}).look)
	}
}

func (l *scaling) look() {
	w, state, now := l.life.w, l.log.shardStore.State(), l.log.server.clock()
	if w.trouble.healed {
		l.needed = -1
	} else if w.chance(25) {
		l.needed = oneOf(w, -1, 0.5, 0.5, 1.5, 3.5, 9)
	}
	if l.needed >= 0 {
		l.hear(state, now)
	}

	commands := l.planner.Plan(l.log.server.rootStore.State(), state, autoscale.SurveyOf(state, &l.tracker, now), now)
	if records := l.tracker.Sweep(state, now); len(records) > 0 {
		commands = append(commands, &shard.RecordUsage{Jobs: records})
	}
	for _, command := range commands {
		if decision, scales := command.(*shard.AutoscaleJob); scales {
			_, job := state.Job(decision.Job)
			w.on.rescaled.fire(rescaling{by: l, job: job, command: decision})
		}
		l.log.propose(l.life, newProposal(fsm.Origin{Term: l.term}, command), func([]byte) {})
	}
}

func (l *scaling) hear(state *shard.State, now time.Time) {
	l.heard = l.life.w.now
	for member := range state.Entitlements() {
		for job := range member.Jobs() {
			spec := newestOf(job)
			for index, task := range job.Tasks() {
				if spec.Autoscale == nil || !task.Healthy() {
					continue
				}
				run := peer.TaskRun{
					Task: structs.TaskID{Entitlement: member.Name, Job: job.Name, Index: index},
					Run:  structs.RunID{Placement: task.Placement.ID, Attempt: task.Placement.Run.Attempt},
				}
				cpu := structs.CPU(l.needed * spec.Autoscale.CPU * float64(spec.Resources.CPU) / float64(job.Tally.Healthy))
				report := peer.UsageReport{Machine: task.Placement.Machine, Runs: []peer.RunUsage{{TaskRun: run, Used: structs.Usage{CPU: cpu}}}}
				l.tracker.Hear(state, report, now)
			}
		}
	}
}

// withAutoscale gives some of a run's services an autoscale block.
func (u *users) withAutoscale(file structs.Job) structs.Job {
	if u.autoscales && file.Type == structs.JobService && !file.Gang && *file.Count <= 6 && u.w.chance(80) {
		least, most := u.w.number(1, *file.Count), u.w.number(*file.Count, 6)
		file.Autoscale = &structs.Autoscale{Min: &least, Max: most, CPU: 0.5, ShrinkAfter: structs.MinShrinkAfter}
	}
	return file
}

package autoscale

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/usage"
	"github.com/twine/twine/structs"
)

const (
	// holdingWait is how long the reason for a hold must have stood, or been gone, before that is stored. A new job
	// and a new leader lack samples for less.
	holdingWait = 30 * time.Second
	// takeBackRest is how long a job does not grow after tasks that found no machine were taken back.
	takeBackRest = 5 * time.Minute
	// maxLoadRecords keeps a log entry far below its limit.
	maxLoadRecords = 400
)

// Planner is the pure core for one shard and one term. The zero value is ready.
type Planner struct {
	jobs map[structs.JobID]*watched
}

type watched struct {
	id     uint64
	scaler Scaler
	// differsSince is since when the stored reason for a hold has not been the true one.
	differsSince time.Time
	tookBackAt   time.Time
}

// Survey is what a Tracker knows of each autoscaled job.
type Survey map[structs.JobID][]Reading

// SurveyOf reads the loads. It is apart from Plan so that the Tracker need not wait for that.
func SurveyOf(state *shard.State, tracker *usage.Tracker, now time.Time) Survey {
	survey := Survey{}
	for member := range state.Entitlements() {
		for job := range member.Jobs() {
			if job.Autoscaled() {
				survey[structs.JobID{Entitlement: member.Name, Name: job.Name}] = Read(tracker, member, job, now)
			}
		}
	}
	return survey
}

// Plan is called at each Interval, with the state that the survey is of. What is not committed is decided again.
func (p *Planner) Plan(pool *root.State, state *shard.State, survey Survey, now time.Time) (commands []shard.Command) {
	var records []shard.LoadRecord
	jobs := make(map[structs.JobID]*watched, len(survey))

	for member := range state.Entitlements() {
		for job := range member.Jobs() {
			id := structs.JobID{Entitlement: member.Name, Name: job.Name}
			if resizing := Rightsize(member, job, now); resizing != nil {
				commands = append(commands, resizing)
			}
			if survey[id] == nil {
				continue
			}

			w := p.jobs[id]
			if w == nil || w.id != job.ID {
				w = &watched{id: job.ID}
			}
			jobs[id] = w

			decision, ended := w.decide(pool, member, job, survey[id], now)
			if ended != nil {
				ended.Job, ended.ID = id, job.ID
				records = append(records, *ended)
			}
			if command := w.command(member, job, decision, now); command != nil {
				commands = append(commands, command)
			}
		}
	}

	p.jobs = jobs
	for part := range slices.Chunk(records, maxLoadRecords) {
		commands = append(commands, &shard.RecordLoads{Jobs: part})
	}
	return commands
}

func (w *watched) decide(
	pool *root.State, member *shard.Entitlement, job *shard.Job, readings []Reading, now time.Time,
) (Decision, *shard.LoadRecord) {
	room := func(more int) (int, string) {
		if now.Sub(w.tookBackAt) < takeBackRest {
			return 0, noMachine
		}
		return Room(member, job, more, now)
	}
	decision, ended := w.scaler.Decide(Situation{
		Spec: job.Newest().Spec.Autoscale, Count: job.Count, Readings: readings,
		Loads: member.Loads(job.Name), StartUp: StartUp(pool, member, job), Room: room,
	}, now)

	if unplaced := inTheWay(job, now); unplaced > 0 && decision.Count > job.Count-unplaced {
		w.tookBackAt, decision.Count = now, job.Count-unplaced
		decision.Reason = tasks(unplaced) + " found no machine, and took the disruption budget that other stops wait for"
	}
	return decision, ended
}

// command returns nil if the decision is no news.
func (w *watched) command(member *shard.Entitlement, job *shard.Job, decision Decision, now time.Time) *shard.AutoscaleJob {
	stored := job.Autoscaling.Holding
	if decision.Holding == stored || w.differsSince.IsZero() {
		w.differsSince = now
	}
	if decision.Count == job.Count && now.Sub(w.differsSince) < holdingWait {
		return nil
	}

	w.differsSince = now
	command := &shard.AutoscaleJob{
		Job: structs.JobID{Entitlement: member.Name, Name: job.Name}, ID: job.ID, Revision: job.Rollout.Revision,
		Count: decision.Count, Reason: decision.Reason, Holding: decision.Holding,
	}
	if decision.Count < job.Count {
		command.Takeovers = Takeovers(member, job, decision.Count)
	}
	return command
}

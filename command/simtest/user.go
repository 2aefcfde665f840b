package simtest

import (
	"fmt"
	"strconv"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// users change jobs and entitlements, several at once and through any server.
type users struct {
	w *world
	// shared says that the fleet is shared: without it there is only default, as it was founded, and all jobs are equal.
	shared bool
	// autoscales says that some services follow a load.
	autoscales bool
	jobs       []structs.JobID
	// files has what was submitted for each job, the newest last, and terms the newest of each entitlement.
	files map[structs.JobID][]structs.Job
	terms map[string]*structs.Entitlement
	// sent has every write by its key, and waiting counts those that have had no answer.
	sent    map[string]*write
	waiting int
}

// write is one request of a user, however often it is sent: an apply, or else a command to an entitlement.
type write struct {
	key         string
	apply       *root.ApplyEntitlements
	entitlement string
	command     shard.Command
	answer      []byte
}

const writeTimeout = 2 * time.Second

var markWriteRetried = newMark("a user repeats a write with the same key")

func newUsers(w *world) *users {
	return &users{
		w: w, shared: w.chance(65), autoscales: w.chance(25),
		files: map[structs.JobID][]structs.Job{}, terms: map[string]*structs.Entitlement{}, sent: map[string]*write{},
	}
}

// plan spreads the users' work over the storm. Changes often follow closely on one another.
func (u *users) plan(storm time.Duration) {
	w, entitlements, jobs := u.w, []string{structs.DefaultEntitlement}, 3
	if u.shared {
		entitlements, jobs = u.planEntitlements(storm), w.number(3, 6)
	}

	for i := range jobs {
		id, wait := structs.JobID{Entitlement: oneOf(w, entitlements...), Name: oneOf(w, jobNames...)}, w.upTo(2*time.Second)
		switch {
		case !u.shared:
		case i == 0 && w.chance(70):
			id = structs.JobID{Entitlement: structs.DefaultEntitlement, Name: jobNames[0]}
		case i > 1:
			wait += w.upTo(storm / 3) // A job that comes late finds the machines taken.
		}

		u.jobs = append(u.jobs, id)
		w.after(wait, func() { u.submit(id) })
	}

	for range w.number(3, 12) {
		id, at := oneOf(w, u.jobs...), w.between(3*time.Second, storm)
		w.after(at, func() { u.change(id) })
		if w.chance(30) {
			w.after(min(storm, at+w.upTo(oneOf(w, 100*time.Millisecond, 3*time.Second))), func() { u.change(id) })
		}
	}
}

func (u *users) change(id structs.JobID) {
	w := u.w
	switch roll := w.number(1, 100); {
	case roll <= 45:
		u.submit(id)
		u.reactToRollout(id)
	case roll <= 63:
		u.send(id.Entitlement, &shard.ScaleJob{Job: id, Count: w.number(0, 6)})
	case roll <= 73:
		u.send(id.Entitlement, &shard.RestartJob{Job: id})
	case roll <= 80:
		u.send(id.Entitlement, &shard.RestartJob{Job: id, Indexes: []int{w.number(0, 3)}})
	case roll <= 88:
		u.send(id.Entitlement, &shard.StopJob{Job: id})
	case roll <= 96:
		u.send(id.Entitlement, &shard.StopJob{Job: id, Delete: true})
	default:
		u.resume(id.Entitlement)
	}
	w.faultSoon()
}

func (u *users) submit(id structs.JobID) {
	file := u.nextFile(id)
	u.files[id] = append(u.files[id], file)
	u.run(u.withOpportunism(u.withPower(u.withStack(u.withScheduler(u.withInterference(u.withAutoscale(file)))))))
}

func (u *users) run(file structs.Job) {
	job := file.WithDefaults()
	if err := job.Validate(); err != nil {
		panic(fmt.Errorf("a simulated user wrote a bad job: %w", err))
	}
	u.send(job.Entitlement, &shard.SubmitJobs{Entitlement: job.Entitlement, Jobs: []structs.Job{job}})
}

func (u *users) resume(entitlement string) {
	u.send(entitlement, &shard.Resume{Entitlement: entitlement})
}

func (u *users) send(entitlement string, command shard.Command) {
	u.begin(&write{entitlement: entitlement, command: command})
}

func (u *users) begin(request *write) {
	u.waiting++
	request.key = "write-" + strconv.Itoa(len(u.sent)+1)
	u.sent[request.key] = request
	u.try(request)
}

// try sends a write to one server, and then to others until it has an answer.
func (u *users) try(request *write) {
	w := u.w
	w.after(writeTimeout, func() {
		if request.answer == nil {
			w.mark(markWriteRetried)
			u.try(request)
		}
	})

	s := oneOf(w, w.servers...)
	s.life.after(0, func() {
		log, proposed := request.through(s)
		log.proposeWithin(s.life, writeTimeout, proposed, func(answer []byte) {
			lost := answer == nil || !w.trouble.healed && w.chance(10)
			if lost || request.answer != nil || u.worthRepeating(request, answer) {
				return
			}

			request.answer = answer
			u.waiting--
			w.on.answered.fire(request)
		})
	})
}

// through returns what a server makes of the write, and the log that it goes to.
func (request *write) through(s *server) (*replica, *proposal) {
	origin := fsm.Origin{Key: request.key}
	if request.apply == nil {
		return s.shardOf(request.entitlement), newProposal(origin, request.command)
	}

	apply := *request.apply
	apply.Basis = s.rootStore.State().Promises
	return s.root, newProposal(origin, &apply)
}

// worthRepeating is false for a write to an entitlement that does not exist, which a server answers from root.
func (u *users) worthRepeating(request *write, answer []byte) bool {
	unavailable := structs.CodeOf(fsm.DecodeAnswer(answer, nil)) == structs.CodeUnavailable
	return unavailable && (request.apply != nil || !u.w.trouble.healed || u.w.ledger.pool.Entitlement(request.entitlement) != nil)
}

package simtest

import (
	"fmt"
	"strconv"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// users change jobs, several at once and through any server.
type users struct {
	w *world
	// files has what was submitted under each name, the newest last.
	files map[string][]structs.Job
	// writes counts those made, and waiting those that have had no answer.
	writes, waiting int
}

// write is one request of a user, however often it is sent.
type write struct {
	key     string
	command shard.Command
	answer  []byte
}

const writeTimeout = 2 * time.Second

var markWriteRetried = newMark("a user repeats a write with the same key")

func newUsers(w *world) *users { return &users{w: w, files: map[string][]structs.Job{}} }

// plan spreads the users' work over the storm. Changes often follow closely on one another.
func (u *users) plan(storm time.Duration) {
	w := u.w
	names := []string{oneOf(w, jobNames...), oneOf(w, jobNames...), oneOf(w, jobNames...)}
	for _, name := range names {
		w.after(w.upTo(2*time.Second), func() { u.submit(name) })
	}

	for range w.number(3, 12) {
		name, at := oneOf(w, names...), w.between(3*time.Second, storm)
		w.after(at, func() { u.change(name) })
		if w.chance(30) {
			w.after(min(storm, at+w.upTo(oneOf(w, 100*time.Millisecond, 3*time.Second))), func() { u.change(name) })
		}
	}
}

func (u *users) change(name string) {
	w, id := u.w, structs.JobID{Entitlement: structs.DefaultEntitlement, Name: name}

	switch roll := w.number(1, 100); {
	case roll <= 45:
		u.submit(name)
	case roll <= 63:
		u.send(&shard.ScaleJob{Job: id, Count: w.number(0, 6)})
	case roll <= 73:
		u.send(&shard.RestartJob{Job: id})
	case roll <= 80:
		u.send(&shard.RestartJob{Job: id, Indexes: []int{w.number(0, 3)}})
	case roll <= 88:
		u.send(&shard.StopJob{Job: id})
	case roll <= 96:
		u.send(&shard.StopJob{Job: id, Delete: true})
	default:
		u.resume()
	}
	w.faultSoon()
}

func (u *users) submit(name string) {
	file := u.nextFile(name)
	u.files[name] = append(u.files[name], file)
	u.run(file)
}

func (u *users) run(file structs.Job) {
	job := file.WithDefaults()
	if err := job.Validate(); err != nil {
		panic(fmt.Errorf("a simulated user wrote a bad job: %w", err))
	}
	u.send(&shard.SubmitJobs{Entitlement: job.Entitlement, Jobs: []structs.Job{job}})
}

func (u *users) resume() { u.send(&shard.Resume{Entitlement: structs.DefaultEntitlement}) }

func (u *users) send(command shard.Command) {
	u.writes++
	u.waiting++
	u.try(&write{key: "write-" + strconv.Itoa(u.writes), command: command})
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
		proposed := newProposal(fsm.Origin{Key: request.key}, request.command)
		s.shard.proposeWithin(s.life, writeTimeout, proposed, func(answer []byte) {
			lost := answer == nil || !w.trouble.healed && w.chance(10)
			if lost || request.answer != nil ||
				structs.CodeOf(fsm.DecodeAnswer(answer, nil)) == structs.CodeUnavailable {
				return
			}

			request.answer = answer
			u.waiting--
			w.on.answered.fire(request)
		})
	})
}

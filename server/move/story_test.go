package move_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/move"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

const (
	oldWeb, newWeb = "old/web", "new/web"

	tick     = 500 * time.Millisecond
	deadline = 10 * time.Second
)

// story is a pool with the entitlements "old" and "new", in which the job "web" moves.
type story struct {
	*pooltest.World

	mover *move.Mover
	feed  *fsm.Feed
	// forgetful elects a new leader after each of the mover's steps, and commits that step a second time.
	forgetful bool
	// apart gives each half a leader of its own, as in two shards. Decided has the step that each has yet to commit.
	apart   bool
	decided map[string]shard.Command
	// broken has web's tasks fail for good as soon as they are placed in this entitlement.
	broken string
	// least is the fewest tasks that must be available at every step.
	least int
	// fewest is the fewest that ever were.
	fewest int
}

// tell runs a test with a leader that lasts, with a new one at every step, and with one for each half.
func tell(t *testing.T, test func(*testing.T, *story)) {
	for name, kind := range map[string]story{"one leader": {}, "a leader a step": {forgetful: true}, "a leader a half": {apart: true}} {
		t.Run(name, func(t *testing.T) {
			s := &kind
			s.World, s.fewest, s.decided = pooltest.New(t), structs.MaxCount, map[string]shard.Command{}
			s.Join("r/dc/msb/row/rack", "a", "b", "c", "d", "e", "f")
			s.Apply(pooltest.Cores("old", 8), pooltest.Cores("new", 8))
			s.elect()
			test(t, s)
		})
	}
}

func (s *story) elect() {
	s.Elect()
	s.mover, s.feed = &move.Mover{}, s.Shard.Feed(s.T.Context(), move.Topics...)
}

func web(count, budget int) structs.Job {
	job := pooltest.Service(oldWeb, count, 1)
	job.Disruption.MaxUnavailable.Number, job.Update.Deadline = budget, structs.Duration(deadline)
	return job
}

// serve runs a service, which is held to its budget from then on.
func (s *story) serve(count, budget int) {
	s.Run(web(count, budget))
	s.least = count - budget
}

func (s *story) try(command shard.Command) error { return s.Shard.Try(fsm.Origin{}, command, nil) }

func (s *story) move(from, to string) {
	s.T.Helper()
	s.Shard.Do(&shard.MoveJob{Job: pooltest.ID(from), To: to}, nil)
}

// step commits one command, and reports whether there was any.
func (s *story) step() bool {
	s.T.Helper()
	defer s.check()
	if s.apart {
		return s.stepApart() || s.crash() || s.Step()
	}

	s.mover.Notice(s.Shard.State(), s.feed.Take())
	step := s.mover.Next(s.Shard.State(), s.Shard.Now)
	if step == nil {
		return s.crash() || s.Step()
	}

	if s.Shard.Do(step, nil); s.forgetful {
		if s.try(step) == nil {
			s.T.Fatalf("%s counted twice", step.Kind())
		}
		s.elect()
	}
	return true
}

// stepApart commits a step only after both leaders have had their look, so a user's command may come between.
func (s *story) stepApart() bool {
	state := s.Shard.State()
	for _, name := range []string{oldWeb, newWeb} {
		if s.decided[name] == nil {
			if s.decided[name], _ = move.StepAcross(state, state, pooltest.ID(name), s.Shard.Now); s.decided[name] != nil {
				return true
			}
		}
	}

	for _, name := range []string{oldWeb, newWeb} {
		if step := s.decided[name]; step != nil {
			delete(s.decided, name)
			_ = s.try(step) // One that has been overtaken is refused.
			return true
		}
	}
	return false
}

func (s *story) crash() bool {
	job := s.Job(s.broken + "/web")
	if s.broken == "" || job == nil {
		return false
	}

	for index, task := range job.Tasks() {
		if task.Placed() && task.Placement.Run.Sequence == 0 {
			exit := &structs.Exit{Cause: structs.ExitByItself, Code: new(1), Message: "exited with 1", Time: s.Shard.Now}
			s.Shard.Do(&shard.RecordReports{Reports: []shard.Report{{
				Machine: task.Placement.Machine, Placement: task.Placement.ID,
				Task: structs.TaskID{Entitlement: s.broken, Job: "web", Index: index},
				Run:  shard.Run{Sequence: 1, State: structs.TaskFailed, Failures: 9, Exit: exit},
			}}}, nil)
			return true
		}
	}
	return false
}

// run takes steps, and lets time pass when there is none. It reports whether it got to take so many.
func (s *story) run(steps int, duration time.Duration) bool {
	s.T.Helper()
	for end := s.Shard.Now.Add(duration); steps > 0; {
		switch {
		case s.step():
			steps--
		case s.Shard.Now.Before(end):
			s.Shard.Pass(tick)
			s.Root.Pass(tick)
		default:
			return false
		}
	}
	return true
}

func (s *story) wait(duration time.Duration) {
	s.T.Helper()
	if s.run(2000, duration) {
		s.T.Fatalf("the cores do not come to rest: %s", s)
	}
}

// check holds after every command: an index has one holder, and the budget covers both halves.
func (s *story) check() {
	s.T.Helper()
	holders, available := map[int]string{}, 0

	for _, name := range []string{oldWeb, newWeb} {
		job := s.Job(name)
		for index := 0; job != nil && index < job.Count; index++ {
			task := job.Task(index)
			if !job.Holds(index) && !task.Placed() {
				continue
			}
			if holders[index] != "" || (name == newWeb && task.Placed() && task.Placement.Count != job.Count) {
				s.T.Fatalf("task %d is %+v in %s, and held by %q: %s", index, task, name, holders[index], s.halves())
			}
			if holders[index] = name; job.Available(task, s.Shard.Now) {
				available++
			}
		}
	}

	if s.fewest = min(s.fewest, available); available < s.least {
		s.T.Fatalf("%d tasks are available, and the budget leaves %d: %s", available, s.least, s.halves())
	}
}

// halves shows each as "ENTITLEMENT ROLLOUT TASKS".
// A task is "." if elsewhere, "+" if healthy, "-" with no machine, or its state's initial.
func (s *story) halves() string {
	var halves []string
	for _, name := range []string{oldWeb, newWeb} {
		job := s.Job(name)
		if job == nil {
			continue
		}

		tasks := ""
		for index := range job.Count {
			switch task := job.Task(index); {
			case !job.Holds(index):
				tasks += "."
			case task.Healthy():
				tasks += "+"
			case task.Outcome != "":
				tasks += strings.ToUpper(string(task.Outcome[0]))
			case !task.Placed():
				tasks += "-"
			default:
				tasks += string(task.State()[0])
			}
		}
		halves = append(halves, fmt.Sprint(pooltest.ID(name).Entitlement, " ", job.Rollout.State, " ", tasks))
	}
	return strings.Join(halves, ", ")
}

func (s *story) expect(want string) {
	s.T.Helper()
	if got := s.halves(); got != want {
		s.T.Fatalf("\ngot  %s\nwant %s\n%s", got, want, s)
	}
}

// expectHalves compares the rollouts' states, and how many tasks each half has that are healthy and that it holds.
func (s *story) expectHalves(want string) {
	s.T.Helper()
	describe := func(job *shard.Job) string {
		return fmt.Sprintf("%s %d/%d", job.Rollout.State, job.Tally.Healthy, job.HeldCount())
	}
	if s.Job(oldWeb) == nil || s.Job(newWeb) == nil || describe(s.Job(oldWeb))+", "+describe(s.Job(newWeb)) != want {
		s.T.Fatalf("got %s, want %s", s.halves(), want)
	}
}

func (s *story) expectRefused(command shard.Command, phrase string) {
	s.T.Helper()
	if err := s.try(command); structs.CodeOf(err) != structs.CodeConflict || !strings.Contains(err.Error(), phrase) {
		s.T.Fatalf("%s: got %v, want a refusal with %q", command.Kind(), err, phrase)
	}
}

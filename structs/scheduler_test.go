package structs

import (
	"strings"
	"testing"
)

func TestWhatASchedulerWouldIgnoreIsRefused(t *testing.T) {
	for field, edit := range map[string]func(*Job){
		"":                         func(j *Job) { j.Gang, j.Require, j.Scheduler.Fallback = true, []string{"true"}, BuiltInScheduler },
		"scheduler":                func(j *Job) { j.Type = JobSystem },
		"scheduler.name":           func(j *Job) { j.Scheduler.Name = BuiltInScheduler },
		"scheduler.fallback":       func(j *Job) { j.Scheduler.Fallback = "own" },
		"scheduler.fallback_after": func(j *Job) { j.Scheduler.FallbackAfter = new(defaultFallbackAfter) },
		"prefer":                   func(j *Job) { j.Prefer = map[string]int{"true": 1} },
		"spread":                   func(j *Job) { j.Spread = []Spread{{By: "rack", MaxPer: 1}} },
		"opportunistic":            func(j *Job) { j.Opportunistic = true },
		"near":                     func(j *Job) { j.Near = []Affinity{{Job: "db"}} },
		"apart":                    func(j *Job) { j.Apart = []Affinity{{Job: "db"}} },
		"update.start_first":       func(j *Job) { j.Update.StartFirst = true },
	} {
		job := Job{Name: "web", TaskSpec: TaskSpec{Command: []string{"x"}}, Scheduler: &JobScheduler{Name: "own"}}
		edit(&job)
		job = job.WithDefaults()

		if err := job.Validate(); (err == nil) != (field == "") || (err != nil && AsError(err).Field != field) {
			t.Errorf("want the field %q, got %v", field, err)
		}
	}
}

func TestABadCommitNamesItsFault(t *testing.T) {
	good := Choice{Job: "web", Machine: "m1"}
	for phrase, placements := range map[string][]Choice{
		"is empty":                           nil,
		"the limit is 4096":                  make([]Choice, MaxChoices+1),
		"placements[1] is the second":        {good, good},
		"placements[0]: the machine name is": {{Job: "web"}},
		"index is -1":                        {{Job: "web", Index: -1, Machine: "m1"}},
		"preempt has 65 tasks":               {{Job: "web", Machine: "m1", Preempt: make([]Victim, MaxVictims+1)}},
		"the entitlement name is empty":      {{Job: "web", Machine: "m1", Preempt: make([]Victim, 1)}},
	} {
		if err := (&CommitPlacementsRequest{Placements: placements}).Validate(); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("want %q, got %v", phrase, err)
		}
	}
}

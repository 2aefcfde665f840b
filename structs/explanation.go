package structs

import "strings"

// JobExplanation says why a job's tasks wait, or why one is where it is.
type JobExplanation struct {
	Name        string `json:"name"`
	Entitlement string `json:"entitlement"`
	// Pending counts the tasks that wait for a machine: to start on, or to move to.
	Pending int `json:"pending"`
	// Survey is of the machines that one more task could use.
	Survey Survey `json:"survey"`
	// Note says what the survey does not show, such as that a gang needs room for more tasks than one.
	Note string `json:"note,omitempty"`
	// Scheduler is the application scheduler that has charge of the job, if one has. While tasks wait, the Note says how it stands.
	Scheduler string `json:"scheduler,omitempty"`
	// AwaitsImages says that the tasks wait for their image, whatever room there is. The Note then says why.
	AwaitsImages bool `json:"awaits_images,omitempty"`
	// Remedies are changes that would each let a task run. Gang says that several must be placed together, so that one may not do.
	Remedies []string `json:"remedies,omitempty"`
	Gang     bool     `json:"gang,omitempty"`
	// Traits say how its tasks get on with their neighbours.
	Traits []JobTrait `json:"traits,omitempty"`
	// Task is the one that was asked about or, if none was and none waits, the first that is placed.
	Task *TaskExplanation `json:"task,omitempty"`
}

// Survey says how machines fare against one task. Each machine counts at the first test that it fails.
type Survey struct {
	// Machines counts those that were looked at, and Fit those that pass every test.
	Machines  int        `json:"machines"`
	Fit       int        `json:"fit"`
	Obstacles []Obstacle `json:"obstacles"`
}

// Obstacle is a test that some machines fail.
type Obstacle struct {
	// Test is "down", a field such as "require[0]" or "spread[1]", or what is short, such as "memory" or "port".
	Test string `json:"test"`
	// Machines counts those that fail it first, and Reason says how in a few words.
	Machines int    `json:"machines"`
	Reason   string `json:"reason"`
	// Remedy is a change that alone would let the task run. It is empty if these machines also fail another test.
	Remedy string `json:"remedy,omitempty"`
}

// Reason says in one sentence why the task fits nowhere, or is "" if it fits.
func (s Survey) Reason() string {
	switch {
	case s.Fit > 0:
		return ""
	case s.Machines == 0:
		return "no machine has joined: start `twine agent -join` on a host, or a server with -run-tasks"
	}

	var reasons []string
	for _, obstacle := range s.Obstacles {
		reasons = append(reasons, obstacle.Reason)
	}
	return strings.Join(reasons, "; ")
}

// TaskExplanation says how a task's machine stands by the job's rules. It is about
// the present: the choice was made among the machines that had room at the time.
type TaskExplanation struct {
	Index   int    `json:"index"`
	Machine string `json:"machine"`

	Rules []RuleResult `json:"rules"`
	// Score is the sum of the weights that the machine meets, and BestScore the highest of any that passes the hard rules.
	Score     int `json:"score"`
	BestScore int `json:"best_score"`

	Spread []DomainShare `json:"spread"`
	// Neighbours are the jobs on its machine that it is better kept from.
	Neighbours []Neighbour `json:"neighbours,omitempty"`
	// Capacity and Reserved are the machine's, by which the policy chooses among equals.
	Capacity Resources `json:"capacity"`
	Reserved Resources `json:"reserved"`
}

// RuleResult says whether a machine meets one rule. A hard rule has no weight.
type RuleResult struct {
	// Rule is as the job states it, with its Weight. Met says that the machine meets it.
	Rule   string `json:"rule"`
	Met    bool   `json:"met"`
	Weight int    `json:"weight,omitempty"`
}

// DomainShare is how a job lies at one level.
type DomainShare struct {
	// By is the level.
	By Level `json:"by"`
	// Domain is the task's own, and Tasks counts the job's in it.
	Domain string `json:"domain"`
	Tasks  int    `json:"tasks"`
	// Used counts the domains that hold any of the job's tasks, of the Eligible that pass its hard rules.
	Used     int `json:"used"`
	Eligible int `json:"eligible"`
}

// ExplainQuery picks the task to explain.
type ExplainQuery struct {
	// Index is nil for the tasks that wait or, if none does, for the first that is placed.
	Index *int
}

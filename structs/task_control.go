package structs

import (
	"cmp"
	"net/url"
	"strings"
	"time"
)

// The defaults and limits of TaskControl.
const (
	defaultControlTimeout = Duration(10 * time.Second)
	maxControlTimeout     = Duration(5 * time.Minute)
	defaultMaxDelay       = Duration(time.Hour)
	// DefaultDelayCeiling is an entitlement's max_delay.
	DefaultDelayCeiling = Duration(24 * time.Hour)
	maxURLBytes         = 2048
)

// OnDeadline says what happens to an operation that a controller has held for max_delay.
type OnDeadline string

// The things that can happen.
const (
	// OnDeadlineForce stops the task, within the budget.
	OnDeadlineForce OnDeadline = "force"
	// OnDeadlineAlert adds an event, and waits on until the entitlement's own max_delay.
	OnDeadlineAlert OnDeadline = "alert"
)

// TaskControl names the controller that approves each stop of a job's tasks. It has one of Command, URL and Job.
type TaskControl struct {
	// Command runs in the task that is to stop, and approves by exiting with 0.
	Command []string `json:"command,omitempty"`
	// URL is posted the job's pending stops, as a ControlRequest.
	URL string `json:"url,omitempty"`
	// Job is another job of the entitlement, one of whose healthy tasks is posted the same, at Port and Path.
	Job  string `json:"job,omitempty"`
	Port string `json:"port,omitempty"`
	Path string `json:"path,omitempty"`

	// Timeout bounds one call.
	Timeout Duration `json:"timeout,omitempty"`
	// MaxDelay is how long one operation may be refused.
	MaxDelay Duration `json:"max_delay,omitempty"`
	// OnDeadline is what happens once MaxDelay has passed.
	OnDeadline OnDeadline `json:"on_deadline,omitempty"`
}

// Remote reports whether there is a controller that sees the whole job, and is not a command in each task.
func (c *TaskControl) Remote() bool { return c != nil && len(c.Command) == 0 }

func (c *TaskControl) withDefaults() *TaskControl {
	if c == nil {
		return nil
	}

	filled := *c
	filled.Timeout = cmp.Or(c.Timeout, defaultControlTimeout)
	filled.MaxDelay = cmp.Or(c.MaxDelay, defaultMaxDelay)
	filled.OnDeadline = cmp.Or(c.OnDeadline, OnDeadlineForce)
	if c.Job != "" {
		filled.Path = cmp.Or(c.Path, "/")
	}
	return &filled
}

func (c *TaskControl) validate(p *problems, job *Job) {
	switch kinds := min(1, len(c.Command)) + min(1, len(c.URL)) + min(1, len(c.Job)); {
	case kinds != 1:
		p.invalid("task_control", "needs exactly one of command, url and job")
	case c.Job != "":
		c.validateJob(p, job.Name)
	case c.Port != "" || c.Path != "":
		p.invalid("task_control", "has a port or a path, which go only with job")
	case c.URL != "":
		p.checkControlURL("task_control.url", c.URL)
	default:
		p.checkCommand("task_control.command", c.Command, job.declared())
	}

	checkRange(p, "task_control.timeout", c.Timeout, Duration(time.Millisecond), maxControlTimeout)
	checkRange(p, "task_control.max_delay", c.MaxDelay, Duration(time.Millisecond), MaxDuration)
	checkChoice(p, "task_control.on_deadline", c.OnDeadline, OnDeadlineForce, OnDeadlineAlert)
}

func (c *TaskControl) validateJob(p *problems, own string) {
	p.add("task_control.job", ValidateName("job", c.Job))
	if c.Job == own {
		p.invalid("task_control.job", "names the job itself, and no controller gates its own replacement; use command, or another job")
	}

	if c.Port == "" {
		p.invalid("task_control.port", "is missing; name the port on which job %s serves the controller", quote(c.Job))
	} else {
		p.add("task_control.port", ValidateName("port", c.Port))
	}
	if _, err := url.ParseRequestURI(c.Path); err != nil || !strings.HasPrefix(c.Path, "/") || len(c.Path) > maxURLBytes {
		p.invalid("task_control.path", `is %s, not a path that starts with "/"`, quote(c.Path))
	}
}

// ForceJobRequest overrules the controller for the operations that wait, of the tasks with the given indexes or of all.
type ForceJobRequest struct {
	// Indexes is empty for all tasks.
	Indexes []int `json:"indexes,omitempty"`
	// OverBudget overrides the disruption budget too.
	OverBudget bool `json:"over_budget,omitempty"`
}

// ControlKeys are the public keys that verify the calls to controllers. Each is "whpk_" and an Ed25519 key in base64.
type ControlKeys struct {
	// Keys are all accepted: a call is signed with one of them.
	Keys []string `json:"keys"`
}

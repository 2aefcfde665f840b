package structs

import (
	"cmp"
	"time"
)

// BuiltInScheduler stands for Twine's own allocator wherever a scheduler is named.
const BuiltInScheduler = "built-in"

// The defaults and limits of application schedulers.
const (
	defaultFallbackAfter  = Duration(time.Minute)
	DefaultSchedulerLease = Duration(15 * time.Second)
	MinSchedulerLease     = Duration(time.Second)
	maxSchedulerLease     = Duration(10 * time.Minute)
	// MaxSchedulers bounds those that one entitlement keeps a record of.
	MaxSchedulers = 64
)

// JobScheduler names the application scheduler that chooses machines for a job's tasks.
type JobScheduler struct {
	// Name is the one under which the scheduler registers in the job's entitlement.
	Name string `json:"name"`
	// Fallback is another scheduler, or "built-in", that takes over while the first has no active instance.
	Fallback string `json:"fallback,omitempty"`
	// FallbackAfter is how long the first must have been away. It is one minute by default.
	FallbackAfter *Duration `json:"fallback_after,omitempty"`
}

func (s *JobScheduler) withDefaults() *JobScheduler {
	if s == nil || s.Fallback == "" {
		return s
	}
	return &JobScheduler{Name: s.Name, Fallback: s.Fallback, FallbackAfter: cmp.Or(s.FallbackAfter, new(defaultFallbackAfter))}
}

func (j *Job) validateScheduler(p *problems) {
	s := j.Scheduler
	if s == nil {
		return
	}
	if j.Type == JobSystem {
		p.invalid("scheduler", "does not apply to a system job, which has one task on each machine")
	}
	p.add("scheduler.name", ValidateSchedulerName(s.Name))

	switch s.Fallback {
	case "builtin":
		p.invalid("scheduler.fallback", "is \"builtin\"; did you mean %q?", BuiltInScheduler)
	case "":
		if s.FallbackAfter != nil {
			p.invalid("scheduler.fallback_after", "needs a fallback")
		}
	case s.Name:
		p.invalid("scheduler.fallback", "names the job's own scheduler; name another, or %q", BuiltInScheduler)
	default:
		p.add("scheduler.fallback", ValidateName("scheduler", s.Fallback))
		checkRange(p, "scheduler.fallback_after", *cmp.Or(s.FallbackAfter, new(defaultFallbackAfter)), 0, MaxDuration)
	}

	sizes := []int{len(j.Prefer), len(j.Spread), len(j.Near), len(j.Apart)}
	for i, field := range []string{"prefer", "spread", "near", "apart"} {
		if sizes[i] > 0 {
			p.invalid(field, "cannot go with a scheduler block: only the built-in allocator follows it, so leave it to scheduler %s", quote(s.Name))
		}
	}
	if j.Opportunistic {
		p.invalid("opportunistic", "cannot go with a scheduler block, since a scheduler is not told what machines have to offer")
	}
	if j.Update.StartFirst {
		p.invalid("update.start_first", "cannot go with a scheduler block, since only the built-in allocator places stand-ins")
	}
}

// ValidateSchedulerName checks the name of an application scheduler.
func ValidateSchedulerName(name string) error {
	if name == BuiltInScheduler {
		return invalid("%q is Twine's own allocator, which places every job that has no scheduler block; choose another name", name)
	}
	return ValidateName("scheduler", name)
}

// SchedulerID names an application scheduler.
type SchedulerID struct {
	Entitlement string `json:"entitlement"`
	Name        string `json:"name"`
}

// String returns "ENTITLEMENT/NAME".
func (id SchedulerID) String() string { return id.Entitlement + "/" + id.Name }

// SchedulerStatus describes a scheduler that has registered, or that a job names.
type SchedulerStatus struct {
	SchedulerID

	// Active says that an instance is registered. Instance, Fence and Lease are its own, or else those of the last.
	Active   bool     `json:"active"`
	Instance string   `json:"instance,omitempty"`
	Fence    uint64   `json:"fence,omitempty"`
	Lease    Duration `json:"lease,omitempty"`
	// Since is when it last registered or went away. It is unset for one that never has.
	Since time.Time `json:"since,omitzero"`

	// Jobs counts those that name it, also as their fallback. Waiting counts the tasks without a machine in those that it has charge of.
	Jobs    int `json:"jobs"`
	Waiting int `json:"waiting"`

	// These are sums over all its instances. Of the placements in its Commits, each was Placed, Reserved or one of the Conflicts.
	Commits   uint64 `json:"commits"`
	Placed    uint64 `json:"placed"`
	Reserved  uint64 `json:"reserved"`
	Conflicts uint64 `json:"conflicts"`
}

// RegisterSchedulerRequest asks that an instance become the active one of its scheduler.
type RegisterSchedulerRequest struct {
	// Instance tells people which process that is.
	Instance string `json:"instance"`
	// Lease is how long it stays active without a renewal. It is DefaultSchedulerLease if left out.
	Lease Duration `json:"lease,omitempty"`
}

// Validate checks a request whose Lease is set.
func (r RegisterSchedulerRequest) Validate() error {
	var p problems
	p.add("instance", ValidateMemberName("instance", r.Instance))
	checkRange(&p, "lease", r.Lease, MinSchedulerLease, maxSchedulerLease)
	return p.first()
}

// Registration is the right of one instance to act as its scheduler.
type Registration struct {
	// Fence goes with each of the instance's writes. That of a later registration is higher.
	Fence uint64 `json:"fence"`
	// Lease is how long it lasts without a renewal.
	Lease Duration `json:"lease"`
}

// RenewSchedulerRequest starts a registration's lease anew.
type RenewSchedulerRequest struct {
	// Fence is that of the Registration.
	Fence uint64 `json:"fence"`
}

// ResignSchedulerRequest ends a registration.
type ResignSchedulerRequest struct {
	// Fence is that of the Registration.
	Fence uint64 `json:"fence"`
}

package structs

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// A queue is the jobs with its name and these suffixes. Its dispatcher has the port QueuePort.
const (
	DispatcherSuffix    = "-dispatcher"
	WorkersSuffix       = "-workers"
	OpportunisticSuffix = "-opportunistic"
	QueuePort           = "queue"
)

// The defaults and limits of a queue.
const (
	defaultQueueWorkers     = 8
	defaultWorkerCPU        = Core
	defaultWorkerMemory     = GiB
	defaultQueueItems       = 50_000
	defaultQueueOutput      = MiB
	defaultQueueDisk        = GiB
	defaultQueueTargetWait  = Duration(5 * time.Second)
	defaultQueueIdleTimeout = Duration(30 * time.Second)
	defaultQueueRecallAfter = Duration(30 * time.Second)

	maxQueueNameLength = MaxNameLength - len(OpportunisticSuffix)
	MaxQueueWorkers    = 1000
	MaxQueueItems      = 1_000_000
	// MaxQueueUsers bounds those with a share, and again those with items that have not ended.
	MaxQueueUsers = 256
	// MaxWorkerItems bounds the items that one worker runs at once, however small they are.
	MaxWorkerItems = 256
)

// QueueID names a queue.
type QueueID struct {
	Entitlement string `json:"entitlement"`
	Name        string `json:"name"`
}

// String returns "ENTITLEMENT/NAME".
func (id QueueID) String() string { return id.Entitlement + "/" + id.Name }

// Job returns the queue's job with the suffix.
func (id QueueID) Job(suffix string) JobID {
	return JobID{Entitlement: id.Entitlement, Name: id.Name + suffix}
}

// Validate checks both names.
func (id QueueID) Validate() error {
	if len(id.Name) > maxQueueNameLength {
		return invalid("queue name %s is longer than %d characters", quote(id.Name), maxQueueNameLength)
	}
	return cmp.Or(ValidateName("entitlement", id.Entitlement), ValidateName("queue", id.Name))
}

// Dispatches returns the queue whose dispatcher the job is, if it is one.
func (j *Job) Dispatches() (id QueueID, is bool) {
	id.Entitlement = j.Entitlement
	id.Name, is = strings.CutSuffix(j.Name, DispatcherSuffix)
	return id, is && slices.ContainsFunc(j.Ports, func(port Port) bool { return port.Name == QueuePort })
}

// QueuePolicy says whose item is next.
type QueuePolicy string

// The policies.
const (
	// QueueByPriority takes the item of the highest priority, whoever submitted it.
	QueueByPriority QueuePolicy = "priority"
	// QueueFair takes an item of the user with the lowest dominant share for its weight.
	QueueFair QueuePolicy = "fair"
)

// QueueShare is what one user is due under QueueFair.
type QueueShare struct {
	// Weight is 1 if it is left out.
	Weight int `json:"weight,omitempty"`
	// GuaranteePercent is the dominant share that the user gets ahead of all others. It is lent while it is not used.
	GuaranteePercent int `json:"guarantee_percent,omitempty"`
}

// QueueSpec is a queue's settings.
type QueueSpec struct {
	QueueID

	Policy QueuePolicy `json:"policy,omitempty"`
	// Shares has what each named user is due, under the policy "fair".
	Shares map[string]QueueShare `json:"shares,omitempty"`
	// RecallAfter is how long a user waits for a guaranteed share before items that have borrowed it are killed.
	RecallAfter Duration `json:"recall_after,omitempty"`

	// WorkerCPU and WorkerMemory are what each worker offers to items.
	WorkerCPU    CPU   `json:"worker_cpu,omitempty"`
	WorkerMemory Bytes `json:"worker_memory,omitempty"`
	// Require is that of the workers' jobs.
	Require []string `json:"require,omitempty"`
	// MinWorkers and MaxWorkers bound the workers on guaranteed resources.
	MinWorkers int `json:"min_workers"`
	MaxWorkers int `json:"max_workers,omitempty"`
	// MaxOpportunistic bounds the workers on reclaimed resources. With 0 the queue takes no opportunistic item.
	MaxOpportunistic int `json:"max_opportunistic,omitempty"`
	// TargetWait is how long an item with no deadline may wait before it is worth more workers.
	TargetWait Duration `json:"target_wait,omitempty"`
	// IdleTimeout is how long a worker that is not needed is kept.
	IdleTimeout Duration `json:"idle_timeout,omitempty"`

	// MaxItems bounds the items that have not ended. As many that have are remembered, and at least 10,000.
	MaxItems int `json:"max_items,omitempty"`
	// MaxOutput bounds what is kept of the output of one item.
	MaxOutput Bytes `json:"max_output,omitempty"`
	// Disk is the size of the dispatcher's volume. Output may fill a quarter of it.
	Disk Bytes `json:"disk,omitempty"`
}

// WithDefaults returns the spec with each unset field filled in.
func (s QueueSpec) WithDefaults() QueueSpec {
	s.Entitlement = cmp.Or(s.Entitlement, DefaultEntitlement)
	s.Policy = cmp.Or(s.Policy, QueueByPriority)
	s.RecallAfter = cmp.Or(s.RecallAfter, defaultQueueRecallAfter)
	s.WorkerCPU, s.WorkerMemory = cmp.Or(s.WorkerCPU, defaultWorkerCPU), cmp.Or(s.WorkerMemory, defaultWorkerMemory)
	s.MaxWorkers = cmp.Or(s.MaxWorkers, max(defaultQueueWorkers, s.MinWorkers))
	s.TargetWait, s.IdleTimeout = cmp.Or(s.TargetWait, defaultQueueTargetWait), cmp.Or(s.IdleTimeout, defaultQueueIdleTimeout)
	s.MaxItems, s.MaxOutput = cmp.Or(s.MaxItems, defaultQueueItems), cmp.Or(s.MaxOutput, defaultQueueOutput)
	s.Disk = cmp.Or(s.Disk, defaultQueueDisk)
	return s
}

// Validate checks a spec that has its defaults.
func (s *QueueSpec) Validate() error {
	var p problems
	p.add("name", s.QueueID.Validate())
	if s.Policy != QueueByPriority && s.Policy != QueueFair {
		p.invalid("policy", `is %s, not "priority" or "fair"`, quote(string(s.Policy)))
	}
	s.validateShares(&p)

	checkRange(&p, "worker_cpu", s.WorkerCPU, minCPUMax, 1024*Core)
	p.checkSize("worker_memory", s.WorkerMemory, MinMemory, 16*TiB)
	checkRange(&p, "min_workers", s.MinWorkers, 0, MaxQueueWorkers)
	checkRange(&p, "max_workers", s.MaxWorkers, max(1, s.MinWorkers), MaxQueueWorkers)
	checkRange(&p, "max_opportunistic", s.MaxOpportunistic, 0, MaxQueueWorkers)
	checkRange(&p, "recall_after", s.RecallAfter, 1, MaxDuration)
	checkRange(&p, "target_wait", s.TargetWait, 1, MaxDuration)
	checkRange(&p, "idle_timeout", s.IdleTimeout, 1, MaxDuration)

	checkRange(&p, "max_items", s.MaxItems, 1, MaxQueueItems)
	p.checkSize("disk", s.Disk, 256*MiB, maxVolumeSize)
	p.checkSize("max_output", s.MaxOutput, KiB, s.Disk/8)
	return p.first()
}

func (s *QueueSpec) validateShares(p *problems) {
	if len(s.Shares) > 0 && s.Policy != QueueFair {
		p.invalid("shares", `need the policy "fair"`)
	}
	if !p.fits("shares", len(s.Shares), MaxQueueUsers, "users") {
		return
	}

	guaranteed := 0
	for _, user := range slices.Sorted(maps.Keys(s.Shares)) {
		share := s.Shares[user]
		if p.fits("shares", len(user), MaxUserBytes, "bytes in one name") && user == "" {
			p.invalid("shares", "has a user with no name")
		}
		checkRange(p, "the weight of "+quote(user), cmp.Or(share.Weight, 1), 1, 1000)
		checkRange(p, "the guarantee of "+quote(user), share.GuaranteePercent, 0, 100)
		guaranteed += share.GuaranteePercent
	}
	if guaranteed > 100 {
		p.invalid("shares", "guarantee %d%% in all, which is more than there is", guaranteed)
	}
}

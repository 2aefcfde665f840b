package simtest

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markWriteRepeated = newMark("a write is committed again after another has changed its job")
	markJobReborn     = newMark("a job is submitted while it is being deleted")
	markJobDeleted    = newMark("a job is deleted")
)

// intent is what the users' writes, each taken once, say that a job is to be.
type intent struct {
	spec              structs.Job
	count, submitted  int
	stopped, deleting bool
	// key is that of the newest write.
	key string
}

type intents struct {
	invariant

	jobs map[structs.JobID]*intent
	// answers has the first answer to each key that took effect.
	answers map[string][]byte
	// takers has the id of the entitlement that took each. Its keys go with it when it is deleted.
	takers map[string]uint64
}

// watchWrites checks that the jobs are always what the writes say, and that a repeated write changes nothing.
func watchWrites(v invariant) {
	m := &intents{invariant: v, jobs: map[structs.JobID]*intent{}, answers: map[string][]byte{}, takers: map[string]uint64{}}

	v.on.changed.add(func(c *change) {
		key := c.entry.origin.Key
		switch {
		case key == "" || v.users.sent[key].entitlement != c.after.Name:
		case m.takers[key] == c.after.ID:
			m.checkRepeat(c, m.answers[key])
		case fsm.DecodeAnswer(c.entry.answer, nil) == nil:
			m.answers[key], m.takers[key] = c.entry.answer, c.after.ID
			m.take(key, c.entry.command)
		}
		m.followReverts(c)
		m.followAutoscaler(c)
		m.compare(c)
	})

	v.on.answered.add(func(request *write) {
		if request.apply == nil && fsm.DecodeAnswer(request.answer, nil) == nil && !bytes.Equal(request.answer, m.answers[request.key]) {
			v.fail("%s was acknowledged with an answer that its first commit did not give", request.key)
		}
	})
}

func (m *intents) checkRepeat(c *change, first []byte) {
	key := c.entry.origin.Key
	untouched := slices.Equal(slices.Collect(c.before.Jobs()), slices.Collect(c.after.Jobs()))
	if !untouched || !bytes.Equal(first, c.entry.answer) {
		m.fail("%s was applied a second time, by entry %d", key, c.entry.Index)
	}

	if scale, ok := c.entry.command.(*shard.ScaleJob); ok {
		m.markIf(m.jobs[scale.Job] != nil && m.jobs[scale.Job].key != key, markWriteRepeated)
	}
}

func (m *intents) take(key string, command any) {
	edit := func(id structs.JobID) *intent {
		if m.jobs[id] == nil {
			m.jobs[id] = &intent{}
		}
		m.jobs[id].key = key
		return m.jobs[id]
	}

	switch command := command.(type) {
	case *shard.SubmitJobs:
		for _, spec := range command.Jobs {
			job := edit(spec.ID())
			m.markIf(job.deleting, markJobReborn)
			job.resize(&spec)
			spec.Count = nil
			job.spec, job.stopped, job.deleting = spec, false, false
		}
	case *shard.ScaleJob:
		edit(command.Job).count = command.Count
	case *shard.RestartJob:
		edit(command.Job).stopped = false
	case *shard.StopJob:
		job := edit(command.Job)
		job.stopped, job.deleting = true, job.deleting || command.Delete
	}
}

// resize follows a file. With autoscale its count is only for a job that is new.
func (job *intent) resize(spec *structs.Job) {
	if spec.Count == nil {
		return
	}
	if job.spec.Name == "" || (spec.Autoscale == nil && *spec.Count != job.submitted) {
		job.count = *spec.Count
	}
	if job.submitted = *spec.Count; spec.Autoscale != nil {
		job.count = min(max(job.count, *spec.Autoscale.Min), spec.Autoscale.Max)
	}
}

// followAutoscaler takes its word for a job's count. Whether it may say so is checked apart.
func (m *intents) followAutoscaler(c *change) {
	var scaled bool
	decision, decides := c.entry.command.(*shard.AutoscaleJob)
	if decides && decision.Job.Entitlement == c.after.Name && fsm.DecodeAnswer(c.entry.answer, &scaled) == nil && scaled {
		m.jobs[decision.Job].count = decision.Count
	}
}

// followReverts takes a version that copies an earlier one for what the job is to be. Whether it was due is checked apart.
func (m *intents) followReverts(c *change) {
	for job := range c.after.Jobs() {
		old, newest := c.before.Job(job.Name), job.Newest()
		if newest.CopyOf == 0 || old.Newest().Number == newest.Number {
			continue
		}

		if revert, byUser := c.entry.command.(*shard.RevertJob); byUser && revert.Version != 0 && revert.Version != newest.CopyOf {
			m.fail("job %s is reverted to version %d, not %d", job.Name, newest.CopyOf, revert.Version)
		}
		m.jobs[newest.Spec.ID()].spec = old.Version(newest.CopyOf).Spec
	}
}

func (m *intents) compare(c *change) {
	for old := range c.before.Jobs() {
		if old.Parent != "" {
			continue // No user writes it.
		}
		if id := (structs.JobID{Entitlement: c.after.Name, Name: old.Name}); c.after.Job(old.Name) == nil {
			if !m.jobs[id].deleting {
				m.fail("job %s is gone, and nobody deleted it", id)
			}
			m.mark(markJobDeleted)
			delete(m.jobs, id)
		}
	}

	byName := func(a, b structs.JobID) int { return cmp.Compare(a.Name, b.Name) }
	for _, id := range slices.SortedFunc(maps.Keys(m.jobs), byName) {
		if id.Entitlement == c.after.Name {
			m.compareJob(m.jobs[id], c.after.Job(id.Name), c.entry.origin.Key != "")
		}
	}
}

func (m *intents) compareJob(want *intent, job *shard.Job, written bool) {
	if job != nil {
		want.spec.Pin(newestOf(job).ImageDigests)
		want.spec.SecretVersions = newestOf(job).SecretVersions
	}

	switch {
	case job == nil:
		m.fail("%s is lost: its job does not exist", want.key)
	case job.Count != want.count || job.Stopped != want.stopped || job.Deleting != want.deleting:
		m.fail("after %s, job %s should have count %d, stopped %t and deleting %t, and has %d, %t and %t",
			want.key, job.Name, want.count, want.stopped, want.deleting, job.Count, job.Stopped, job.Deleting)
	case written && !reflect.DeepEqual(newestOf(job), &want.spec):
		m.fail("after %s, job %s does not have the spec that was submitted last", want.key, job.Name)
	}
}

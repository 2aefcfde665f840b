package simtest

import (
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// planGangQueue is a story that chance alone seldom tells. A gang waits for quota, a later job takes what is free,
// and the job ahead of both ends, so that the gang must preempt. Then an urgent job takes a part of the gang's quota.
func (u *users) planGangQueue() {
	w := u.w
	terms := u.nextTerms("video")
	terms.Quotas, terms.Datacenters = []structs.Quota{{Machines: new(4), CPU: new(2 * structs.Core)}}, nil
	u.terms[terms.Name] = terms
	u.apply(terms.Name)

	var at time.Duration
	then := func(do func()) {
		at += w.between(time.Second, 4*time.Second)
		w.after(at, do)
	}
	submit := func(name string, count, priority int) {
		file := structs.Job{Entitlement: terms.Name, Name: name, Type: structs.JobService, Count: &count, Priority: &priority}
		file.Command, file.Resources = []string{serving}, structs.TaskResources{CPU: structs.Core / 2, Memory: 64 * structs.MiB}
		if name == "gang" {
			file.Type, file.Gang, file.Command = structs.JobBatch, true, []string{hanging}
			file.TimeLimit, file.Retries = structs.Duration(10*time.Second), new(1)
		} else {
			file = u.withPolicy(file)
		}
		then(func() { u.run(file) })
	}

	submit("ahead", 2, 50)
	submit("gang", 4, 50)
	submit("later", 1, 50)
	then(func() { u.send(terms.Name, &shard.StopJob{Job: structs.JobID{Entitlement: terms.Name, Name: "ahead"}}) })
	submit("urgent", 1, 90)
}

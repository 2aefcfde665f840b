package main

import (
	"time"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// weight is the resident memory of a machine's own two processes, in bytes.
type weight struct {
	agent, supervisor float64
	// anonymous is the part of both that is not the binary's pages, which they share.
	anonymous float64
}

func (w weight) total() float64 { return w.agent + w.supervisor }

// growthTo returns what each of so many tasks has added.
func (w weight) growthTo(loaded weight, tasks int) weight {
	each := func(before, after float64) float64 { return (after - before) / float64(tasks) }
	return weight{
		agent:      each(w.agent, loaded.agent),
		supervisor: each(w.supervisor, loaded.supervisor),
		anonymous:  each(w.anonymous, loaded.anonymous),
	}
}

type agentMemory struct {
	idle, loaded weight
}

func weighAgent(t *trial, tasks int, settle time.Duration) agentMemory {
	c := harness.Start(t, 1, 0)
	agent := c.AddAgent(roomyAgent...)
	c.AwaitWhole()
	var memory agentMemory

	time.Sleep(settle)
	memory.idle = weigh(t, agent)

	job := smallJob("load", tasks, "/bin/sh", "-c", "echo started; exec sleep 3600")
	t.submit(c.Client(), job)
	c.AwaitJob(job.Name, "runs", func(status structs.JobStatus) bool { return status.Running == tasks })

	time.Sleep(settle)
	memory.loaded = weigh(t, agent)

	// A process of Twine's own for each task would be a cost that the two figures miss.
	if processes := len(c.Processes()); len(agent.Tasks()) != tasks || processes != tasks+3 {
		t.Fatalf("%d processes run, not a server, an agent, a supervisor and %d tasks", processes, tasks)
	}
	return memory
}

func weigh(t *trial, agent *harness.Member) weight {
	own, err := agent.Status()
	t.check(err)
	supervisor, err := agent.Supervisor().Status()
	t.check(err)

	return weight{float64(own.VmRSS), float64(supervisor.VmRSS), float64(own.RssAnon + supervisor.RssAnon)}
}

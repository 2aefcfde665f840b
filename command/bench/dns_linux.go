package main

import (
	"flag"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/miekg/dns"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/bench/contest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const dnsMachines = 100

const dnsMethod = `
Three servers, one real agent and %d simulated machines, on which a job has %d tasks. It is scaled down by one and up again
%d times. The clock runs from before that request until the agent's SRV answer, asked for over TCP without a pause, has as many records.
`

func defineDNS(flags *flag.FlagSet) measurement {
	tasks := count(flags, "tasks", 1000, 1000, "the size of the job")
	changes := count(flags, "changes", 100, 10_000, "how often a task goes and comes")

	return func(t *trial, out io.Writer) {
		s := startSimulated(t, 3)
		agent := s.AddAgent("-label", "kind=real")
		s.AwaitWhole()
		s.addFleet(dnsMachines, "-label", "kind=simulated")

		job := usualJob("web", *tasks)
		job.Ports, job.Require = []structs.Port{{Name: "http"}}, []string{"labels.kind == 'simulated'"}
		job.Update.MinHealthy = new(structs.Duration(0))
		t.check(s.submit(job))

		var gone, come []time.Duration
		s.scaleUntilAnswered(agent, *tasks)
		for range *changes {
			gone = append(gone, s.scaleUntilAnswered(agent, *tasks-1))
			come = append(come, s.scaleUntilAnswered(agent, *tasks))
		}

		rows := table{
			{"UNTIL DNS SHOWS", "P50", "P90", "P99", "WORST"},
			slices.Concat([]string{"that a task has gone"}, percentiles(gone), []string{milliseconds(slices.Max(gone))}),
			slices.Concat([]string{"a new task"}, percentiles(come), []string{milliseconds(slices.Max(come))}),
		}
		rows.print(t, out, dnsMethod, dnsMachines, *tasks, *changes)
	}
}

// scaleUntilAnswered times a change of size, and then lets the job settle.
func (s *simulated) scaleUntilAnswered(agent *harness.Member, tasks int) time.Duration {
	defer s.awaitJobs(isComplete)

	client, address := dns.Client{Net: "tcp"}, net.JoinHostPort(agent.Address, strconv.Itoa(structs.DNSPort))
	return timed(func() {
		_, err := s.client.ScaleJob(s.t.Context(), harness.JobID("web"), structs.ScaleJobRequest{Count: new(tasks)}, api.WriteOptions{})
		s.t.check(err)
		s.t.check(contest.Until(0, func() (bool, error) {
			answer, _, err := client.Exchange(new(dns.Msg).SetQuestion("web.default.twine.", dns.TypeSRV), address)
			return err == nil && len(answer.Answer) == tasks, err
		}))
	})
}

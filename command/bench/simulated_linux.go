package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/bench/contest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// longWait bounds the steps whose time grows with the fleet.
const longWait = 15 * time.Minute

var downInLog = regexp.MustCompile(`machine \S+ is down`)

// simulated is real servers whose machines are simulated.
type simulated struct {
	*harness.Cluster

	t      *trial
	client *api.Client
}

func startSimulated(t *trial, servers int) *simulated {
	c := harness.New(t)
	for range servers {
		c.AddServer("-allow-simulated")
	}
	c.AwaitWhole()
	return &simulated{Cluster: c, t: t, client: c.NewClient(c.Leader())}
}

// addFleet returns once the machines have joined.
func (s *simulated) addFleet(machines int, flags ...string) *harness.Program {
	fleet := s.Command(append([]string{
		"sim", "fleet", "-join", s.Servers[0].Address, "-token-file", "agent.token", "-machines", strconv.Itoa(machines),
		"-cpu", strconv.Itoa(contest.MachineCores), "-memory", fmt.Sprint(contest.MachineGiB, "GiB"),
	}, flags...)...)
	s.awaitJoined(fleet, 1)
	return fleet
}

// awaitJoined waits until the fleet has had all its machines accepted so many times.
func (s *simulated) awaitJoined(fleet *harness.Program, times int) {
	s.AwaitWithin(longWait, "the fleet has joined", func() error {
		if !fleet.Alive() {
			s.t.Fatalf("the fleet has ended: %v", fleet)
		}
		return harness.Expect(strings.Count(fleet.Stdout(), "Simulating") >= times, "%v", fleet)
	})
}

func (s *simulated) addShard(name string) {
	s.Twine("shard", "create", name)
}

func (s *simulated) submit(jobs ...structs.Job) error {
	_, err := s.client.SubmitJobs(s.t.Context(), structs.SubmitJobsRequest{Jobs: jobs}, api.WriteOptions{})
	return err
}

// place submits a job, and waits until the API shows all its placements.
func (s *simulated) place(job structs.Job) error {
	if err := s.submit(job); err != nil {
		return err
	}

	id := structs.JobID{Entitlement: cmp.Or(job.Entitlement, structs.DefaultEntitlement), Name: job.Name}
	blocking := api.ReadOptions{Limit: 1}
	return contest.Until(0, func() (bool, error) {
		status, meta, err := s.client.JobStatus(s.t.Context(), id, blocking)
		blocking.Cursor = meta.Cursor
		return status.Placed == *job.Count, err
	})
}

func isPlaced(job structs.JobSummary) bool   { return job.Placed == job.Count }
func isRunning(job structs.JobSummary) bool  { return job.Running == job.Count }
func isComplete(job structs.JobSummary) bool { return job.Rollout.State == structs.RolloutComplete }

// awaitJobs waits until every job has met the condition. It reads only the page of the list that has the first which has not.
func (s *simulated) awaitJobs(condition func(structs.JobSummary) bool) {
	options := api.ReadOptions{Limit: contest.ListPage}
	s.t.check(contest.Until(contest.ListPause, func() (bool, error) {
		for {
			jobs, meta, err := s.client.Jobs(s.t.Context(), "", options)
			if err != nil || slices.ContainsFunc(jobs, func(job structs.JobSummary) bool { return !condition(job) }) {
				return false, err
			}
			if options.Page = meta.NextPage; options.Page == "" {
				return true, nil
			}
		}
	}))
}

// tasksOf returns every task of the first so many jobs of the default entitlement.
func (s *simulated) tasksOf(jobs int) [][]structs.TaskStatus {
	tasks := make([][]structs.TaskStatus, jobs)
	s.t.check(contest.Parallel(jobs, 2, func(number int) error {
		status, err := s.client.JobStatusWithAllTasks(s.t.Context(), harness.JobID(contest.JobName(number)))
		tasks[number] = status.Tasks
		return err
	}))
	return tasks
}

// peakBytes returns the most resident memory that any server has had.
func (s *simulated) peakBytes() (peak uint64) {
	for _, server := range s.Servers {
		status, err := server.Status()
		s.t.check(err)
		peak = max(peak, status.VmHWM)
	}
	return peak
}

// checkNoneDown reads the servers' logs, since in a large fleet events are soon pushed out.
func (s *simulated) checkNoneDown() {
	for _, server := range s.Servers {
		if verdict := downInLog.FindString(server.Output()); verdict != "" {
			s.t.Fatalf("%s", verdict)
		}
	}
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

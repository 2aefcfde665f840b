package command

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

// startWithWeb returns a cluster with one job, as edit leaves it.
func startWithWeb(t *testing.T, edit func(*structs.JobStatus)) *apitest.Cluster {
	cluster := startIdleCluster(t, 1)
	startCommand(t, "twine job run - -detach", webFile).wantExit(0, "created")
	editWeb(cluster, edit)
	return cluster
}

// wantOutput runs a command that must succeed. A pattern that starts with "!" must not match.
func wantOutput(t *testing.T, line string, patterns ...string) {
	t.Helper()
	command := startCommand(t, line, "")
	command.wantExit(0, "")

	for _, pattern := range patterns {
		expression, absent := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile("(?m)"+expression).MatchString(command.output.String()) == absent {
			t.Errorf("the output does not suit %s", pattern)
		}
	}
}

func TestStatusOfALargeHealthyJobReadsOnePage(t *testing.T) {
	cluster := startWithWeb(t, func(job *structs.JobStatus) {
		job.Count = 30_000
		apitest.Succeed(job)
	})
	cluster.Update(func(s *apitest.State) { s.Reads = 0 })

	wantOutput(t, "twine job status web", `30000 running \(30000 healthy\)$`, "and 29975 more", "!Only the first")
	if reads := apitest.Look(cluster.Backend, func(s *apitest.State) int { return s.Reads }); reads != 1 {
		t.Errorf("it took %d reads", reads)
	}
}

func TestStatusOfBatchSaysWhenTasksEnded(t *testing.T) {
	startWithWeb(t, func(job *structs.JobStatus) {
		job.Type = structs.JobBatch
		apitest.Succeed(job)
		ended := time.Now().Add(-5 * time.Hour)
		job.Tasks[0].LastExit = &structs.Exit{Cause: structs.ExitByItself, Code: new(0), Time: ended}
	})
	wantOutput(t, "twine job status web", "^0 +succeeded .* ended 5h ago$", "!HEALTHY|AGE")
}

func TestStatusOfAStoppingJobCountsWhatIsLeft(t *testing.T) {
	startWithWeb(t, func(job *structs.JobStatus) {
		job.State, job.Placed = structs.JobStopping, 1
		apitest.SetTasks(job, structs.TaskStatus{
			State: structs.TaskRunning, Operation: &structs.Operation{Cause: structs.CauseStop, BlockedBy: "a hold"},
		})
	})
	wantOutput(t, "twine job status web",
		`^Rollout +stopping for \w+, 1 task left to stop$`, "^task 0: waiting to be stopped: a hold$")
}

func TestStatusLeavesOutFailuresThatAChangeMended(t *testing.T) {
	startWithWeb(t, func(job *structs.JobStatus) {
		job.Count = 4
		apitest.Succeed(job)
		for i := range job.Tasks {
			job.Tasks[i].LastExit = crashed(job.Rollout.StartedAt.Add(time.Hour)).LastExit
		}

		job.Tasks[1].Restarts, job.Tasks[1].LastExit.Time = 3, job.Rollout.StartedAt.Add(-time.Hour)
		job.Tasks[2].Restarts, job.Tasks[2].Run.Attempt = 1, 1
		job.Tasks[3].Restarts = 3
	})
	wantOutput(t, "twine job status web", "^tasks 2-3: last exit", "!^tasks? [01]")
}

func TestLogsSayWhyThereAreNone(t *testing.T) {
	cluster := startWithWeb(t, func(job *structs.JobStatus) {
		exit := &structs.Exit{Cause: structs.ExitStartFailed, Message: "could not start: no such file"}
		apitest.SetTasks(job, structs.TaskStatus{State: structs.TaskFailed, LastExit: exit})
	})
	const why = "Warning: no output from task 0: last exit: could not start: no such file"

	wantOutput(t, "twine job logs web", why)
	wantOutput(t, "twine job logs web -tail 0", "!.")

	follow := startCommand(t, "twine job logs web -follow", "")
	follow.await(why)
	follow.interrupt()
	follow.wantExit(0, "")

	cluster.Update(func(s *apitest.State) { s.Logs = []structs.LogLine{{Text: "a line"}} })
	wantOutput(t, "twine job logs web", "a line", "!Warning")
}

func TestMachineListLeavesOutLevelsThatNoMachineSets(t *testing.T) {
	cluster := startIdleCluster(t, 1)
	place := func(topologies ...string) {
		cluster.Update(func(s *apitest.State) {
			s.Machines = make([]structs.MachineStatus, len(topologies))
			for i, topology := range topologies {
				s.Machines[i].Name, s.Machines[i].Topology = string(rune('a'+i)), topology
			}
		})
	}

	place("default/default/default/default/default")
	wantOutput(t, "twine machine list", "MEMORY$", "!default")

	place("default/dc1/default/default/r1", "default/default/default/default/r2")
	wantOutput(t, "twine machine list", " dc1/r1$", " default/r2$")
}

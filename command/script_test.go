package command

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"twine": func() {
		os.Exit(Run(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr))
	}})
}

// TestScripts gives each script two servers, and their admin.json in $TWINE_CONFIG.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			cluster := apitest.Start(t, 2)
			cluster.Update(furnish)
			env.Values["cluster"] = cluster

			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("TZ", "UTC")
			env.Setenv(configVariable, filepath.Join(env.WorkDir, "admin.json"))
			writeConfig(t, filepath.Join(env.WorkDir, "admin.json"), cluster.Config)

			wrong := cluster.Config
			wrong.Token = "wrong"
			writeConfig(t, filepath.Join(env.WorkDir, "wrong.json"), wrong)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": scriptExits, "server": scriptServer},
	})
}

func writeConfig(t *testing.T, path string, config api.Config) {
	text, err := json.Marshal(config)
	if err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	if err != nil {
		t.Error(err)
	}
}

// scriptExits is "exits CODE PROGRAM ARGUMENTS...".
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if failure, ok := ts.Exec(args[1], args[2:]...).(interface{ ExitCode() int }); ok {
		code = failure.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, not %s", code, args[0])
	}
}

// scriptServer is "server NUMBER kill|stale".
func scriptServer(ts *testscript.TestScript, _ bool, args []string) {
	number, err := strconv.Atoi(args[0])
	ts.Check(err)

	server := ts.Value("cluster").(*apitest.Cluster).Members[number]
	if args[1] == "kill" {
		server.Kill()
	} else {
		server.Stale.Store(true)
	}
}

// furnish gives a cluster machines, events and logs, and lets a job's command say how it fares.
func furnish(s *apitest.State) {
	s.Settle = settleByCommand
	furnishEntitlements(s)
	furnishProfiles(s)

	capacity := structs.Resources{CPU: 8 * structs.Core, Memory: 16 * structs.GiB}
	share := structs.Resources{CPU: 250, Memory: 256 * structs.MiB}
	s.Machines = []structs.MachineStatus{
		{
			MachineSummary: structs.MachineSummary{
				Name: "m1", State: structs.MachineReady, Entitlement: "default", Topology: "r/d/m/w/k",
				Address: "10.0.0.1", Capacity: capacity, Reserved: share, TaskCount: 1, Loan: true, Next: "search",
			},
			Facts: structs.Facts{Labels: map[string]string{"note": "\x1b[2Jssd"}},
			Tasks: []structs.MachineTask{{TaskID: structs.TaskID{Entitlement: "default", Job: "web"}, Reserved: share}},
		},
		{MachineSummary: structs.MachineSummary{
			Name: "machine-two", State: structs.MachineDown, Topology: "r/d/m/w/k", Address: "10.0.0.2",
			Capacity: capacity, Warnings: []string{"a task cannot be killed"},
		}},
	}

	at := time.Date(2030, 1, 5, 10, 0, 0, 0, time.UTC)
	for range recentEvents {
		s.AddEvent(structs.Event{Time: at, Type: "machine.joined", Machine: "m1", Message: "joined"})
	}
	s.AddEvent(structs.Event{
		Time: at, Type: "task.failed", Entitlement: "default", Job: "web", Index: new(1), Message: "died\a\nagain",
	})

	s.Logs = []structs.LogLine{
		{Index: 0, Time: at, Run: structs.RunID{Attempt: -1}, Text: "before"},
		{Index: 0, Time: at, Stream: "stdout", Text: "hel", Partial: true},
		{Index: 0, Time: at, Stream: "stdout", Text: "lo"},
		{Index: 1, Time: at, Stream: "stdout", Text: "cut", Partial: true},
		{Index: 0, Time: at, Stream: "stderr", Text: "\x1b[31mred\u009b"},
		{Index: 2, Problem: "its machine is down"},
	}
}

func crashed(at time.Time) structs.TaskStatus {
	return structs.TaskStatus{
		State: structs.TaskFailed, ExitCode: new(3), Machine: "m1", Version: 1, Restarts: 2,
		LastExit: &structs.Exit{
			Cause: structs.ExitByItself, Code: new(3), Message: "exited with code 3", Time: at,
			LastLines: []string{"no such table\x1b[0m"},
		},
	}
}

func settleByCommand(job *structs.JobStatus) {
	switch command := job.Spec.Command[0]; {
	case command == "/bin/huge" && job.State != structs.JobStopping:
		job.Pending, job.Waiting = job.Count, "no machine has 1TiB of memory free"
		apitest.SetTasks(job, structs.TaskStatus{State: structs.TaskPending, Version: 1, Reason: job.Waiting})
	case command == "/bin/crash":
		apitest.Succeed(job)
		last := job.Count - 1
		job.Tasks[last] = crashed(time.Time{})
		job.Tasks[last].Index, job.Running, job.Healthy = last, last, last
		job.Rollout.State, job.Rollout.Reason = structs.RolloutHalted, "a task keeps failing"
	default:
		apitest.Succeed(job)
	}
}

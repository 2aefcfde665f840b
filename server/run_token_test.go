package server_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

var hostCommands = &[]structs.HostAccess{structs.AccessHostCommand}

// tenant is a cluster in which a task of entitlement "mine" has an API identity.
type tenant struct {
	*cluster

	machine    *machine
	assignment peer.Assignment
}

func newTenant(t *testing.T, servers int, role structs.Role) *tenant {
	c := &tenant{cluster: newCluster(t, servers)}
	c.apply(structs.Entitlement{Name: "mine", Allow: hostCommands})
	c.machine = c.joinMachine("own")
	c.machine.connect(c.host(0))

	agent := jobIn("mine", "agent", 1)
	agent.APIIdentity = &structs.APIIdentity{Role: role}
	c.submit(agent)
	c.assignment = c.machine.awaitTasks(1).Assignments[0]
	return c
}

func jobIn(entitlement, name string, count int) structs.Job {
	job := service(name, count)
	job.Entitlement = entitlement
	return job
}

func (c *tenant) apply(entitlements ...structs.Entitlement) {
	c.t.Helper()
	must(c.client(0).ApplyEntitlements(c.t.Context(), structs.ApplyEntitlementsRequest{Entitlements: entitlements}, api.WriteOptions{}))(c.t)
}

func (c *tenant) submit(jobs ...structs.Job) {
	c.t.Helper()
	must(c.client(0).SubmitJobs(c.t.Context(), structs.SubmitJobsRequest{Jobs: jobs}, api.WriteOptions{}))(c.t)
}

func (c *tenant) run(attempt int) peer.TaskRun {
	return peer.TaskRun{Task: c.assignment.Task, Run: structs.RunID{Placement: c.assignment.Placement, Attempt: attempt}}
}

// clientOf returns a client, of the last server, with the token that the agent would give the run.
func (c *tenant) clientOf(run peer.TaskRun) *api.Client {
	config := c.admin()
	config.Addresses, config.Token = []string{api.Address(c.host(len(c.servers) - 1))}, peer.RunToken(c.assignment.APIKey, run)

	client := must(api.NewClient(config, api.Options{}))(c.t)
	c.t.Cleanup(client.Close)
	return client
}

func (c *tenant) report(report peer.Report) {
	report.Task = c.assignment.Task
	c.machine.send(peer.AgentMessage{Reports: &peer.Reports{Machine: c.machine.hello.Machine, Reports: []peer.Report{report}}})
	c.machine.await(func(got peer.ServerMessage) bool { return got.Acks != nil })
}

func failure[T any](_ T, err error) error { return err }

func wantRefusal(t *testing.T, what string, err error, code structs.Code, text string) {
	t.Helper()
	if structs.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("%s: got %v, want %s with %q", what, err, code, text)
	}
}

func TestARunsTokenAndWhatItHoldsOpenEndWithTheRun(t *testing.T) {
	c := newTenant(t, 3, structs.RoleViewer)
	client, ctx := c.clientOf(c.run(0)), t.Context()

	identity := must(client.Identity(ctx))(t)
	if identity.Role != structs.RoleViewer || !slices.Equal(identity.Scope, []string{"mine"}) || identity.Task != c.assignment.Task {
		t.Fatalf("the identity is %+v", identity)
	}
	other := c.run(0)
	other.Task.Index++
	wantRefusal(t, "another task's token", failure(c.clientOf(other).Identity(ctx)), structs.CodeUnauthenticated, "did not make")

	ended, streaming := make(chan error, 2), make(chan bool, 1000)
	go func() {
		for _, err := range client.Events(ctx, structs.EventQuery{Follow: true}) {
			if streaming <- true; err != nil {
				ended <- err
			}
		}
	}()
	go func() {
		_, meta, err := client.MachineTypes(ctx, api.ReadOptions{})
		if err == nil {
			_, _, err = client.MachineTypes(ctx, api.ReadOptions{Cursor: meta.Cursor, Wait: api.MaxWait})
		}
		ended <- err
	}()
	<-streaming
	eventually(t, "both are held open", func() bool { return c.metric(2, "twine_api_open_requests") == "2" })

	c.report(peer.Report{Run: c.run(0).Run, Sequence: 1, State: structs.TaskFailed, Exit: &structs.Exit{Cause: structs.ExitByItself}})
	for range 2 {
		select {
		case err := <-ended:
			wantRefusal(t, "what was open", err, structs.CodeUnauthenticated, "has ended with run")
		case <-time.After(patience):
			t.Fatal("a request has outlived its run")
		}
	}
	wantRefusal(t, "a run that failed", failure(client.Identity(ctx)), structs.CodeUnauthenticated, "has ended")

	// The next run may call before its agent has reported it.
	next := c.clientOf(c.run(1))
	must(next.Identity(ctx))(t)
	c.report(peer.Report{Run: c.run(1).Run, Sequence: 2, State: structs.TaskRunning})
	wantRefusal(t, "an earlier run", failure(client.Identity(ctx)), structs.CodeUnauthenticated, "has ended")

	c.report(peer.Report{Run: c.run(1).Run, Sequence: 3, State: structs.TaskStopped, Final: true})
	for _, run := range []peer.TaskRun{c.run(1), c.run(2)} {
		wantRefusal(t, "a placement that is over", failure(c.clientOf(run).Identity(ctx)), structs.CodeUnauthenticated, "has ended")
	}
}

// metric returns the value of one that has no labels.
func (c *tenant) metric(server int, name string) string {
	_, rest, _ := strings.Cut(c.text(server, "/v1/metrics", c.admin().Token), "\n"+name+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func TestARunsTokenIsToldNothingOfOtherEntitlements(t *testing.T) {
	c := newTenant(t, 1, structs.RoleOperator)
	c.apply(structs.Entitlement{Name: "rival"}, structs.Entitlement{Name: "rival-child", Parent: "mine"})
	c.submit(jobIn("rival-child", "lodger", 1))
	c.machine.awaitTasks(2)

	theirs := c.joinMachine("rival-host")
	theirs.connect(c.host(0))
	c.submit(jobIn("rival", "web", 1))
	theirs.awaitTasks(1)

	token := peer.RunToken(c.assignment.APIKey, c.run(0))
	for path, own := range map[string]string{
		"/v1/jobs": "agent", "/v1/jobs?limit=1": "agent", "/v1/jobs/mine/web": "does not exist", "/v1/jobs/mine/web/logs": "does not exist",
		"/v1/entitlements": "mine", "/v1/entitlements/mine": "mine", "/v1/events": "job.created",
		"/v1/machines": "own", "/v1/machines/own": "agent", "/v1/shards": "forbidden", "/v1/metrics": "forbidden",
	} {
		if seen := c.text(0, path, token); strings.Contains(seen, "rival") || !strings.Contains(seen, own) {
			t.Errorf("%s shows %s", path, seen)
		}
		if seen := c.text(0, path, c.admin().Token); !strings.Contains(seen, "rival") && !strings.Contains(path, "limit") {
			t.Errorf("%s shows an admin only %s", path, seen)
		}
	}

	client, web := c.clientOf(c.run(0)), []structs.Job{jobIn("mine", "web", 0)}
	_, _, err := client.MachineStatus(t.Context(), "rival-host", api.ReadOptions{})
	wantRefusal(t, "another's machine", err, structs.CodeNotFound, "holds no machine")

	plans := must(client.PlanJobs(t.Context(), jobsOf(web...), api.WriteOptions{}))(t)
	changes := must(client.SubmitJobs(t.Context(), jobsOf(web...), api.WriteOptions{}))(t)
	if answers := string(must(json.Marshal([]any{plans, changes}))(t)); strings.Contains(answers, "rival") {
		t.Errorf("a namesake shows in %s", answers)
	}
}

func TestOnlyAnAdminChangesAJobThatOnlyAnAdminCouldSubmit(t *testing.T) {
	c := newTenant(t, 1, structs.RoleDeployer)
	client, ctx, once := c.clientOf(c.run(0)), t.Context(), api.WriteOptions{}

	for name, edit := range map[string]func(*structs.Job){
		"user":     func(job *structs.Job) { job.User = "root" },
		"url":      func(job *structs.Job) { job.TaskControl = &structs.TaskControl{URL: "http://" + c.host(0) + ":1/"} },
		"operator": func(job *structs.Job) { job.APIIdentity = &structs.APIIdentity{Role: structs.RoleOperator} },
		"fleet":    func(job *structs.Job) { job.Type, job.Scope, job.Count = structs.JobSystem, structs.ScopeFleet, nil },
	} {
		plain, special := jobIn("mine", name, 0), jobIn("mine", name, 0)
		edit(&special)
		forbidden := func(what string, err error) {
			t.Helper()
			wantRefusal(t, name+": "+what, err, structs.CodeForbidden, "")
		}

		forbidden("submit", failure(client.SubmitJobs(ctx, jobsOf(special), once)))
		forbidden("plan", failure(client.PlanJobs(ctx, jobsOf(special), api.WriteOptions{})))

		c.submit(special)
		forbidden("scale", failure(client.ScaleJob(ctx, plain.ID(), structs.ScaleJobRequest{Count: new(1)}, once)))
		forbidden("restart", failure(client.RestartJob(ctx, plain.ID(), structs.RestartJobRequest{}, once)))
		forbidden("delete", failure(client.DeleteJob(ctx, plain.ID(), once)))
		if name == "fleet" {
			continue
		}
		forbidden("replace", failure(client.SubmitJobs(ctx, jobsOf(plain), once)))

		// Now the special version is only in the history: it never has a task, so it is not proven.
		must(c.client(0).DeleteJob(ctx, plain.ID(), once))(t)
		eventually(t, "the job is gone", func() bool { return failure(c.client(0).JobStatusWithAllTasks(ctx, plain.ID())) != nil })
		plain.Count = new(1)
		c.submit(special)
		c.submit(plain)

		must(client.ScaleJob(ctx, plain.ID(), structs.ScaleJobRequest{Count: new(0)}, once))(t)
		forbidden("revert", failure(client.RevertJob(ctx, plain.ID(), structs.RevertJobRequest{Version: 1}, once)))
	}
}

func TestServersCallAListedURLOnlyWhileItIsListed(t *testing.T) {
	var calls, redirected atomic.Int64
	controller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/hooks/db" {
			redirected.Add(1)
		}
		calls.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	t.Cleanup(controller.Close)

	c := newTenant(t, 1, structs.RoleDeployer)
	client, ctx := c.clientOf(c.run(0)), t.Context()
	db := jobIn("mine", "db", 1)
	db.TaskControl = &structs.TaskControl{URL: controller.URL + "/hooks/db"}
	awaitBlocker := func(text string) {
		eventually(t, "the stop is blocked by "+text, func() bool {
			return strings.Contains(must(client.JobStatusWithAllTasks(ctx, db.ID()))(t).BlockedBy, text)
		})
	}

	c.apply(structs.Entitlement{Name: "mine", Allow: hostCommands, ControlURLs: []string{controller.URL + "/hooks/"}})
	must(client.SubmitJobs(ctx, jobsOf(db), api.WriteOptions{}))(t)
	c.machine.awaitTasks(2)
	must(client.StopJob(ctx, db.ID(), api.WriteOptions{}))(t)
	awaitBlocker("status 307")

	c.apply(structs.Entitlement{Name: "mine", Allow: hostCommands})
	awaitBlocker("not among the control_urls")
	before := calls.Load()
	must(client.RestartJob(ctx, db.ID(), structs.RestartJobRequest{}, api.WriteOptions{}))(t)
	awaitBlocker("not among the control_urls")
	if calls.Load() != before || redirected.Load() > 0 {
		t.Errorf("%d calls came while it was not listed, and %d followed a redirect", calls.Load()-before, redirected.Load())
	}

	c.submit(db)
	awaitBlocker("status 307")
}

func TestTheTokenOfARunThatHasEndedGetsFewTriesAndSpendsNothingOfTheNext(t *testing.T) {
	c := newTenant(t, 1, structs.RoleViewer)
	c.report(peer.Report{Run: c.run(1).Run, Sequence: 1, State: structs.TaskRunning})
	send := c.sender(0)

	eventually(t, "it is no longer looked up", func() bool {
		for range 100 {
			if status, answer := send(http.MethodGet, "/v1/identity", peer.RunToken(c.assignment.APIKey, c.run(0)), ""); status != 401 {
				return strings.Contains(answer, "too many unknown tokens")
			}
		}
		return false
	})
	if status, answer := send(http.MethodGet, "/v1/identity", peer.RunToken(c.assignment.APIKey, c.run(1)), ""); status != 200 {
		t.Errorf("the next run gets %d %s", status, answer)
	}
}

func TestACycleOfTemplatesNamesNoJobBeyondTheScope(t *testing.T) {
	c, ctx := newTenant(t, 1, structs.RoleDeployer), t.Context()
	reading := func(entitlement, name, service string) []structs.Job {
		job := jobIn(entitlement, name, 0)
		job.Templates = []structs.Template{{Path: "peers", Text: `{{ service "` + service + `" }}`, OnChange: structs.OnChangeRoll}}
		return []structs.Job{job}
	}
	c.apply(structs.Entitlement{Name: "rival"})
	c.submit(reading("rival", "front", "rival/hidden")...)
	c.submit(reading("rival", "hidden", "mine/web")...)

	client, web := c.clientOf(c.run(0)), reading("mine", "web", "rival/front")
	const scoped, whole = "mine/web -> (another entitlement) -> mine/web;", "mine/web -> rival/front -> rival/hidden -> mine/web;"
	wantRefusal(t, "a plan", failure(client.PlanJobs(ctx, jobsOf(web...), api.WriteOptions{})), structs.CodeInvalid, scoped)
	wantRefusal(t, "a submission", failure(client.SubmitJobs(ctx, jobsOf(web...), api.WriteOptions{})), structs.CodeInvalid, scoped)
	wantRefusal(t, "an admin's", failure(c.client(0).PlanJobs(ctx, jobsOf(web...), api.WriteOptions{})), structs.CodeInvalid, whole)
}

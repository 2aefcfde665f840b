package server_test

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func TestALinkSignsInOnceOnAnyServerAndEndsWithItsToken(t *testing.T) {
	c, ctx := &tenant{cluster: newCluster(t, 3)}, t.Context()
	secret := c.newToken(structs.CreateTokenRequest{Name: "ops", Role: structs.RoleOperator})
	link := must(c.clientWith(0, secret).CreatePageLink(ctx, api.WriteOptions{}))(t)

	_, err := c.clientWith(1, "").UsePageLink(ctx, structs.UsePageLinkRequest{Code: link.Code + "x"}, api.WriteOptions{})
	wantRefusal(t, "a wrong code", err, structs.CodeUnauthenticated, "twine ui")
	token := must(c.clientWith(1, "").UsePageLink(ctx, structs.UsePageLinkRequest{Code: link.Code}, api.WriteOptions{}))(t)
	_, err = c.clientWith(2, "").UsePageLink(ctx, structs.UsePageLinkRequest{Code: link.Code}, api.WriteOptions{})
	wantRefusal(t, "a second use", err, structs.CodeUnauthenticated, "has been used")

	page := c.clientWith(2, token.Secret)
	if got := must(page.Identity(ctx))(t); got.Token != "ops" || got.Role != structs.RoleOperator || !got.ExpiresAt.Equal(token.ExpiresAt) {
		t.Errorf("the page is %+v, and its token ends at %v", got, token.ExpiresAt)
	}
	_, err = page.CreatePageLink(ctx, api.WriteOptions{})
	wantRefusal(t, "a page's link", err, structs.CodeForbidden, "makes no link")

	wantEnd := c.holdOpen(token.Secret)
	must(c.client(0).RevokeTokens(ctx, structs.RevokeTokensRequest{Name: "ops"}, api.WriteOptions{}))(t)
	wantEnd("revoked")
}

func TestTheFleetIsSummedAtTheNarrowestLevelThatFits(t *testing.T) {
	c := newTeams(t, 1, 60)
	c.apply(request(ofMachines("team", 10)))
	awaitRollout(t, c.client, c.run("team", "web", 7))
	job := structs.JobID{Entitlement: "team", Name: "web"}

	for _, test := range []struct {
		query           structs.FleetQuery
		level           structs.Level
		cells, machines int
	}{
		{structs.FleetQuery{}, "machine", 60, 60},
		{structs.FleetQuery{Cells: 59, Job: &job}, "rack", 6, 60},
		{structs.FleetQuery{Cells: 5, Job: &job}, "datacenter", 2, 60},
		{structs.FleetQuery{Cells: 1}, "region", 1, 60},
		{structs.FleetQuery{Path: "region1/dc2/msb3"}, "machine", 10, 10},
		{structs.FleetQuery{Path: "region1/dc"}, "machine", 0, 0},
	} {
		fleet, _, err := c.client.FleetMap(t.Context(), test.query, api.ReadOptions{})
		must(fleet, err)(t)

		var sum structs.FleetCell
		for _, cell := range fleet.Cells {
			sum.Machines, sum.JobTasks = sum.Machines+cell.Machines, sum.JobTasks+cell.JobTasks
			sum.PowerReserved += cell.PowerReserved
		}
		if fleet.Level != test.level || len(fleet.Cells) != test.cells ||
			sum.Machines != test.machines || sum.PowerReserved != fleet.Total.PowerReserved {
			t.Errorf("%+v: %d cells of level %s add up to %+v, of %+v", test.query, len(fleet.Cells), fleet.Level, sum, fleet.Total)
		}
		if test.query.Job != nil && (sum.JobTasks != 7 || fleet.Total.Tasks != 7 || fleet.Total.Reserved.CPU == 0) {
			t.Errorf("%+v: the cells have %d of the job's tasks, of %+v", test.query, sum.JobTasks, fleet.Total)
		}
	}

	held := c.status("team").Held.Machines
	fleet, _, err := c.client.FleetMap(t.Context(), structs.FleetQuery{}, api.ReadOptions{})
	if !maps.Equal(must(fleet, err)(t).Total.Entitlements, map[string]int{"team": held}) {
		t.Errorf("the team holds %d machines, and the map has %v", held, fleet.Total.Entitlements)
	}
	if samples := must(c.client.EntitlementHistory(t.Context(), "team"))(t).Samples; samples[len(samples)-1].Held != held {
		t.Errorf("the team holds %d machines, and its history is %+v", held, samples)
	}
}

func TestListsAreSearchedAndFiltered(t *testing.T) {
	c, ctx := newTeams(t, 1, 12), t.Context()
	c.apply(request(ofMachines("team", 2), ofMachines("other", 2)))
	c.run("team", "web", 0)
	c.run("other", "web", 0)
	must(c.client.CordonMachines(ctx, structs.CordonMachinesRequest{MachineSelector: structs.MachineSelector{Names: []string{"sim-000010"}}},
		api.WriteOptions{}))(t)

	for want, test := range map[string]struct {
		filter structs.MachineQuery
		search string
	}{
		"sim-000010 sim-000011": {search: "SIM-00001"},
		"sim-000010":            {filter: structs.MachineQuery{State: structs.MachineCordoned}},
		"sim-000000 sim-000006": {filter: structs.MachineQuery{Path: "region1/dc1/msb1"}},
	} {
		machines, _, err := c.client.Machines(ctx, test.filter, api.ReadOptions{Search: test.search})
		var names []string
		for _, machine := range must(machines, err)(t) {
			names = append(names, machine.Name)
		}
		if strings.Join(names, " ") != want {
			t.Errorf("%+v finds %v, want %s", test, names, want)
		}
	}
	_, _, err := c.client.Machines(ctx, structs.MachineQuery{State: "asleep"}, api.ReadOptions{})
	wantRefusal(t, "an unknown state", err, structs.CodeInvalid, "cordoned")

	if jobs, _, err := c.client.Jobs(ctx, "", api.ReadOptions{Search: "am/w"}); len(jobs) != 1 || jobs[0].Entitlement != "team" {
		t.Errorf("found the jobs %+v: %v", jobs, err)
	}
	if found, _, err := c.client.Entitlements(ctx, api.ReadOptions{Search: "the"}); len(found) != 1 || found[0].Name != "other" {
		t.Errorf("found the entitlements %+v: %v", found, err)
	}
}

func TestTheStopsThatWaitComeInPagesAndKeepToAScope(t *testing.T) {
	c, ctx := newTeams(t, 1, 6), t.Context()
	c.apply(request(ofMachines("team", 2)))

	var want []string
	for _, name := range []string{"a", "a-b"} {
		job := service(name, 3)
		job.TaskControl = &structs.TaskControl{Job: "absent", Port: "http"}
		awaitRollout(t, c.client, must(c.client.SubmitJobs(ctx, jobsOf(job), api.WriteOptions{}))(t).Jobs[0])
		must(c.client.RestartJob(ctx, jobID(name), structs.RestartJobRequest{}, api.WriteOptions{}))(t)
		want = append(want, name+"0 restart job absent", name+"1 restart job absent", name+"2 restart job absent")
	}

	eventually(t, "all the stops wait", func() bool {
		var got []string
		for page := (api.ReadOptions{Limit: 2}); ; {
			operations, meta, err := c.client.Operations(ctx, "", page)
			for _, one := range must(operations, err)(t) {
				got = append(got, one.Job+strconv.Itoa(one.Index)+" "+string(one.Cause)+" "+one.Controller)
			}
			if page.Page = meta.NextPage; page.Page == "" {
				return slices.Equal(got, want)
			}
		}
	})

	outsider := c.clientWith(0, c.newToken(structs.CreateTokenRequest{Name: "out", Role: structs.RoleViewer, Scope: structs.Scope{"team"}}))
	if operations, _, err := outsider.Operations(ctx, "", api.ReadOptions{}); len(operations) > 0 || err != nil {
		t.Errorf("another entitlement's token sees %+v: %v", operations, err)
	}
	_, _, err := outsider.FleetMap(ctx, structs.FleetQuery{Job: new(jobID("a"))}, api.ReadOptions{})
	wantRefusal(t, "the map of another's job", err, structs.CodeForbidden, "reaches only")
}

func TestAServerReadsAJobFileAndNoFileOfItsOwn(t *testing.T) {
	client := newCluster(t, 1).client(0)
	parse := func(source string, vars ...string) (structs.ParseJobsResponse, error) {
		return client.ParseJobs(t.Context(), structs.ParseJobsRequest{Source: source, Vars: vars, Entitlement: "team"}, api.WriteOptions{})
	}

	parsed := must(parse("\ufeffvariable \"n\" {}\r\njob \"web\" {\r\ncommand = [\"x\"]\r\ncount = var.n\r\n}\r\n", "n=3"))(t)
	if len(parsed.Jobs) != 1 || *parsed.Jobs[0].Count != 3 || parsed.Jobs[0].Entitlement != "team" {
		t.Errorf("got %+v", parsed)
	}

	private := filepath.Join(t.TempDir(), "private")
	must(0, os.WriteFile(private, []byte("text"), 0o600))(t)
	_, err := parse(`job "web" { command = [file("` + private + `")] }`)
	wantRefusal(t, "a file", err, structs.CodeInvalid, "opens no file")
	_, err = parse(strings.Repeat(" ", int(structs.MaxSourceBytes)+1))
	wantRefusal(t, "a long source", err, structs.CodeTooLarge, "256KiB")
}

func TestThePagesAreServedWithNoTokenAndHideNoRoute(t *testing.T) {
	send := newCluster(t, 1).sender(0)
	for target, want := range map[string]struct {
		status int
		text   string
	}{
		"/":                      {http.StatusOK, "<title>Twine"},
		"/ui/jobs/default/web":   {http.StatusOK, "<title>Twine"},
		"/ui/assets/js/app.js":   {http.StatusOK, "import"},
		"/ui/assets/js":          {http.StatusNotFound, ""},
		"/ui/assets/../../ui.go": {http.StatusNotFound, ""},
		"/ui/sign-in":            {http.StatusNotFound, `"code":"not_found"`},
		"/v1/fleet":              {http.StatusUnauthorized, `"code":"unauthenticated"`},
	} {
		if status, answer := send(http.MethodGet, target, "", ""); status != want.status || !strings.Contains(answer, want.text) {
			t.Errorf("%s answers %d %.200s", target, status, answer)
		}
	}
}

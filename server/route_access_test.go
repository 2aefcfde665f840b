package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/signin/signintest"
	"github.com/twine/twine/structs"
)

// The lists here are the policy, written apart from the route table. A route that none of them names
// is for admins alone, so a new one that lets anybody else in fails until that is decided here too.

// opens has the routes that each caller may use beyond those of the one before.
var opens = []struct{ caller, routes string }{
	{"nobody", "getHealth getOpenAPI getSignInProvider signIn usePageLink"},
	{"metrics", "getIdentity getCluster getControlKeys getAuthorities getMetrics getPrometheusTargets"},
	{"viewer", `listJobs getJobStatus explainJob getJobHistory streamJobLogs getJobUsage listServices getService getTraefikConfig
		listQueues getQueueStatus listItems getItem getItemOutput getBatch
		listSchedulers listSecrets listVolumes listEntitlements getEntitlementStatus listMachineTypes listMachines getMachineStatus streamEvents
		listServers listShards getMigration listProfiles getProfileStatus listPowerDomains getMachinePower getRebalancePlan listMaintenance
		getJobUsageHistory getLoadHistory
		getCheckup getUpgradeStatus getFleetMap listOperations getEntitlementHistory createPageLink`},
	{"deployer", `submitJobs planJobs scaleJob restartJob suspendJob resumeJob launchJob revertJob promoteJob moveJob stopJob deleteJob
		submitItems cancelItems
		registerScheduler renewScheduler resignScheduler streamSchedulerState commitPlacements
		postMetric putSecret deleteSecret parseJobs`},
	{"operator", "forceJob execInTask forwardToTask deleteVolumes"},
}

// opensToOutsiders has the routes that answer a token of another entitlement. They must show it nothing of this one.
const opensToOutsiders = `getHealth getOpenAPI getSignInProvider signIn getIdentity getCluster getControlKeys getAuthorities listServers
	listQueues
	listSchedulers listMachineTypes listJobs listServices listSecrets listVolumes listEntitlements listMachines getMachineStatus streamEvents
	getPrometheusTargets getTraefikConfig usePageLink createPageLink getFleetMap listOperations parseJobs`

// opensToInsiders has those that a token of the entitlement itself gets as well, if its role does.
const opensToInsiders = `getEntitlementStatus getJobStatus explainJob getJobHistory streamJobLogs getJobUsage getService submitJobs planJobs
	registerScheduler renewScheduler resignScheduler streamSchedulerState commitPlacements
	scaleJob restartJob suspendJob resumeJob launchJob revertJob promoteJob stopJob deleteJob putSecret deleteSecret
	getQueueStatus listItems getItem getItemOutput getBatch submitItems cancelItems
	getJobUsageHistory getLoadHistory postMetric
	forceJob execInTask forwardToTask deleteVolumes getEntitlementHistory`

type apiRoute struct{ name, method, path string }

// routesOf reads the table from the OpenAPI document, which is made from it. Reads come first, while there is most to leak.
func routesOf(c *cluster) (routes []apiRoute) {
	var document struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	if err := json.Unmarshal([]byte(c.text(0, "/v1/openapi.json", "")), &document); err != nil {
		c.t.Fatal(err)
	}

	for _, method := range []string{"get", "head", "put", "patch", "post", "delete"} {
		for _, path := range slices.Sorted(maps.Keys(document.Paths)) {
			if operation, found := document.Paths[path][method]; found {
				routes = append(routes, apiRoute{operation.OperationID, strings.ToUpper(method), path})
			}
		}
	}
	return routes
}

// aimed returns the target and body of a request about entitlement "rival", its job "web" or its machine.
func (r apiRoute) aimed() (target, body string) {
	name := "rival"
	if strings.Contains(r.path, "{entitlement}") {
		name = "web"
	} else if strings.Contains(r.path, "/machines/") {
		name = "host"
	}

	target = strings.NewReplacer("{entitlement}", "rival", "{name}", name, "{id}", "mw-1", "{", "", "}", "").Replace(r.path)
	const job = `{"jobs": [{"name": "new", "entitlement": "rival", "command": ["x"], "count": 0}]}`
	return target, map[string]string{"submitJobs": job, "planJobs": job, "moveJob": `{"to": "mine"}`}[r.name]
}

func (c *cluster) newToken(request structs.CreateTokenRequest) string {
	c.t.Helper()
	return must(c.client(0).CreateToken(c.t.Context(), request, api.WriteOptions{}))(c.t).Secret
}

// sender returns a function that makes bare requests of a server.
func (c *cluster) sender(server int) func(method, target, token, body string) (status int, answer string) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.admin().CA))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}, Timeout: patience}
	c.t.Cleanup(client.CloseIdleConnections)

	return func(method, target, token, body string) (status int, answer string) {
		c.t.Helper()
		request := must(http.NewRequestWithContext(c.t.Context(), method, api.Address(c.host(server))+target, strings.NewReader(body)))(c.t)
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := client.Do(request)
		if err != nil {
			c.t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode, string(must(io.ReadAll(response.Body))(c.t))
	}
}

// furnishRival gives an entitlement one of all that lists show, and returns its machine.
func furnishRival(c *tenant) *machine {
	c.apply(structs.Entitlement{Name: "mine", Allow: hostCommands}, structs.Entitlement{Name: "rival", Allow: hostCommands})
	must(c.client(0).PutSecret(c.t.Context(), "rival", "web", []byte("value"), api.WriteOptions{}))(c.t)

	web := jobIn("rival", "web", 1)
	web.Ports, web.Volumes = []structs.Port{{Name: "http", Tags: []string{"traefik.enable=true"}}}, []structs.Volume{{Name: "data"}}
	host := c.joinMachine("host")
	host.hello.Facts.VolumeSpace = structs.TiB
	host.connect(c.host(0))
	c.submit(web)
	host.report(host.awaitTasks(1).Assignments[0])
	return host
}

type caller struct {
	name, token string
	// may lists the routes that it is to get into. Nil is all.
	may     []string
	refusal int
	// outsider must be told nothing of the rival.
	outsider bool
}

func callersOf(c *tenant) (callers []caller) {
	var may []string
	for _, level := range opens {
		may = append(slices.Clip(may), strings.Fields(level.routes)...)
		if level.caller == "nobody" {
			revoked := c.newToken(structs.CreateTokenRequest{Name: "revoked", Role: structs.RoleAdmin})
			must(c.client(0).RevokeTokens(c.t.Context(), structs.RevokeTokensRequest{Name: "revoked"}, api.WriteOptions{}))(c.t)
			callers = append(callers, caller{"no token", "", may, 401, true}, caller{"a revoked admin", revoked, may, 401, true},
				caller{"a join token", strings.TrimSpace(must(c.token("agent.token")())(c.t)), may, 401, true})
			continue
		}

		role := structs.Role(level.caller)
		callers = append(callers, caller{level.caller, c.newToken(structs.CreateTokenRequest{Name: level.caller, Role: role}), may, 403, false})
		for scope, open := range map[string]string{"mine": opensToOutsiders, "rival": opensToOutsiders + " " + opensToInsiders} {
			if name := level.caller + "-of-" + scope; role != structs.RoleMetrics {
				token := c.newToken(structs.CreateTokenRequest{Name: name, Role: role, Scope: structs.Scope{scope, "default"}})
				both := slices.DeleteFunc(strings.Fields(open), func(route string) bool { return !slices.Contains(may, route) })
				callers = append(callers, caller{name, token, both, 403, scope == "mine"})
			}
		}
	}
	return append(callers, caller{name: "admin", token: c.admin().Token})
}

// alike returns the caller with the name, under another name and token.
func alike(callers []caller, model, name, token string) caller {
	like := callers[slices.IndexFunc(callers, func(c caller) bool { return c.name == model })]
	like.name, like.token = name, token
	return like
}

// signedIn has a user sign in for each stored token that one could get instead. The two must fare alike.
func signedIn(c *tenant, callers []caller) (users []caller) {
	provider := signintest.Start(c.t)
	config := structs.OIDC{OIDCProvider: provider.Config()}
	for _, role := range structs.Roles() {
		config.Rules = append(config.Rules, structs.OIDCRule{Group: string(role), Role: role})
		for _, scope := range []string{"mine", "rival"} {
			if role != structs.RoleMetrics && role != structs.RoleAdmin {
				config.Rules = append(config.Rules, structs.OIDCRule{Group: string(role) + "-of-" + scope, Role: role, Scope: structs.Scope{scope}})
			}
		}
	}
	must(c.client(0).PutOIDC(c.t.Context(), config, api.WriteOptions{}))(c.t)

	for _, rule := range config.Rules {
		request := structs.SignInRequest{IDToken: provider.IDToken(signintest.Claims{"email": rule.Group, "groups": rule.Group})}
		token := must(c.clientWith(0, "").SignIn(c.t.Context(), request, api.WriteOptions{}))(c.t)
		users = append(users, alike(callers, rule.Group, "a sign-in as "+rule.Group, token.Secret))
	}
	return users
}

// tasksOf runs a task with each role in each entitlement. It must fare as a stored token of that entitlement does.
func tasksOf(c *tenant, host *machine, callers []caller) (tasks []caller) {
	own := c.joinMachine("own")
	own.connect(c.host(0))

	for _, site := range []struct {
		entitlement string
		machine     *machine
		tasks       int
	}{{"mine", own, 3}, {"rival", host, 4}} {
		var jobs []structs.Job
		for _, role := range []structs.Role{structs.RoleViewer, structs.RoleDeployer, structs.RoleOperator} {
			job := jobIn(site.entitlement, string(role), 1)
			job.APIIdentity = &structs.APIIdentity{Role: role}
			jobs = append(jobs, job)
		}
		c.submit(jobs...)

		for _, given := range site.machine.awaitTasks(site.tasks).Assignments {
			if run := (peer.TaskRun{Task: given.Task, Run: structs.RunID{Placement: given.Placement}}); len(given.APIKey) > 0 {
				model := given.Task.Job + "-of-" + site.entitlement
				tasks = append(tasks, alike(callers, model, "task "+given.Task.String(), peer.RunToken(given.APIKey, run)))
			}
		}
	}
	return tasks
}

func TestEveryRouteWithEveryRoleWithATokenOfAnotherEntitlementAndWithNone(t *testing.T) {
	c := &tenant{cluster: newCluster(t, 1)}
	host := furnishRival(c)
	routes, callers, send := routesOf(c.cluster), callersOf(c), c.sender(0)
	callers = slices.Concat(signedIn(c, callers), tasksOf(c, host, callers), callers)

	for _, level := range opens {
		for _, name := range strings.Fields(level.routes + " " + opensToOutsiders + " " + opensToInsiders) {
			if !slices.ContainsFunc(routes, func(r apiRoute) bool { return r.name == name }) {
				t.Fatalf("the policy names %s, which is no route", name)
			}
		}
	}

	var telling []string
	for _, route := range routes {
		for _, caller := range callers {
			target, body := route.aimed()
			allowed := caller.may == nil || slices.Contains(caller.may, route.name)

			// What only an admin may do could end the cluster, and the others would wait for an agent or need a link.
			// An unknown parameter stops them once they have been let in.
			held := caller.may == nil && (route.method != http.MethodGet || !slices.Contains(strings.Fields(opensToOutsiders), route.name))
			if held = held || allowed && slices.Contains(strings.Fields("streamJobLogs getJobUsage createPageLink usePageLink"), route.name); held {
				target += "?unknown=1"
			}

			// The routes that sign in share one small rate for each address.
			var status int
			var answer string
			eventually(t, "the address may ask again", func() bool {
				status, answer = send(route.method, target, caller.token, body)
				return !strings.Contains(answer, "this address has passed its rate")
			})

			switch {
			case allowed && (status == 401 || status == 403 || status >= 429), !allowed && status != caller.refusal:
				t.Errorf("%s, called by %s, which is allowed: %v, answers %d %.200s", route.name, caller.name, allowed, status, answer)
			case allowed && caller.outsider && strings.Contains(answer, "rival"):
				t.Errorf("%s tells %s of another entitlement: %.300s", route.name, caller.name, answer)
			case caller.may == nil && strings.Contains(answer, "rival"):
				telling = append(telling, route.name)
			}
		}
	}

	// Silence to an outsider proves something only where there was something to tell.
	for _, name := range strings.Fields(`listJobs listServices listSecrets listVolumes listEntitlements listMachines getMachineStatus
		streamEvents getPrometheusTargets getTraefikConfig getFleetMap`) {
		if !slices.Contains(telling, name) {
			t.Errorf("%s does not show the entitlement even to an admin", name)
		}
	}
	t.Logf("%d routes, %d callers", len(routes), len(callers))
}

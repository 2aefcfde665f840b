package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
)

func TestTraefikRoutesByItsOwnTags(t *testing.T) {
	t.Parallel()
	harness.NeedProgram(t, "traefik", "traefik, from conda-forge")
	harness.NeedProgram(t, "busybox", "busybox-static")
	c := harness.Start(t, 1, 1)

	const serve = `echo task $TWINE_TASK_INDEX > index.html; exec busybox httpd -f -p $TWINE_IP:$TWINE_PORT_HTTP`
	backend := func(name string, count int, tags ...string) string {
		list := strings.ReplaceAll(fmt.Sprintf("%q", tags), `" "`, `", "`)
		return job(c, name, serve, tasks(count), quickly, `port "http" { tags = `+list+` }`, `check { port = "http" }`)
	}
	tags := []string{
		"traefik.enable=true",
		"traefik.http.routers.Shop.rule=Host(`shop.test`) && PathPrefix(`/a`)",
		"traefik.http.routers.Shop.entryPoints=web",
		"traefik.http.routers.Shop.middlewares=strip, mark,zip",
		"traefik.http.routers.Shop.priority=7",
		"traefik.http.routers.secure.tls=true",
		"traefik.http.routers.named.tls.domains[0].main=shop.test",
		"traefik.http.middlewares.strip.stripprefix.prefixes=/a,/b",
		"traefik.http.middlewares.mark.headers.customResponseHeaders.X-From=Twine",
		"traefik.http.middlewares.zip.compress=true",
		"traefik.http.services.shop.loadbalancer.server.port=80",
		"traefik.http.services.shop.loadbalancer.passHostHeader=false",
		"traefik.tcp.routers.raw.rule=HostSNI(`raw.test`)",
		"traefik.tcp.routers.raw.tls.passthrough=true",
	}
	c.RunJobs(backend("shop", 2, tags...) + backend("plain", 1, "traefik.enable=true") + backend("hidden", 1, "metrics") +
		backend("empty", 0, "traefik.enable=true")).Exits(0)

	// The task's user may not reach where the program is installed.
	program := c.Shared + "/traefik"
	c.Agents[0].Run("sh", "-c", `cp "$(command -v traefik)" "$0"`, program).Exits(0)
	c.RunJobs(fmt.Sprintf(`job "edge" {
		command = [%q, "--configFile=traefik.yml"]
		api_identity {}
		port "http" {}
		%s
		template "traefik.yml" {
			text = <<-END
				global: {checkNewVersion: false, sendAnonymousUsage: false}
				entryPoints: {web: {address: "{{env "TWINE_IP"}}:{{port "http"}}"}}
				providers:
				  http:
				    endpoint: {{index (api).Addresses 0}}/v1/discovery/traefik
				    pollInterval: 1s
				    headers: {Authorization: "Bearer {{(api).Token}}"}
				    tls: {ca: {{toJSON (api).CA}}}
			END
		}
	}`, program, quickly)).Exits(0)

	edge := c.Job("edge").Tasks[0]
	awaitPage := func(host, path, want string) {
		c.Await(host+" gives "+want, func() error {
			request, _ := http.NewRequest(http.MethodGet, fmt.Sprintf("http://%s:%d%s", edge.Address, edge.Ports["http"], path), nil)
			request.Host = host
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return err
			}
			defer func() { _ = response.Body.Close() }()

			body, _ := io.ReadAll(response.Body)
			got := fmt.Sprint(response.StatusCode, " ", response.Header.Get("X-From"), " ", string(body))
			return harness.Expect(strings.HasPrefix(got, want), "it gives %s, and Traefik says %s", got, c.Twine("job", "logs", "edge").Stdout())
		})
	}
	awaitPage("shop.test", "/a/", "200 Twine task 0")
	awaitPage("shop.test", "/a/", "200 Twine task 1")
	awaitPage("plain.default.twine", "/", "200  task 0")
	awaitPage("hidden.default.twine", "/", "404")
	awaitPage("empty.default.twine", "/", "503")

	// Tags apply in place.
	before := c.Job("hidden").Tasks[0].Run
	c.RunJobs(backend("hidden", 1, "traefik.enable=true")).Exits(0)
	awaitPage("hidden.default.twine", "/", "200")
	equal(t, "the run", c.Job("hidden").Tasks[0].Run, before)
}

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/twine/twine/agent/image/imagetest"
	"github.com/twine/twine/command/e2e/harness"
)

// startForImport returns a cluster whose containers have the bridge and DNS, and an image with nginx and busybox.
func startForImport(t *testing.T) (c *harness.Cluster, image string) {
	needContainers(t)
	harness.NeedProgram(t, "iptables", "iptables")
	harness.NeedProgram(t, "/usr/lib/cni/bridge", "containernetworking-plugins")
	harness.NeedProgram(t, "nginx", "nginx-light")
	harness.NeedProgram(t, "curl", "curl")

	c = harness.NewSeparated(t)
	c.AddServer()
	c.AddAgent("-bridge-subnet", bridgeSubnet, "-dns-upstream", c.Servers[0].Address+":53", "-cpu", "8", "-memory", "8GiB")
	c.AwaitWhole()

	directories := imagetest.Layer(t, []imagetest.Entry{imagetest.Dir("var/lib/nginx", 0o755), imagetest.Dir("var/log/nginx", 0o755)})
	config := v1.Config{Cmd: []string{"nginx", "-c", "/etc/nginx.conf"}, StopSignal: "SIGQUIT"}
	built := imagetest.Image(t, config, imagetest.Busybox(t), imagetest.Layer(t, imagetest.Program(t, "nginx")), directories)

	path := filepath.Join(c.Dir, "image.tar")
	must(t, tarball.WriteToFile(path, name.MustParseReference("app:1"), built))
	return c, "docker-archive:" + path
}

// awaitPage asks the agent's port 8080 from another machine.
func awaitPage(c *harness.Cluster, want string) {
	c.Await("the page says "+want, func() error {
		curl := c.Servers[0].Run("curl", "-sS", "--noproxy", "*", "-m", "10", "http://"+c.Agents[0].Address+":8080/")
		curl.Wait()
		return harness.Expect(strings.TrimSpace(curl.Stdout()) == want, "it says %q", curl.Output())
	})
}

const nginxHead = "daemon off; pid /tmp/pid; user nobody nogroup; error_log /dev/stderr; events {}"

const nomadShop = `
variable "image" { type = string }
variable "greeting" { default = "hello" }

job "shop" {
  datacenters = ["dc1"]
  update { min_healthy_time = "0s" }

  group "api" {
    count          = 2
    shutdown_delay = "0s"
    network {
      port "http" {}
    }
    service {
      name = "catalog"
      port = "http"
      check {
        type     = "http"
        path     = "/"
        interval = "200ms"
        timeout  = "20s"
      }
    }

    task "page" {
      driver = "raw_exec"
      lifecycle { hook = "prestart" }
      config { command = "local/page.sh" }
      template {
        destination = "local/page.sh"
        data        = <<-EOT
          #!/bin/sh
          echo "$WORDS from $NOMAD_JOB_NAME" > $NOMAD_ALLOC_DIR/index.html
        EOT
      }
      template {
        destination = "secrets/env"
        env         = true
        data        = "WORDS=\"${var.greeting} {{with secret \"kv/data/shop\"}}{{.Data.data.owner}}{{end}}\""
      }
    }
    task "server" {
      driver = "raw_exec"
      config {
        command = "busybox"
        args    = ["httpd", "-f", "-p", "${NOMAD_ADDR_http}", "-h", "${NOMAD_ALLOC_DIR}"]
      }
    }
  }

  group "proxy" {
    network {
      port "http" {
        static = 8080
        to     = 80
      }
    }
    task "nginx" {
      driver = "docker"
      config {
        image   = var.image
        ports   = ["http"]
        volumes = ["local/nginx.conf:/etc/nginx.conf"]
      }
      template {
        destination   = "local/nginx.conf"
        change_mode   = "signal"
        change_signal = "SIGHUP"
        data          = <<-EOT
          ` + nginxHead + `
          http {
            upstream catalog {
              {{ range service "catalog" }}server {{ .Address }}:{{ .Port }};
              {{ else }}server 127.0.0.1:1;{{ end }}
            }
            server { listen {{ env "NOMAD_PORT_http" }}; location / { proxy_pass http://catalog; } }
          }
        EOT
      }
    }
  }
}
`

func TestAnImportedNomadJobServesRequests(t *testing.T) {
	t.Parallel()
	c, image := startForImport(t)

	imported := c.Twine("job", "import", c.WriteFile("shop.nomad.hcl", nomadShop)).Says("twine secret put shop-owner")
	putSecret(c, "shop-owner", "Ada").Exits(0)
	c.RunJobs(imported.Stdout(), "-var", "image="+image).Exits(0)
	awaitPage(c, "hello Ada from shop")

	// The new tasks have new ports, which reach the proxy by its template.
	c.RunJobs(imported.Stdout(), "-var", "image="+image, "-var", "greeting=goodbye").Exits(0)
	awaitPage(c, "goodbye Ada from shop")
	equal(t, "the proxy's version", c.Job("shop-proxy").Tasks[0].Version, 1)
}

const composeShop = `
services:
  proxy:
    image: ${IMAGE}
    ports: ["8080:80"]
    volumes: ["./nginx.conf:/etc/nginx.conf:ro"]
    depends_on:
      api: {condition: service_healthy}
  api:
    image: ${IMAGE}
    command: >
      sh -c 'echo $$GREETING $$(cat /run/secrets/owner) $$(cat /shared/stock) > /data/index.html;
      exec httpd -f -p 9000 -h /data'
    environment:
      GREETING: ${GREETING:-hello}
    secrets: [owner]
    volumes: ["data:/data", "%[1]s:/shared:ro"]
    healthcheck:
      test: wget -qO /dev/null http://127.0.0.1:9000/
      interval: 200ms
    depends_on:
      seed: {condition: service_completed_successfully}
  seed:
    image: ${IMAGE}
    command: [sh, -c, echo with 3 items > /shared/stock]
    volumes: ["%[1]s:/shared"]
volumes:
  data:
secrets:
  owner: {file: owner.txt}
`

func TestAnImportedComposeFileServesRequests(t *testing.T) {
	t.Parallel()
	c, image := startForImport(t)
	c.WriteFile("shop/.env", "IMAGE="+image+"\n")
	c.WriteFile("shop/nginx.conf", nginxHead+"\nhttp { server { listen 80; location / { proxy_pass http://api:9000; } } }\n")

	imported := c.Twine("job", "import", c.WriteFile("shop/compose.yaml", fmt.Sprintf(composeShop, c.Shared))).Says("twine secret put owner")
	putSecret(c, "owner", "Ada").Exits(0)
	c.RunJobs(imported.Stdout(), "-var", "GREETING=welcome").Exits(0)
	awaitPage(c, "welcome Ada with 3 items")
}

package monitoring

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// unzip returns a bundle's files, with the profiles unpacked so that they can be searched.
func unzip(t *testing.T, c *harness.Cluster, name string) map[string]string {
	t.Helper()
	archive, err := zip.OpenReader(filepath.Join(c.Dir, name))
	must(t, err)
	defer archive.Close()

	files := map[string]string{}
	for _, file := range archive.File {
		content, err := fs.ReadFile(archive, file.Name)
		must(t, err)
		if strings.HasSuffix(file.Name, ".pprof") {
			unpacked, err := gzip.NewReader(bytes.NewReader(content))
			must(t, err)
			content, err = io.ReadAll(unpacked)
			must(t, err)
		}
		files[file.Name] = string(content)
	}
	return files
}

// Both jobs fail, so that the bundle has them in detail. The one URL leads to a closed port on loopback.
const leakyJobs = `
job "leaky" {
  command    = ["/bin/sh", "-c", "echo $PLAIN $HIDDEN >&2; exit 3", "canary-argument"]
  env        = { PLAIN = "canary-env", name = "canary-env-of-a-plain-name" }
  secret_env = { HIDDEN = "password" }
  prefer     = { "labels.note == 'canary-expression'" = 1 }
  template "settings" { text = "canary-template" }
  port "http" {}
  check {
    port = "http"
    path = "/?key=canary-check"
  }
  update { deadline = "3s" }
}

job "download" {
  command = ["./canary-program"]
  artifact "program" {
    url      = "http://%s:9/canary-path?token=canary-query"
    checksum = "sha256:0f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a69788796a5b4c3d2e1f0"
  }
  update { deadline = "3s" }
}`

func TestTheDebugBundleHoldsNoSecret(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddServer()
	c.AddServer()
	agent := c.AddAgent("-label", "note=canary-label")
	c.AwaitWhole()

	c.Piped(strings.NewReader("canary-secret"), "secret", "put", "password").Exits(0)
	c.RunJobs(`job "steady" { command = ["/bin/sleep", "1000"] }`).Exits(0)
	c.Twine("job", "exec", "steady", "--", "/bin/echo", "canary-exec")
	c.RunJobs(fmt.Sprintf(leakyJobs, harness.RandomAddress()), "-detach").Exits(0)
	for _, name := range []string{"leaky", "download"} {
		c.AwaitJob(name, "its rollout halts", func(status structs.JobStatus) bool { return status.Rollout.State == structs.RolloutHalted })
	}
	c.Twine("machine", "cordon", agent.Name, "-reason", "canary-reason")

	// What the bundle is made from does hold them.
	c.Twine("job", "status", "leaky", "-json").Says("canary-env", "canary-argument", "canary-template", "canary-check")
	c.Twine("job", "status", "download", "-json").Says("canary-query")
	c.Twine("events", "-json").Says("canary-reason")
	c.Await("both jobs are findings", func() error {
		check := c.Command("operator", "check")
		check.Wait()
		found := check.Stdout()
		return harness.Expect(strings.Contains(found, "default/leaky") && strings.Contains(found, "default/download"), "%s", check)
	})

	if debug := c.Twine("operator", "debug", "-out", "bundle.zip", "-cpu-profile", "1s"); debug.Stderr() != "" {
		t.Errorf("it is not whole: %s", debug)
	}
	c.Command("operator", "debug", "-out", "bundle.zip").Exits(1).Says("exists")
	files := unzip(t, c, "bundle.zip")

	for name, want := range map[string]string{
		"check.json": "rollout-halted", "events.json": "task.failed", "machines.json": agent.Name, "jobs.json": "steady",
		"jobs/default/leaky.json": `"PLAIN": "[omitted]"`, "jobs/default/download.json": `"url": "[omitted]"`,
		"servers/" + c.Servers[1].Name + "/metrics.txt":     `server="` + c.Servers[1].Name + `"`,
		"servers/" + c.Servers[1].Name + "/goroutine.pprof": "hashicorp/raft",
		"servers/" + c.Servers[0].Name + "/heap.pprof":      "inuse_space",
		"servers/" + c.Servers[0].Name + "/cpu.pprof":       "nanoseconds",
	} {
		if !strings.Contains(files[name], want) {
			t.Errorf("%s lacks %q: %.2000s", name, want, files[name])
		}
	}

	for _, secret := range append(credentials(t, c), "canary", "PRIVATE KEY") {
		for name, content := range files {
			for _, form := range []string{secret, hex.EncodeToString([]byte(secret)), base64.RawStdEncoding.EncodeToString([]byte(secret))} {
				if strings.Contains(content, form) {
					t.Errorf("%s holds %q", name, form)
				}
			}
		}
	}
}

// credentials returns the cluster's tokens, and each long word in the founder's files of keys.
func credentials(t *testing.T, c *harness.Cluster) []string {
	config, err := api.LoadConfig(c.Config)
	must(t, err)
	secrets := []string{config.Token}

	dir := c.Servers[0].DataDir
	for _, name := range []string{"server.token", "agent.token", "server/secrets.key"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		words := regexp.MustCompile(`[\w+/-]{40,}`).FindAllString(string(text), -1)
		if len(words) == 0 {
			t.Fatalf("%s holds no key", name)
		}
		secrets = append(secrets, words...)
	}
	return secrets
}

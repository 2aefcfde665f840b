package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/render"
)

// One job, in each of Nomad's syntaxes.
const (
	inHCL2 = `job "cache" {
  group "cache" {
    count = 0
    network {
      port "db" {
        static = 16379
        to     = 6379
      }
    }
    volume "data" { source = "data" }
    constraint {
      attribute = "${attr.cpu.arch}"
      value     = "arm64"
    }
    restart {
      attempts = 0
      delay    = "15s"
    }
    service {
      port = "db"
      check {
        type     = "tcp"
        interval = "10s"
      }
    }
    task "redis" {
      driver = "docker"
      config { image = "redis:7" }
      env = { "logLevel" = "$${LEVEL:-0}" }
      resources { memory = 64 }
      volume_mount {
        volume      = "data"
        destination = "/data"
      }
      template {
        destination = "local/conf"
        data        = "port {{env \"NOMAD_PORT_db\"}}\n"
      }
    }
  }
}`

	inHCL1 = `job "cache" { group "cache" {
    count = 0
    network { port "db" { static = 16379 to = 6379 } }
    volume "data" { source = "data" }
    constraint { attribute = "${attr.cpu.arch}", value = "arm64" }
    restart { attempts = 0, delay = "15s" }
    service { port = "db" check { type = "tcp" interval = "10s" } }
    task "redis" {
      driver = "docker"
      config = { image = "redis:7" }
      env { "logLevel" = "${LEVEL:-0}" }
      resources { memory = 64 }
      volume_mount { volume = "data" destination = "/data" }
      template {
        destination = "local/conf"
        data = <<EOF
port {{env "NOMAD_PORT_db"}}
        EOF
      }
} } }`

	inAPIJSON = `{"Job": {"ID": "cache", "Name": "cache", "Region": "global", "Stop": false, "Status": "running", "Version": 4, "Meta": null,
  "TaskGroups": [{"Name": "cache", "Count": 0,
    "Networks": [{"Mode": "", "MBits": 0, "ReservedPorts": [{"Label": "db", "Value": 16379, "To": 6379, "HostNetwork": "default"}]}],
    "Volumes": {"data": {"Name": "data", "Type": "host", "Source": "data", "ReadOnly": false}},
    "Constraints": [{"LTarget": "${attr.cpu.arch}", "RTarget": "arm64", "Operand": "="}],
    "RestartPolicy": {"Attempts": 0, "Delay": 15000000000},
    "Services": [{"PortLabel": "db", "Checks": [{"Type": "tcp", "Interval": 10000000000}]}],
    "Tasks": [{"Name": "redis", "Driver": "docker", "Config": {"image": "redis:7"}, "Env": {"logLevel": "${LEVEL:-0}"},
      "Resources": {"MemoryMB": 64, "Cores": null},
      "VolumeMounts": [{"Volume": "data", "Destination": "/data"}],
      "Templates": [{"DestPath": "local/conf", "EmbeddedTmpl": "port {{env \"NOMAD_PORT_db\"}}\n",
        "LeftDelim": "{{", "Envvars": false}]}]}]}}`

	inHCLJSON = `{"job": {"cache": {"group": {"cache": {"count": 0,
  "network": {"port": {"db": {"static": 16379, "to": 6379}}},
  "volume": {"data": {"source": "data"}},
  "constraint": [{"attribute": "${attr.cpu.arch}", "value": "arm64"}],
  "restart": {"attempts": 0, "delay": "15s"},
  "service": {"port": "db", "check": {"type": "tcp", "interval": "10s"}},
  "task": {"redis": {"driver": "docker", "config": {"image": "redis:7"}, "env": {"logLevel": "${LEVEL:-0}"}, "resources": {"memory": 64},
    "volume_mount": {"volume": "data", "destination": "/data"},
    "template": {"destination": "local/conf", "data": "port {{env \"NOMAD_PORT_db\"}}\n"}}}}}}}}`
)

func TestEachSyntaxGivesTheSameJob(t *testing.T) {
	first := importText(t, inHCL2)
	want := jobsOf(t, first)
	same(t, "the ports", want[0].Ports, []structs.Port{{Name: "db", Static: 16379, To: 6379}})
	same(t, "the variables", want[0].Env, map[string]string{"logLevel": "${LEVEL:-0}"})

	for name, text := range map[string]string{"HCL1": inHCL1, "the API's JSON": inAPIJSON, "HCL's JSON": inHCLJSON} {
		result := importText(t, text)
		same(t, name, jobsOf(t, result), want)
		same(t, "the number of notes on "+name, len(result.Notes), len(first.Notes))
	}
}

func TestVariablesStayVariables(t *testing.T) {
	const nomad = `
		variable "tag" { default = "1" }
		variable "mhz" { default = 250 }
		variable "flags" { default = [] }
		locals { image = "web:${var.tag}" }
		job "web" {
		  task "web" {
		    driver = "docker"
		    config {
		      image = local.image
		      args  = var.flags
		      command = "serve"
		    }
		    resources { cpu = var.mhz }
		  }
		}`
	job := jobsOf(t, importText(t, nomad), "tag=2", "mhz=5000", `flags=["-v"]`)[0]
	same(t, "what Nomad's set", []any{job.Image, job.Resources.CPU, job.Args}, []any{"web:2", 2 * structs.Core, []string{"serve", "-v"}})
	same(t, "a new default", jobsOf(t, importText(t, nomad, "tag=1.10"))[0].Image, "web:1.10")

	const compose = "services:\n  web:\n    image: web:${TAG:-1}\n    ports: ['${PORT:-80}:80']\n    volumes: ['${DATA}/web:/data']\n"
	job = jobsOf(t, importText(t, compose), "TAG=2", "PORT=81", "DATA=/srv")[0]
	same(t, "what Compose's set", []any{job.Image, job.Ports[0].Static, job.Container.Mounts[0].Source}, []any{"web:2", 81, "/srv/web"})
	same(t, "a new default", jobsOf(t, importText(t, compose, "TAG=3", "DATA=/srv"))[0].Image, "web:3")
}

func TestAVariableFileGivesDefaults(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prod.vars")
	must(t, os.WriteFile(path, []byte("kind = \"batch\"\nother = 1\n"), 0o600))
	const text = "variable \"kind\" {}\njob \"a\" {\ntype = var.kind\ntask \"b\" {\ndriver = \"exec\"\nconfig { command = \"true\" }\n}\n}"

	if _, err := Import(t.Context(), "-", Options{Stdin: strings.NewReader(text)}); err == nil || !strings.Contains(err.Error(), "-var") {
		t.Errorf("with no value: %v", err)
	}
	result, err := Import(t.Context(), "-", Options{Stdin: strings.NewReader(text), VarFiles: []string{path}})
	must(t, err)
	same(t, "the type", jobsOf(t, result)[0].Type, structs.JobBatch)
}

// withTemplate returns a job that registers the service "web", and has a template.
func withTemplate(data string) string {
	return fmt.Sprintf(`{"Job": {"ID": "site", "TaskGroups": [{"Name": "g",
		"Networks": [{"DynamicPorts": [{"Label": "admin"}, {"Label": "http"}]}], "Services": [{"Name": "web", "PortLabel": "http"}],
		"Tasks": [{"Name": "t", "Driver": "exec", "Config": {"command": "true"}, "Env": {"OWN": "own"},
		"Templates": [{"DestPath": "local/out", "EmbeddedTmpl": %q}]}]}]}}`, data)
}

func TestTemplatesRenderAsTheyDid(t *testing.T) {
	task := func(address string, ports map[string]int) render.Task {
		return render.Task{Endpoint: structs.Endpoint{Address: address, Ports: ports, Machine: "m1"}, Healthy: true}
	}
	inputs := render.Inputs{
		Env: map[string]string{"TWINE_IP": "10.0.0.9", "TWINE_TASK_INDEX": "2"}, Ports: map[string]int{"http": 20001},
		Secrets: map[string][]byte{"db-password": []byte("hush"), "app-conf": []byte(`{"a": "b"}`), "site-token": []byte("tok")},
		Jobs: map[structs.JobID][]render.Task{
			{Entitlement: "default", Name: "site"}: {task("10.0.0.1", map[string]int{"admin": 1, "http": 2})},
			{Entitlement: "default", Name: "db"}:   {task("10.0.0.2", map[string]int{"a": 3, "b": 9}), task("10.0.0.3", map[string]int{"a": 4})},
		},
	}

	for data, want := range map[string]string{
		`{{range service "web"}}{{.Name}} {{.Node}} {{.Address}}:{{.Port}}{{end}}`:                 "web m1 10.0.0.1:2",
		`{{range $i, $s := nomadService "db"}}{{if $i}},{{end}}{{$s.Port}}{{end}}`:                 "3,4",
		`{{with index (service "db") 1}}{{.Address}}{{end}} {{len (service "db")}}`:                "10.0.0.3 2",
		`{{$all := service "none"}}{{range $all}}x{{else}}empty{{end}}`:                            "empty",
		`{{with secret "secret/data/db"}}{{.Data.data.password}}{{end}}`:                           "hush",
		`{{with $db := secret "secret/db"}}{{$db.Data.password | toUpper}}{{end}}`:                 "HUSH",
		`{{$db := secret "kv/db"}}{{index $db.Data "password" | base64Encode}}`:                    "aHVzaA==",
		`{{with nomadVar (printf "nomad/jobs/%s" (env "NOMAD_JOB_NAME"))}}{{.token.Value}}{{end}}`: "tok",
		`{{with key "app/conf" | parseJSON}}{{.a}}{{end}}`:                                         "b",
		`{{env "NOMAD_ADDR_http"}} {{env "OWN"}} [{{env "UNSET"}}]`:                                "10.0.0.9:20001 own []",
		`{{env "NOMAD_ALLOC_INDEX" | parseInt | add 1}}`:                                           "3",
		`{{if eq (env "NOMAD_PORT_http") "20001"}}text{{end}}`:                                     "text",
		"a \n{{- /* gone */ -}}\n b { {{- env \"NOMAD_PORT_http\" -}} } {{\"{{\"}}":                "ab {20001} {{",
		`{{define "x"}}<{{.}}>{{end}}{{template "x" "y"}} web.service.consul`:                      "<y> site.default.twine",
	} {
		parsed, err := render.Parse(jobsOf(t, importText(t, withTemplate(data)))[0].Templates[0], "default")
		must(t, err)
		got, err := parsed.Render(t.Context(), inputs)
		must(t, err)
		same(t, data, string(got), want)
	}
}

func TestAnyTextIsWrittenSoThatItIsReadBack(t *testing.T) {
	pieces := []string{"$", "%", "{", "}", "~", `"`, `\`, "\n", "\r", " ", "\t", "\u00a0", "\x1b", "END", "a", "é", "@"}
	rapid.Check(t, func(r *rapid.T) {
		text := "x" + strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(r, "text"), "")
		text = text[rapid.IntRange(0, min(1, len(text)-1)).Draw(r, "start"):]
		referring := strings.ReplaceAll(text, "@", draft.Refer(draft.Expression, "var.at"))

		for _, value := range []draft.Value{draft.Quote(referring), draft.Lines(referring)} {
			file := fmt.Sprintf("variable \"at\" {}\njob \"a\" {\ncommand = [\"true\", %s\n]\n}\n", value)
			if got := jobsOf(t, Result{Text: file}, "at=@")[0].Command[1]; got != text {
				r.Fatalf("%q was written as %s, and read as %q", text, value, got)
			}
		}
	})
}

func TestAVariableThatIsWrittenOutIsNoted(t *testing.T) {
	directory := t.TempDir()
	for name, text := range map[string]string{
		"base.yaml": "services:\n  base:\n    image: web:${TAG:-1}\n",
		"compose.yaml": "services:\n  web:\n    extends: {file: base.yaml, service: base}\n" +
			"    user: ${WHO:-${ELSE:-nobody}}\n    ports: ['${BIND_IP}:80:80']\n",
	} {
		must(t, os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600))
	}

	result, err := Import(t.Context(), filepath.Join(directory, "compose.yaml"), Options{Vars: []string{"TAG=2"}})
	must(t, err)
	job := jobsOf(t, result)[0]
	same(t, "the job", []any{job.Image, job.User, job.Ports[0].Static}, []any{"web:2", "nobody", 80})
	for _, note := range []string{"line 1: ${TAG}, in a file", "line 4: ${ELSE} is written out", "line 5: ${BIND_IP} is written out"} {
		if !strings.Contains(result.Text, note) {
			t.Errorf("no note has %q in\n%s", note, result.Text)
		}
	}
}

package structs

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// jobWith returns a job with a name, a command and the given fields of JSON.
func jobWith(t *testing.T, fields string) Job {
	t.Helper()
	job := Job{Name: "web", TaskSpec: TaskSpec{Command: []string{"true"}}}
	if err := json.Unmarshal([]byte("{"+fields+"}"), &job); err != nil {
		t.Fatalf("%.80s: %v", fields, err)
	}
	return job
}

// A stored hash must match what a later release computes, or every task would be replaced.
func TestDefaultsAndTheirEncodingAreStable(t *testing.T) {
	const (
		task = `"priority":50,"command":["true"],"stop_signal":"SIGTERM","stop_timeout":"30s",` +
			`"resources":{"cpu":0.1,"memory":268435456},`
		logs    = `"logs":{"max_size":52428800},`
		restart = `"restart":{"attempts":3,"delay":"1s","max_delay":"30s"},`
		rollout = `"disruption":{"max_unavailable":1},"update":{"min_healthy":"2s","deadline":"10m","auto_revert":true}`
		check   = `"checks":[{"command":["true"],"interval":"5s","timeout":"2s","failures":3}],`
	)

	for fields, want := range map[string]string{
		`"checks":[{"command":["true"]}]`: `"type":"service","count":1,` + task + check + restart + logs + rollout,
		`"type":"system"`:                 `"type":"system",` + task + restart + logs + rollout,
		`"type":"batch"`:                  `"type":"batch","count":1,` + task + logs + `"retries":3`,
	} {
		written := jobWith(t, fields)
		job := written.WithDefaults()

		if got, _ := json.Marshal(job); string(got) != `{"name":"web","entitlement":"default",`+want+`}` {
			t.Errorf("%s: got %s", fields, got)
		}
		if !reflect.DeepEqual(written, jobWith(t, fields)) {
			t.Errorf("%s: the input was changed", fields)
		}
		if !reflect.DeepEqual(job, job.WithDefaults()) {
			t.Errorf("%s: defaults changed a job that had them", fields)
		}
	}
}

func TestMeaningfulZerosAreKept(t *testing.T) {
	job := jobWith(t, `"count":0,"stop_timeout":"0s","restart":{"attempts":0},"update":{"min_healthy":"0s"}`)
	job = job.WithDefaults()
	if *job.Count != 0 || *job.StopTimeout != 0 || *job.Restart.Attempts != 0 || *job.Update.MinHealthy != 0 {
		t.Errorf("got %+v", job)
	}
}

func TestValidJobs(t *testing.T) {
	for _, fields := range []string{
		`"count":100000`,
		`"count":0`,
		`"type":"system","scope":"fleet"`,
		`"type":"batch","retries":0,"time_limit":"1h"`,
		`"resources":{"cpu_max":0.05}`,
		`"restart":{"delay":"5m"}`,
		`"restart":{"max_delay":"100ms"}`,
		`"env":{"node.name":"$${port.none} ${HOME}"}`,
		`"ports":[{"name":"a"}],"command":["x","${port.a}"],"checks":[{"port":"a","path":"/?q=1"},{"port":"a"}]`,
	} {
		job := jobWith(t, fields).WithDefaults()
		if err := job.Validate(); err != nil {
			t.Errorf("%s: %v", fields, err)
		}
	}
}

func TestInvalidJobs(t *testing.T) {
	for _, test := range []struct{ fields, field, want string }{
		{`"name":"Web"`, "name", `try "web"`},
		{`"entitlement":"a.b"`, "entitlement", "lower-case"},
		{`"type":"bacth"`, "type", `did you mean "batch"?`},
		{`"count":-1`, "count", "negative"},
		{`"type":"system","count":1`, "count", "does not apply"},
		{`"type":"system","scope":"all"`, "scope", `write "fleet"`},
		{`"scope":"fleet"`, "scope", "only to a system job"},
		{`"type":"system","scope":"fleet","resources":{"gpu":1}`, "resources.gpu", "its owner's"},
		{`"type":"system","scope":"fleet","priority":90`, "priority", "neither preempts"},
		{`"retries":1`, "retries", "only to batch"},
		{`"time_limit":"1s"`, "time_limit", "only to batch"},
		{`"type":"batch","checks":[{"command":["x"]}]`, "checks", "do not apply"},
		{`"type":"batch","restart":{"attempts":0}`, "restart", "does not apply"},
		{`"type":"batch","update":{"deadline":"1s"}`, "update", "does not apply"},
		{`"type":"batch","disruption":{"max_unavailable":1}`, "disruption", "does not apply"},
		{`"command":[]`, "command", "missing"},
		{`"command":[""]`, "command[0]", "empty"},
		{`"command":["a","\u0000"]`, "command[1]", "NUL"},
		{`"ports":[{"name":"http"}],"env":{"A":"${port.htp}"}`, "env.A", `did you mean "http"?`},
		{`"env":{"A=B":""}`, "env", "a name is"},
		{`"env":{"TWINE_JOB":""}`, "env.TWINE_JOB", "reserved"},
		{`"user":"a:b"`, "user", "account"},
		{`"stop_signal":"quit"`, "stop_signal", `did you mean "SIGQUIT"?`},
		{`"stop_timeout":"9000h"`, "stop_timeout", "to 8760h"},
		{`"logs":{"max_size":"1KiB"}`, "logs.max_size", "is 1KiB; it must be from 64KiB"},
		{`"resources":{"memory":256}`, "resources.memory", `did you mean "256MiB"?`},
		{`"resources":{"memory":"3MiB"}`, "resources.memory", "from 4MiB"},
		{`"resources":{"cpu":2,"cpu_max":1}`, "resources.cpu_max", "from 2"},
		{`"logs":{"max_size":"63KiB"}`, "logs.max_size", "64KiB"},
		{`"ports":[{"name":"a-b"},{"name":"a_b"}]`, "ports[1].name", "TWINE_PORT_A_B"},
		{`"ports":[{"name":"a","static":80},{"name":"b","static":80}]`, "ports[1].static", "has already"},
		{`"ports":[{"name":"a","static":65536}]`, "ports[0].static", "to 65535"},
		{`"checks":[{}]`, "checks[0]", "needs a port"},
		{`"checks":[{"port":"a"}]`, "checks[0].port", "does not declare"},
		{`"checks":[{"command":["x"],"path":"/"}]`, "checks[0]", "cannot have"},
		{`"ports":[{"name":"a"}],"checks":[{"port":"a","path":"/\r\nHost:"}]`, "checks[0].path", "URL"},
		{`"ports":[{"name":"a"}],"checks":[{"port":"a","path":"http://b/"}]`, "checks[0].path", "URL"},
		{`"restart":{"delay":"1m","max_delay":"1s"}`, "restart.max_delay", "from 1m"},
		{`"update":{"min_healthy":"11m"}`, "update.min_healthy", "deadline"},
		{`"lease":"30s","update":{"start_first":true}`, "lease", "start_first"},
		{`"lease":"30s","type":"system"`, "lease", "system job"},
		{`"lease":"1s"`, "lease", "5s"},
		{`"gang":true,"update":{"start_first":true}`, "update.start_first", "gang"},
		{`"before_rollout":{"command":["x"]},"volumes":[{"name":"d"}],"work_dir":"${volume.d}"`, "before_rollout", "work_dir and with no volume"},
		{`"before_rollout":{"command":["${port.db}"]}`, "before_rollout.command[0]", "db"},
		{`"before_rollout":{}`, "before_rollout.command", "missing"},
		{`"before_rollout":{"command":["x"],"retries":-1}`, "before_rollout.retries", "0"},
		{`"before_rollout":{"command":["x"],"resources":{"cpu":2,"cpu_max":1}}`, "before_rollout.resources.cpu_max", "2"},
		{`"type":"system","before_rollout":{"command":["x"]}`, "before_rollout", "service"},
		{`"update":{"canary":1001}`, "update.canary", "1000"},
		{`"update":{"auto_promote":true}`, "update.auto_promote", "update.canary"},
	} {
		job := jobWith(t, test.fields).WithDefaults()
		err := job.Validate()
		wantInvalid(t, test.fields, err, test.want)

		if problems := job.Problems(); len(problems) != 1 || problems[0].Field != test.field {
			t.Errorf("%s: got %v, want one problem with %s", test.fields, problems, test.field)
		}
	}
}

func TestJobsPastALimit(t *testing.T) {
	long := `"` + strings.Repeat("x", 100<<10) + `"`
	for fields, field := range map[string]string{
		`"count":1000001`: "count",
		`"command":[` + strings.Repeat(`"a",`, maxArguments) + `"a"]`: "command",
		`"command":["` + strings.Repeat("x", 128<<10) + `"]`:          "command[0]",
		`"checks":[` + strings.Repeat(`{},`, maxChecks) + `{}]`:       "checks",
		`"ports":[` + strings.Repeat(`{},`, MaxPorts) + `{}]`:         "ports",
		fmt.Sprintf(`"command":[%s,%s,%s]`, long, long, long):         "",
	} {
		job := jobWith(t, fields).WithDefaults()
		if err := AsError(job.Validate()); err == nil || err.Code != CodeTooLarge || err.Field != field {
			t.Errorf("%.40s: got %+v, want a limit on %q", fields, err, field)
		}
	}
}

func TestFactsAreBoundedAndPrintable(t *testing.T) {
	good := Facts{
		Labels: map[string]string{"disk": "ssd, é"}, Kernel: "6.12 #1", Addresses: []string{"10.0.0.1", "::1"},
	}
	if err := good.Validate(); err != nil {
		t.Fatal(err)
	}

	for field, facts := range map[string]Facts{
		"kernel":          {Kernel: "\x1b[2J"},
		"version":         {Version: strings.Repeat("1", MaxFactBytes+1)},
		"labels":          {Labels: map[string]string{"a b": ""}},
		"topology":        {Topology: Topology{Rack: "a/b"}},
		"addresses":       {Addresses: []string{"host"}},
		"capacity.memory": {Capacity: Resources{Memory: -1}},
	} {
		if err := AsError(facts.Validate()); err == nil || err.Field != field {
			t.Errorf("got %+v, want a problem with %s", err, field)
		}
	}
}

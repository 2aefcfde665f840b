package httpapi_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

func job(fields string) string {
	return `{"jobs": [{"name": "web", "command": ["/bin/web"], ` + fields + `}]}`
}

func TestBadBodiesAreRefusedByNameBeforeTheBackend(t *testing.T) {
	const (
		submit, scale   = "POST /v1/jobs", "POST /v1/jobs/default/web/scale"
		restart, stop   = "POST /v1/jobs/default/web/restart", "POST /v1/jobs/default/web/stop"
		invalid, tooBig = structs.CodeInvalid, structs.CodeTooLarge
	)
	longName := strings.Repeat("x", 9999)
	manyPorts := `{"ports": [` + strings.Repeat("{},", 9999) + `{}]},`

	for name, test := range map[string]struct {
		line, body  string
		code        structs.Code
		field, text string
	}{
		"no body":       {submit, "", invalid, "jobs", "no job"},
		"HCL":           {submit, "\njob \"web\" {}", invalid, "", "not JSON: line 2"},
		"cut short":     {submit, `{"jobs": [{"name": "we\`, invalid, "", "ends in the middle"},
		"trailing data": {submit, webJob + "{}", invalid, "", "trailing data"},
		"trailing junk": {submit, webJob + "]]", invalid, "", "trailing data"},
		"not UTF-8":     {submit, job("\"user\": \"\xff\""), invalid, "", "UTF-8"},
		"bare array":    {submit, `[]`, invalid, "", "the body must be an object"},
		"typo":          {submit, job(`"logs": {"maxsize": 1}`), invalid, "jobs[0].logs.maxsize", `mean "max_size"`},
		"long name":     {submit, job(`"` + longName + `": 1`), invalid, "jobs[0]." + longName[:64], ""},
		"no target":     {submit, job(`"autoscale": {"max": 2}`), invalid, "jobs[0].autoscale", "has no target"},
		"wrong type":    {submit, job(`"count": "3"`), invalid, "jobs[0].count", "must be a whole number"},
		"wrong value":   {submit, job(`"env": {"A": 1}`), invalid, "jobs[0].env.A", "must be a string"},
		"unclear unit":  {submit, job(`"resources": {"memory": "256m"}`), invalid, "jobs[0].resources.memory", "256Mi"},
		"invalid job":   {submit, job(`"type": "btach"`), invalid, "jobs[0].type", `job "web": `},
		"absurd count":  {submit, job(`"count": 2000000000`), tooBig, "jobs[0].count", "at most"},
		"bad expression": {
			submit, job(`"require": ["root", "cpu >"]`),
			invalid, "jobs[0].require[1]", "at character 5",
		},
		"twice": {
			submit, job(`"count": 1}, {"name": "web", "entitlement": "default", "command": ["x"]`),
			invalid, "jobs[1].name", "twice",
		},
		"deep":         {submit, `{"jobs":` + strings.Repeat("[", 1e6), tooBig, "jobs", "nested"},
		"many jobs":    {submit, `{"jobs": [` + strings.Repeat("{},", 1e6) + `{}]}`, tooBig, "jobs", "10000 items"},
		"many nulls":   {submit, `{"jobs": [` + strings.Repeat("null,", 9e5) + `{}]}`, tooBig, "jobs", "10000 items"},
		"many objects": {submit, `{"jobs": [` + strings.Repeat(manyPorts, 200) + `{}]}`, tooBig, "", "values"},
		"oversized":    {submit, strings.Repeat(" ", structs.MaxRequestBytes+1), tooBig, "", "8MiB"},

		"scale to nothing": {scale, `{}`, invalid, "count", "missing"},
		"scale below zero": {scale, `{"count": -1}`, invalid, "count", "negative"},
		"move to nowhere":  {"POST /v1/jobs/default/web/move", `{}`, invalid, "to", "missing"},
		"move to no name":  {"POST /v1/jobs/default/web/move", `{"to": "a/b"}`, invalid, "to", "entitlement"},
		"absurd scale":     {scale, `{"count": 2000000000}`, tooBig, "count", "at most"},
		"negative index":   {restart, `{"indexes": [-1]}`, invalid, "indexes", "-1"},
		"many indexes":     {restart, `{"indexes": [` + strings.Repeat("0,", 2e6) + `0]}`, tooBig, "", "values"},
		"field on a stop":  {stop, `{"force": true}`, invalid, "force", "unknown field"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			wantError(t, f.do(test.line, test.body), test.code, test.field, test.text)
			if len(f.keys()) > 0 {
				t.Error("the backend was called")
			}
		})
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat(" ", len(p))), nil }

func TestBodyOfUnknownLengthIsCutOff(t *testing.T) {
	f := newFixture(t)
	wantError(t, f.serve(f.request("POST /v1/jobs", io.NopCloser(endless{}))), structs.CodeTooLarge, "", "8MiB")
}

func TestGoodBodiesReachTheBackendWithDefaults(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(job(`"count": 3`) + "\r\n")
	if err != nil {
		t.Fatal(err)
	}

	brackets := job(`"count": 3, "env": {"A": "\\\"` + strings.Repeat("[{", 100) + `\\"}`)
	for _, body := range []string{webJob, "\ufeff" + webJob, utf16, brackets} {
		f := newFixture(t)
		f.ok("POST /v1/jobs", body)

		spec := apitest.Look(f.Backend, func(s *apitest.State) structs.Job { return s.Jobs[web].Spec })
		if *spec.Count != 3 || spec.Type != structs.JobService || spec.Resources.Memory == 0 {
			t.Errorf("%.30q became %+v", body, spec)
		}
	}
}

func TestRequestsAtTheLimitsPass(t *testing.T) {
	f := newFixture(t)
	f.ok("POST /v1/jobs", job(`"count": 100000`))
	f.ok("POST /v1/jobs/default/web/restart", `{"indexes": [`+strings.Repeat("7,", structs.MaxCount-1)+`7]}`)

	jobs := make([]string, structs.MaxJobsPerRequest)
	for i := range jobs {
		jobs[i] = fmt.Sprintf(`{"name": "job-%d", "command": ["x"]}`, i)
	}
	f.ok("POST /v1/jobs", `{"jobs": [`+strings.Join(jobs, ",")+`]}`)
}

func TestBadQueriesAreRefusedByName(t *testing.T) {
	const logs = "/v1/jobs/default/web/logs"
	for target, want := range map[string]struct{ field, text string }{
		"/v1/jobs?limt=1":           {"limt", `did you mean "limit"`},
		"/v1/health?x=1":            {"x", "unknown query parameter"},
		"/v1/jobs?limit=0":          {"limit", "from 1 to 10000"},
		"/v1/jobs?limit=10001":      {"limit", "from 1 to 10000"},
		"/v1/jobs?limit=1&limit=2":  {"limit", "more than once"},
		"/v1/jobs?page=web":         {"page", "Twine-Next-Page"},
		"/v1/jobs?wait=1s":          {"wait", `needs "cursor"`},
		"/v1/jobs?cursor=a&wait=1h": {"wait", "up to 10m"},
		"/v1/jobs?%zz":              {"", "malformed"},
		"/v1/events?follow=maybe":   {"follow", "true or false"},
		"/v1/events?after=1&tail=1": {"tail", "give one"},
		logs + "?index=-1":          {"index", "whole number"},
		logs + "?follow&previous":   {"follow", "cannot be followed"},
	} {
		t.Run(target, func(t *testing.T) {
			wantError(t, newFixture(t).do("GET "+target, ""), structs.CodeInvalid, want.field, want.text)
		})
	}
}

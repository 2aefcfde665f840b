package jobspec

import (
	"strings"
	"testing"
)

func TestLaterSourcesOfAVariableWin(t *testing.T) {
	inFiles(t, map[string]string{
		"job.hcl": `
variable "a" { default = "default" }
variable "b" { default = "default" }
variable "c" { default = "default" }
variable "d" {}
job "j" { command = [var.a, var.b, var.c, var.d] }`,
		"one.hcl":  "b = \"one\"\nc = \"one\"\nd = \"one\"\n",
		"none.hcl": "",
		"two.json": `{"c": "two", "d": "two", "dd": 1}`,
	})

	result := mustParse(t, "job.hcl", Options{
		VarFiles: []string{"one.hcl", "two.json", "none.hcl"},
		Vars:     []string{"d=x", "d=a=${b}"},
	})
	wantJSON(t, result.Jobs[0].Command, `["default", "one", "two", "a=${b}"]`)
	wantJSON(t, result.Warnings, `["none.hcl: the file sets no variable",
		"two.json:1:26: the file declares no variable \"dd\"; did you mean \"d\"?"]`)
}

func TestAFlagTakesTheKindOfItsVariable(t *testing.T) {
	for _, test := range []struct{ declaration, given, want string }{
		{``, `007`, `"007"`},
		{`default = 1.9`, `1.10`, `"1.10"`},
		{`default = 1`, `5`, `5`},
		{`default = false`, `true`, `true`},
		{`type = number`, `1.10`, `1.1`},
		{`default = ["a"]`, `["b", "c"]`, `["b","c"]`},
		{`type = map(number)`, `{ a = "1" }`, `{"a":1}`},
	} {
		source := `variable "v" { ` + test.declaration + " }\n" + `job "j" { command = [jsonencode(var.v)] }`
		result, err := parseText(source, Options{Vars: []string{"v=" + test.given}})
		if err != nil || result.Jobs[0].Command[0] != test.want {
			t.Errorf("%+v: got %+v, %v", test, result.Jobs, err)
		}
	}
}

func TestFaultsOfVariables(t *testing.T) {
	const source = "variable \"size\" {\ntype = number\ndescription = \"how many\"\n}\n"

	for _, test := range []struct {
		job     string
		options Options
		want    string
	}{
		{`count = var.size`, Options{}, `:1:1: variable "size" (how many) has no value; give it one with -var`},
		{``, Options{Vars: []string{"size=1", "sise=2"}}, `declares no variable "sise"; did you mean`},
		{``, Options{Vars: []string{"size=1", "secret"}}, "-var takes NAME=VALUE"},
		{``, Options{Vars: []string{"size=big"}}, `variable "size" is of type number`},
		{`count = var.size`, Options{Vars: []string{"size=1e600000000"}}, "out of range"},
		{``, Options{VarFiles: []string{"missing.hcl"}}, "cannot read missing.hcl"},
		{`count = var.sizes`, Options{AllowUnset: true}, `:7:9: the file declares no variable "sizes"`},
		{`count = size`, Options{AllowUnset: true}, "the variable is var.size"},
	} {
		_, err := parseText(source+inJob(test.job), test.options)
		wantLines(t, err, test.want)
	}
}

func TestAnUnsetVariableHidesOnlyWhatDependsOnIt(t *testing.T) {
	const declaration = "variable \"v\" {}\n"

	for _, job := range []string{
		`job "a" { command = var.v }`,
		`job "a" { command = [var.v, "${var.v}-x", format("%s", var.v), file(var.v), join(",", [var.v])] }`,
		inJob("type = var.v\nretries = 1"),
		inJob(`env = { A = var.v, (var.v) = 1 }`),
		inJob("check {\nport = var.v\npath = \"/\"\n}"),
		inJob("update {\nmin_healthy = \"1h\"\ndeadline = var.v\n}"),
		inJob("entitlement = var.v") + inJob(""),
	} {
		result, err := parseText(declaration+job, Options{AllowUnset: true})
		if !result.Incomplete || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], `"v" has no value`) {
			t.Errorf("%s: got %q, %v", job, result.Warnings, err)
		}
	}

	_, err := parseText(declaration+inJob("type = var.v\nenv = { A = var.v, B = port.p }"),
		Options{AllowUnset: true})
	wantLines(t, err, `env.B names the port "p"`)
}

func TestANumberForAStringKeepsItsDigits(t *testing.T) {
	for _, test := range []struct{ declaration, file, want, warning string }{
		{"type = string\ndefault = 1.10", ``, `"1.10"`, ""},
		{`type = string`, `v = 007`, `"007"`, ""},
		{`default = "1.9"`, `v = 1.10`, `"1.10"`, ""},
		{`default = "1.9"`, `{"v": 1.10}`, `"1.10"`, ""},
		{`type = list(string)`, `v = [1.10, 2]`, `["1.10","2"]`, ""},
		{`type = object({ a = string, b = number })`, `v = { a = 1.0, b = 1.0 }`, `{"a":"1.0","b":1}`, ""},
		{`type = number`, `v = 1.10`, `1.1`, ""},
		{`default = 100`, `v = 0.5`, `0.5`, ""},
		{`default = 1.10`, ``, `1.1`, `:2:11: 1.10 is the number 1.1; write "1.10"`},
	} {
		source := "variable \"v\" {\n" + test.declaration + "\n}\n" + `job "j" { command = [jsonencode(var.v)] }`
		inFiles(t, map[string]string{"job.hcl": source, "values": test.file})

		var options Options
		if test.file != "" {
			options.VarFiles = []string{"values"}
		}
		result := mustParse(t, "job.hcl", options)

		got, warnings := result.Jobs[0].Command[0], strings.Join(result.Warnings, "\n")
		if got != test.want || !strings.Contains(warnings, test.warning) || test.warning == "" && warnings != "" {
			t.Errorf("%+v: got %s and the warnings %q", test, got, warnings)
		}
	}
}

package jobspec

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twine/twine/structs"
)

func numbered(count int, line func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func manyJobs(count int) string {
	return numbered(count, func(i int) string {
		return fmt.Sprintf("job \"j%d\" {\ncount = 1\ncommand = [\"sleep\", \"%d\"]\nresources { cpu = 0.1 }\n}", i, i)
	})
}

// doubling defines locals that each use the one before as step says.
func doubling(first, step string) string {
	return "variable \"v\" {}\nlocals {\nl0 = " + first + "\n" + numbered(64, func(i int) string {
		return fmt.Sprintf("l%d = %s", i+1, strings.ReplaceAll(step, "LAST", fmt.Sprintf("local.l%d", i)))
	}) + "}\n" + inJob("")
}

func TestInputPastALimitIsRefused(t *testing.T) {
	const many, deep, costly, number = 200_000, "more than 100 deep", "too much data", "out of range"
	repeat := strings.Repeat
	locals := numbered(MaxNames+1, func(i int) string { return fmt.Sprintf("l%d = 1", i) })
	valued := func(expression string) string { return inJob("env = { A = " + expression + "\n}") }

	for name, test := range map[string]struct{ source, want string }{
		"size":             {repeat(" ", int(MaxFileBytes)+1), "larger than the limit of 4MiB"},
		"jobs":             {repeat("job \"a\" {}\n", structs.MaxJobsPerRequest+1), "the limit is 10000"},
		"locals":           {"locals {\n" + locals + "}\n" + inJob(""), "limit is 1000"},
		"brackets":         {valued(repeat("[", many)), deep},
		"late brackets":    {repeat("# comment\n", 10_000) + valued(repeat("(", 1000)), deep},
		"blocks":           {repeat("a {\n", many), deep},
		"blocks left open": {repeat("a {\nb = }\n", many), deep},
		"sums":             {valued(repeat("1+", many) + "1"), deep},
		"sums over lines":  {valued("(" + repeat("1+\n", many) + "1)"), deep},
		"sums in a for":    {valued("{\nfor x in y : x => " + repeat("1\n+", many) + "1}"), deep},
		"negations":        {valued(repeat("!", many) + "true"), deep},
		"conditions":       {valued(repeat("true ? 1 : ", many) + "1"), deep},
		"indexes":          {valued("a" + repeat("[b]", many)), deep},
		"templates":        {valued(repeat(`"${`, many)), deep},
		"directives":       {valued(`"` + repeat("%{if true}", many) + `"`), deep},
		"JSON":             {`{"job":` + repeat("[", many), deep},
		"template in JSON": {`{"job": {"a": {"command": ["${` + repeat("(", many) + `"]}}}`, deep},
		"heredoc":          {valued("<<END\n" + repeat("x\n", many) + "END"), "too many lines"},
		"loops":            {valued(repeat("[for i in range(100) : ", 8) + "1" + repeat("]", 8)), costly},
		"loops with ifs":   {valued(repeat("[for i in [1, 2, 3] : 1 if 0 != ", 16) + "1" + repeat("]", 16)), costly},
		"loops that fail":  {valued(repeat(`[for i in split("", "abcd") : `, 12) + "i.x" + repeat("]", 12)), costly},
		"doubling text":    {doubling(`"x"`, `"${LAST}${LAST}"`), costly},
		"doubling lists":   {doubling(`1`, `[LAST, LAST]`), costly},
		"doubling types":   {doubling(`1`, `var.v ? [LAST, LAST] : [LAST, LAST]`), costly},
		"squaring text":    {doubling(`"xx"`, `replace(LAST, "x", LAST)`), costly},
		"squaring numbers": {doubling(`2`, `LAST * LAST`), number},
		"format width":     {valued(`format("%9999999999s", "x")`), costly},
		"format number":    {valued(`format("%d", "1e600000000")`), number},
		"exponent":         {valued(`1e600000000`), number},
		"exponent in text": {valued(`"1e600000000" % 7`), number},
		"exponent in JSON": {`{"job": {"a": {"command": [1e600000000]}}}`, number},
		"division by zero": {valued(`1 / 0`), number},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := parseText(test.source, Options{AllowUnset: true})
			wantLines(t, err, test.want)
		})
	}
}

func TestLargeHonestFilesPass(t *testing.T) {
	script := "<<END\n" + strings.Repeat("echo a line of a long script, -1 + 2\n", 3000) + "END\n"
	negatives := numbered(structs.MaxEnv, func(i int) string { return fmt.Sprintf("V%d = -%d # comment", i, i) })
	directives := `"` + strings.Repeat("%{if true}x%{endif}${1 + 1}", 500) + `"`

	for _, source := range []string{
		inJob("env = { A = " + script + "}"),
		inJob("env = {\n" + negatives + "}"),
		inJob("env = { A = " + directives + ", SHA = \"1234e56789\" }"),
		inJob(`env = { for i in range(1000) : "V${i}" => format("%04d", i) }`),
	} {
		if _, err := parseText(source, Options{}); err != nil {
			t.Errorf("%.60s: %v", source, err)
		}
	}

	result, err := parseText(manyJobs(structs.MaxJobsPerRequest), Options{})
	if err != nil || len(result.Jobs) != structs.MaxJobsPerRequest {
		t.Errorf("got %d jobs, %v", len(result.Jobs), err)
	}
}

func BenchmarkParseTenThousandJobs(b *testing.B) {
	source := manyJobs(10_000)
	for b.Loop() {
		if _, err := parseText(source, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m.Run)) }

func checkRun(t *testing.T, command string, rows ...string) {
	t.Helper()
	var out, progress strings.Builder
	if run(strings.Fields(command), &out, &progress) != 0 {
		t.Fatal(progress.String())
	}

	for _, row := range rows {
		if !regexp.MustCompile(row).MatchString(out.String()) {
			t.Errorf("no row matches %q in:\n%s", row, &out)
		}
	}
}

func TestASmallRunReportsEveryFigure(t *testing.T) {
	for command, rows := range map[string][]string{
		"start -jobs 3 -tasks 5 -settle 0s": {
			`process running +1 server( +\d+\.\d ms){3}`, `running in the API +3 servers( +\d+\.\d ms){3}`,
			`after a switch +1 server( +\d+\.\d ms){3}`, `idle( +[1-9]\d*\.\d MiB){4}`, `one more task( +-?\d+\.\d{3} MiB){4}`,
		},
		"place -machines 50 -jobs 2 -samples 2 -runs 1":        {`100 jobs of 1, 1 server +Twine +[1-9]`, `Twine, by job run +[1-9]`},
		"scale -machines 2000 -shards 6 -samples 2 -rest 10ms": {`running tasks +400 +4000 +10.0x`, `largest shard +34 +340 `},
		"streams -machines 25 -watch 10ms":                     {`until all have connected +\d`, `at once, and the limit +[1-5] +500`},
		"queue -samples 3 -items 20 -runs 1":                   {`submit to start( +\d+\.\d ms){3}`, `true, a second +[1-9]\d* +[1-9]\d* +\d`},
		"dispatch -workers 50 -items 500":                      {`80% +10 +equal( +\+\d+\.\d%){3}`},
		"failover -kills 1":                                    {`until a job is placed +\d`},
		"dns -tasks 5 -changes 2":                              {`a new task( +\d+\.\d ms){4}`},
		"migrate -tasks 500":                                   {`writes meanwhile +[1-9]`},
		"schedulers -machines 20 -batch 5":                     {`\n1 +0s +[1-9]\d* +1.0x +[0-4]\.\d%`, `\n8 +1ms +[1-9]`},
		"churn -machines 20 -duration 2s -readings 2":          {`\n2s +[1-9]`},
		"reclaim -data " + powerData(t, "0.4\n"):               {`\n2 +1 +\d+\.\d% .* 0 +0 `},
		"power -search -data " + powerData(t, "0.4\n0.6\n0.5\n"): {
			`Google 2019 +75% +none +140 .* yes`, `Alibaba 2018 +50% +low +120 +100.00% +2 s`, `Alibaba 2018 +[1-9]\d+%, the most .* yes`,
		},
	} {
		t.Run(strings.Fields(command)[0], func(t *testing.T) { checkRun(t, command, rows...) })
	}
}

func TestContainersOfOneImageCostItsDiskSpaceOnce(t *testing.T) {
	harness.NeedRoot(t, "run containers")
	harness.NeedProgram(t, "runc", "runc")
	checkRun(t, "containers -jobs 2 -containers 5", `by tag +process running( +\d+\.\d ms){3}`, `\n1 +3\d\.\d MiB`, `\n5 +3\d\.\d MiB`)
}

func TestAHogRunsBesideTheServiceInBothWays(t *testing.T) {
	harness.NeedRoot(t, "set CPU weights")
	harness.NeedProgram(t, "nginx", "nginx")
	checkRun(t, "hog -rounds 1 -seconds 1 -rate 10", `nothing( +\d+\.\d ms){3} +10 +0.00`, `an opportunistic hog( +\d+\.\d ms){3} +10 `)
}

func TestPercentiles(t *testing.T) {
	var samples []time.Duration
	for i := 200; i > 0; i-- {
		samples = append(samples, time.Duration(i)*time.Millisecond)
	}

	if got, want := percentiles(samples), []string{"100.0 ms", "180.0 ms", "198.0 ms"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := percentiles(samples[:1]), slices.Repeat([]string{"200.0 ms"}, 3); !slices.Equal(got, want) {
		t.Errorf("of one sample, got %q, want %q", got, want)
	}
}

func TestAFailedMeasurementEndsAndCleansUp(t *testing.T) {
	var log strings.Builder
	succeeded := attempt(&log, func(t *trial) {
		t.Cleanup(func() { t.Logf("cleaned") })
		t.Fatalf("broken")
		t.Logf("went on")
	})

	if succeeded || log.String() != "broken\ncleaned\n" {
		t.Errorf("succeeded is %v, and the log is %q", succeeded, &log)
	}
}
